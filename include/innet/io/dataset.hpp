#pragma once

#include <istream>
#include <optional>
#include <string>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>

namespace innet {

/// Which columns `read_dataset` takes, and as what.
struct DatasetOptions {
  std::string label = "label";  ///< The column of labels, which is never a feature.
  bool labelled = true;         ///< If false, that column is not read, and may be absent.
  /// The features are the schema's, or else those in `features`, or else all the other columns
  /// but for those in `ignored`.
  std::optional<Schema> schema{};
  std::vector<std::string> features{};
  std::vector<std::string> ignored{};
  /// With no schema, a column of whole numbers gets 16 or 32 bits, rather than f32.
  bool integers = false;
};

/// Reads a whole CSV file, in any form that RowReader takes. docs/reference/training.md says which
/// types the features get without a schema. Throws Error, naming the line and the cause.
INNET_API Dataset read_dataset(std::istream& in, const DatasetOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/dataset.hpp>
#endif
