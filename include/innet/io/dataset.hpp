#pragma once

#include <istream>
#include <optional>
#include <string>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/schema/data_frame.hpp>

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

/// The same for a table in memory. An Error names the row, from 0.
INNET_API Dataset read_dataset(const DataFrame& frame, const DatasetOptions& options = {});

/// A feature for each column: the packet field that it is named like, or an integer if it has only
/// whole numbers, or else a float that does not round it.
/// Given a model's `own` schema, it is that, with integers in place of the floats that a loader
/// chose, and with absent fields as these rows have them. Other columns are then left out.
INNET_API Schema infer_schema(const DataFrame& frame, const std::optional<Schema>& own = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/dataset.hpp>
#endif
