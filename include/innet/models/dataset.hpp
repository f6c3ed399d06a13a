#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/models/detail/eigen.hpp>
#include <innet/models/labels.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// Rows to train on, each value within its feature's type, and perhaps a label for each row.
class Dataset {
 public:
  /// Any Eigen matrix, block or map of doubles. It has a column for each feature, NaN if missing.
  using Rows = Eigen::Ref<const detail::Matrix>;

  /// Copies the rows, and rounds the values of f32 features as a model will.
  /// Throws Error, naming the row, for a value that its feature lacks.
  Dataset(Schema schema, const Rows& rows) : schema_(std::move(schema)), rows_(rows) {
    detail::validate(schema_);
    if (size() == 0) detail::fail("there are no rows");
    detail::limits::training_rows.check(size());
    detail::check_row_size(schema_, features());
    std::size_t row = 0;
    try {
      for (double* value = rows_.data(); row < size(); ++row) {
        for (const Feature& feature : schema_.features) {
          auto key = feature.type.key(*value);
          if (!key || feature.range) key = detail::checked_key(feature, *value);  // It is slower.
          *value++ = feature.type.value(*key) + 0.0;  // -0 becomes 0, and so has the same key.
        }
      }
    } catch (const Error& error) {
      detail::fail("row ", row, " (from 0): ", error.what());
    }
  }

  /// `labels` is a range of text or of numbers, with one for each row.
  template <class Labels = std::vector<std::string>>
  Dataset(Schema schema, const Rows& rows, const Labels& labels,
          std::vector<std::string> notes = {})
      : Dataset(std::move(schema), rows) {
    std::vector<std::string> texts;
    texts.reserve(size());
    for (const auto& label : labels) texts.push_back(detail::concat(label));
    if (!texts.empty() && texts.size() != size()) {
      detail::fail("there are ", size(), " rows, but ", texts.size(), " labels");
    }
    labels_ = detail::at_place("the labels", [&] { return detail::number_labels(texts); });
    labels_.notes.insert(labels_.notes.begin(), notes.begin(), notes.end());
  }

  const Schema& schema() const { return schema_; }

  /// The numbers of rows and of columns.
  std::size_t size() const { return detail::unsigned_index(rows_.rows()); }
  std::size_t features() const { return detail::unsigned_index(rows_.cols()); }

  /// All the values, as a row-major Eigen matrix, and those of one row.
  const detail::Matrix& rows() const { return rows_; }
  std::span<const double> row(std::size_t index) const {
    return {rows_.data() + index * features(), features()};
  }

  /// The distinct labels: by value if all are numbers, and otherwise by text. "1" and "1.0" are
  /// one.
  const std::vector<std::string>& classes() const { return labels_.classes; }

  /// For each row, a position in `classes`. Empty if the rows have no labels.
  const std::vector<std::uint32_t>& labels() const { return labels_.labels; }

  /// What a user should be told of how the rows were taken.
  const std::vector<std::string>& notes() const { return labels_.notes; }

 private:
  Schema schema_;
  detail::Matrix rows_;
  detail::NumberedLabels labels_;
};

}  // namespace innet
