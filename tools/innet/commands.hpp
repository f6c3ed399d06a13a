#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <innet/core/cpu.hpp>
#include <innet/io/rules.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/fit.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/verify/verdict.hpp>

namespace innet::cli {

inline constexpr int exit_different = 1;
inline constexpr int exit_bad_input = 2;

/// What every command needs to get from a file to tables.
struct MappingArguments {
  std::string model;
  std::optional<std::string> schema;
  std::optional<std::string> mapping;  ///< By default the model's best.
  bool prefer_paths = false;           ///< Whether that is `paths`, for trees.
  std::string match = "range";
  std::string decision = "sum";
  std::optional<double> epsilon;
  std::optional<double> max_combinations;
  std::optional<std::size_t> max_entries;
  std::optional<unsigned> action_bits;
  std::optional<unsigned> slice_bits;
  std::optional<std::string> sample;
  std::optional<std::string> profile;  ///< The switch that the tables must fit.
  double share = 1;                    ///< Of that switch.
  bool match_given = false;            ///< What is not given, the search for a fit may choose.
  bool decision_given = false;
  RuleOptions reading{};  ///< If the file holds rules.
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
  bool nested_ifs = false;
  std::optional<std::string> rows{};  ///< Labelled, to score in the report.
  std::string label = "label";
  std::optional<std::string> model_json{};  ///< A trained model, to write beside its program.
};

struct FeaturesArguments {
  std::string capture;
  std::optional<std::string> fields;
};

struct ClassifyArguments {
  std::string rules;
  std::string trace;
  std::string kernel = "best";
  std::optional<std::uint32_t> aggregation;  ///< Asks for the paper's classifier.
  bool all = false;
  RuleOptions reading{};
};

inline MatchKind match_named(const std::string& name) {
  return name == "ternary" ? MatchKind::ternary : MatchKind::range;
}

inline std::optional<Kernel> kernel_named(const std::string& name) {
  if (name == "best") return std::nullopt;
  return name == "avx2" ? Kernel::avx2 : Kernel::portable;
}

struct Mapped {
  Model model;
  Pipeline pipeline;
  std::vector<double> sample{};
  std::optional<Fit> fit{};  ///< Given a profile.
  std::vector<std::string> choices{};
  Profile profile{};  ///< The one that the fit is for.
  /// If so, `sample` has only the rows that the tables were not fitted to.
  bool has_quadtree = false;

  bool has_tables() const { return !pipeline.outputs.empty(); }
};

/// A built-in profile, or else a file.
Profile profile_named(const std::string& name, double share);
/// The one that `--profile` and `--share` ask for, if any.
std::optional<Profile> profile_of(const MappingArguments& arguments);

/// A model with no tables yet, or rules if that is what the file holds.
std::variant<Mapped, RuleFile> load_either(const MappingArguments& arguments);
void add_tables(Mapped& mapped, const MappingArguments& arguments);
/// For answers on the host. Where no option asks for tables, and they would be less exact than the
/// model, it adds none.
void add_tables_for_host(Mapped& mapped, const MappingArguments& arguments);
/// Refuses features that the target cannot supply. For wide ones it names a schema that would
/// serve.
void check_target_takes(const Model& model, const std::string& source, const std::string& target);
/// For a model that is to read packets. Refuses one that learnt an absent field as -1 or the like.
void check_no_fillers(const Model& model, const std::string& source);
/// Both refuse rules.
Mapped load_unmapped(const MappingArguments& arguments);
Mapped load_and_map(const MappingArguments& arguments);

Verdict check(const Mapped& mapped, const Pipeline& tables, std::optional<double> effort);
void print_summary(const Pipeline& pipeline, const std::optional<Verdict>& verdict);

void print_fit(const Mapped& mapped);

class StagedDirectory;
void add_p4(StagedDirectory& directory, const Pipeline& pipeline, const std::string& source,
            const std::string& name);
/// Returns the tables that the program has, which are those to report.
Pipeline add_tna(StagedDirectory& directory, const Pipeline& pipeline, const std::string& source,
                 const std::string& name, const Profile& profile);

struct Scored;
/// Writes the project and its reports, and returns the lines that say so.
std::string write_microc(StagedDirectory& directory, const Mapped& mapped,
                         const std::optional<Verdict>& verdict, const std::string& source,
                         const CompileArguments& arguments, const std::optional<Scored>& scored);

/// Verifies the tables, writes the target's files and the reports, and prints a summary.
/// `source` names the model. Returns the exit status.
int compile_mapped(Mapped mapped, const std::string& source, const CompileArguments& arguments,
                   const std::optional<Scored>& scored,
                   std::optional<double> effort = std::nullopt);

/// Notes go to standard error once a command has succeeded, so that a failure is one line.
void print_notes(const std::string& file, const std::vector<std::string>& notes);

/// The model's notes, an epsilon that options brought about, and how often a sample differs.
std::vector<std::string> notes_on(const Mapped& mapped, const MappingArguments& arguments);

int predict(const MappingArguments& mapping, const PredictArguments& arguments);
int compile(const MappingArguments& mapping, const CompileArguments& arguments,
            std::optional<double> effort);
/// The table whose labels are the rules' positions in their file.
Pipeline map_rule_file(const RuleFile& file, MatchKind match);
int compile_rules(RuleFile file, const MappingArguments& mapping,
                  const CompileArguments& arguments);
int compile_ifs(const MappingArguments& mapping, const CompileArguments& arguments);
int classify(const ClassifyArguments& arguments);
int verify(const MappingArguments& mapping, std::optional<double> effort);
int features(const FeaturesArguments& arguments);

}  // namespace innet::cli
