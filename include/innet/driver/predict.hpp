#pragma once

#include <functional>
#include <ostream>

#include <innet/driver/predictor.hpp>
#include <innet/train/metrics.hpp>

/// A model's answers and scores on whole inputs, in memory that does not grow with them.
namespace innet {

class Dataset;

/// Writes the CSV of `innet predict`: a header, and a line for each row or packet.
INNET_API Notes write_predictions(std::ostream& out, const Mapped& mapped, const Input& input,
                                  const EngineOptions& options = {});

/// A classifier's answers on labelled rows.
struct Scored {
  std::string rows;  ///< What to call them.
  train::Confusion confusion;
  Notes notes{};
};

/// Scores CSV, whose column `label` has the classes. `progress` gets the rows that are done.
INNET_API Scored score(const Mapped& mapped, const Input& input, const std::string& label = "label",
                       const std::function<void(std::size_t)>& progress = {});

/// Scores `data`, which has labels, and the model's features among its own.
INNET_API Scored score(const Mapped& mapped, const Dataset& data, const std::string& name = "rows");

/// What `innet evaluate` prints, without and with `--json`.
INNET_API std::string scores_as_table(const train::Confusion& confusion);
INNET_API std::string scores_as_json(const train::Confusion& confusion);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/predict.hpp>
#endif
