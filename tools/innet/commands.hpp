#pragma once

#include <optional>
#include <string>
#include <vector>

#include <innet/models/model.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet::cli {

inline constexpr int exit_different = 1;
inline constexpr int exit_bad_input = 2;

/// What every command needs to get from a file to tables.
struct MappingArguments {
  std::string model;
  std::optional<std::string> schema;
  std::string mapping = "encode";
  std::string match = "range";
  std::string decision = "sum";
  std::optional<double> epsilon;
  std::optional<double> max_combinations;
};

struct PredictArguments {
  std::string rows;
  std::string kernel = "best";
  unsigned threads = 1;
};

struct CompileArguments {
  std::string target;
  std::string directory;
  std::string name = "innet";
  bool skip_verify = false;
};

struct FeaturesArguments {
  std::string capture;
  std::optional<std::string> fields;
};

struct Mapped {
  Model model;
  Pipeline pipeline;
};

Mapped load_and_map(const MappingArguments& arguments);

/// Notes go to standard error once a command has succeeded, so that a failure is one line.
void print_notes(const std::string& file, const std::vector<std::string>& notes);

int predict(const MappingArguments& mapping, const PredictArguments& arguments);
int compile(const MappingArguments& mapping, const CompileArguments& arguments,
            std::optional<double> effort);
int verify(const MappingArguments& mapping, std::optional<double> effort);
int features(const FeaturesArguments& arguments);

}  // namespace innet::cli
