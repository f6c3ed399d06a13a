#pragma once

#include <cstddef>
#include <string_view>

#include <innet/core/error.hpp>

namespace innet::detail {

/// A stated limit on input. docs/reference/limits.md lists them all.
struct Limit {
  std::size_t most;
  std::string_view unit;

  void check(std::size_t count) const {
    if (count > most) fail("past the limit of ", most, " ", unit);
  }
};

/// A running total that is held to a limit.
class Tally {
 public:
  explicit Tally(Limit limit) : limit_(limit) {}

  void add(std::size_t count) { limit_.check(total_ += count); }

 private:
  Limit limit_;
  std::size_t total_ = 0;
};

namespace limits {
inline constexpr Limit file_bytes{std::size_t{256} << 20U, "bytes in a model or schema file"};
inline constexpr Limit settings_bytes{std::size_t{16} << 20U, "bytes in a schema or profile"};
inline constexpr Limit rule_bytes{std::size_t{256} << 20U, "bytes in a rule file"};
inline constexpr Limit columns{65'536, "columns"};
inline constexpr Limit label_bytes{4'096, "bytes in a label or a file's name"};
inline constexpr Limit devices{65'536, "devices"};
inline constexpr Limit interfaces{65'536, "interfaces in a capture"};
inline constexpr Limit json_depth{32, "levels of nesting"};
inline constexpr Limit json_values{std::size_t{1} << 25U, "values in a JSON file"};
inline constexpr Limit json_members{std::size_t{1} << 20U, "members in a JSON object"};
inline constexpr Limit json_token_bytes{std::size_t{8} << 20U,
                                        "bytes from one JSON number or string to the next"};
inline constexpr Limit section_lines{64, "lines in LightGBM's header or in one of its trees"};
inline constexpr Limit onnx_values{std::size_t{1} << 25U, "values in an ONNX model"};
inline constexpr Limit onnx_parts{std::size_t{1} << 19U, "parts of an ONNX graph and of its nodes"};
inline constexpr Limit onnx_steps{std::size_t{1} << 22U,
                                  "columns and steps in all of an ONNX graph's tensors"};
inline constexpr Limit record_bytes{std::size_t{4} << 20U, "bytes in a CSV record or a line"};
inline constexpr Limit features{16'384, "features"};
inline constexpr Limit scores{4'096, "classes or outputs"};
inline constexpr Limit trees{50'000, "trees"};
inline constexpr Limit nodes{4'000'000, "nodes in a model"};
inline constexpr Limit tree_nodes{131'071, "nodes in one tree"};
inline constexpr Limit depth{2'048, "levels in one tree"};
inline constexpr Limit leaf_values{std::size_t{1} << 25U, "values in all leaves"};
inline constexpr Limit split_categories{std::size_t{1} << 24U, "categories in all splits"};
inline constexpr Limit named_categories{std::size_t{1} << 22U, "categories of pandas columns"};
inline constexpr Limit input_steps{256, "input steps of a feature"};
inline constexpr Limit tree_columns{std::size_t{1} << 20U, "columns that a pipeline gives trees"};
inline constexpr Limit column_comparisons{std::size_t{1} << 30U,
                                          "comparisons to restate a pipeline's splits"};
inline constexpr Limit notes{65'536, "notes"};
inline constexpr Limit cascade_features{std::size_t{1} << 20U,
                                        "features in all of a cascade's models"};
inline constexpr Limit cascade_levels{8, "levels in a cascade"};
inline constexpr Limit binary_weights{std::size_t{1} << 20U, "weights in a binary neural network"};
inline constexpr Limit training_rows{std::size_t{1} << 26U, "rows to train on"};
inline constexpr Limit capture_flows{std::size_t{1} << 22U, "flows in a labelled capture"};
inline constexpr Limit searched_classes{512, "classes to train on flows"};
inline constexpr Limit boosted_values{std::size_t{1} << 28U, "rows times classes to boost"};
inline constexpr Limit dense_features{1'024, "features to train a linear SVM or PCA on"};
inline constexpr Limit entries{std::size_t{1} << 23U, "table entries"};
inline constexpr Limit action_values{std::size_t{1} << 27U, "action parameters in all tables"};
inline constexpr Limit conditions{std::size_t{1} << 26U, "features on the paths to all leaves"};
inline constexpr Limit prefixes{std::size_t{1} << 23U, "prefixes to choose a table's entries from"};
inline constexpr Limit sample_values{std::size_t{1} << 26U, "values in a sample"};
inline constexpr Limit header_words{64, "32-bit words in a header"};
inline constexpr Limit rules{std::size_t{1} << 21U, "rules"};
inline constexpr Limit boxes{std::size_t{1} << 22U, "pieces of rules with ranges on wide fields"};
inline constexpr Limit firewall_entries{std::size_t{1} << 20U,
                                        "entries that a firewall's rules, sets and jumps make"};
inline constexpr Limit chain_entries{std::size_t{1} << 21U, "entries in all of a file's chains"};
inline constexpr Limit chain_depth{256, "jumps within jumps"};
inline constexpr Limit mask_ranges{65'536, "ranges in a mask with holes"};
inline constexpr Limit cover_steps{std::size_t{1} << 30U, "steps to take rules out of another"};
inline constexpr Limit classifier_bytes{0xffff'0000, "bytes in a classifier"};
}  // namespace limits

}  // namespace innet::detail
