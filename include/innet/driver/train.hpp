#pragma once

#include <innet/driver/compile.hpp>
#include <innet/driver/train/options.hpp>
#include <innet/schema/data_frame.hpp>

/// What `innet train` and `innet cascade` do.
namespace innet {

struct Trained : Product {
  Model model;
  std::vector<double> importance{};  ///< Of each feature, for a tree or a forest with no search.
  std::optional<Scored> scored{};    ///< On the rows that were held out.
  std::optional<train::SightScores> validation{};  ///< For a model of flows.
};

/// The state that a model gets if `options.state` is empty: its schema's, or else with `flows` what
/// the switch that it is for can keep.
INNET_API StateOptions default_state(const TrainOptions& options);

/// `name` is what to call the rows.
INNET_API Trained train_model(const Dataset& all, const TrainOptions& options,
                              const std::string& name = "rows");
/// The frame is read as CSV is.
INNET_API Trained train_model(const DataFrame& frame, const TrainOptions& options);
/// As with `options.flows`.
INNET_API Trained train_model(const FlowDataset& all, const TrainOptions& options,
                              const std::string& name = "captures");
/// `rows` is CSV, `-`, a capture, or a folder of captures.
INNET_API Trained train_model(const std::string& rows, const TrainOptions& options);

/// As `save_model`, but it replaces nothing but an empty file or an innet model.
INNET_API void replace_model(const std::string& path, const Model& model);

/// The files for `cascade`, of <innet/models/cascade.hpp>.
struct CascadeFiles {
  std::string first;
  std::string output;
  std::optional<std::string> schema{};
  std::vector<std::string> models{};   ///< Each is GROUP=FILE.
  std::vector<std::string> classes{};  ///< Each is GROUP=a,b.
  Unpacker unpack = nullptr;
};

INNET_API Notes join_cascade(const CascadeFiles& files);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/train.hpp>
#endif
