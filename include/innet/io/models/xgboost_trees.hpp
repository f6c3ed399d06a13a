#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <innet/io/json/json.hpp>
#include <innet/io/models/categories.hpp>
#include <innet/io/models/draft.hpp>

/// The trees of an XGBoost model, and the categories that they test.
namespace innet::detail::xgboost {

/// The first two numbers of the version that wrote a file.
using Version = std::pair<int, int>;

/// XGBoost writes its parameters as strings.
inline std::size_t count_in(const JsonView& parameters, std::string_view key,
                            std::optional<std::size_t> otherwise = {}) {
  if (otherwise && !parameters.find(key)) return *otherwise;
  const auto count = parse_number<std::uint32_t>(parameters[key].as<std::string>());
  if (!count) parameters[key].refuse("is not a count");
  return *count;
}

inline std::vector<std::string> category_names(const JsonView& column) {
  std::vector<std::string> names;
  if (const auto offsets = column.find("offsets")) {
    const auto ends = offsets->as<std::vector<std::uint32_t>>();
    std::string bytes;
    for (const int byte : column["values"].as<std::vector<int>>()) bytes += static_cast<char>(byte);
    if (!std::is_sorted(ends.begin(), ends.end()) ||
        (!ends.empty() && ends.back() > bytes.size())) {
      offsets->refuse("is out of order, or points past its values");
    }
    for (std::size_t i = 1; i < ends.size(); ++i)
      names.push_back(bytes.substr(ends[i - 1], ends[i] - ends[i - 1]));
    return names;
  }
  // UBJSON has no unsigned type over 8 bits, so types 12, 14 and 16 are stored as signed.
  const auto type = column["type"].as<std::uint32_t>();
  const double wrap = type == 12 ? 0x1p16 : type == 14 ? 0x1p32 : type == 16 ? 0x1p64 : 0;
  for (const double value : column["values"].as<std::vector<double>>())
    names.push_back(concat(value < 0 ? value + wrap : value));
  return names;
}

/// Before 3.4, XGBoost counts a word's characters where it should count its bytes, and so saves
/// words that are not ASCII, and those after them, wrongly.
inline bool is_garbled(const std::vector<std::string>& names, Version version) {
  const auto is_ascii = [](const std::string& name) {
    return std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; });
  };
  return version < Version{3, 4} && !std::all_of(names.begin(), names.end(), is_ascii);
}

/// By feature. From 3.1 on, the categories of pandas columns are saved. Before, only a schema can
/// give them.
inline std::vector<Categories> read_categories(const JsonView& learner, const JsonView& forest,
                                               Version version, const std::optional<Schema>& given,
                                               TreeDraft<float>& draft) {
  std::vector<Categories> all(draft.features);
  const auto saved = forest.find("cats");
  const auto types = learner.find("feature_types");
  Tally named(limits::named_categories);
  for (std::size_t f = 0; f < all.size(); ++f) {
    std::vector<std::string> names;
    if (saved && f < (*saved)["enc"].size()) {
      const auto column = (*saved)["enc"][f];
      named.add(column[column.find("offsets") ? "offsets" : "values"].size());
      names = category_names(column);
    }
    const bool is_categorical = types && f < types->size() && (*types)[f].spelling() == "c";
    if (!names.empty() && !is_garbled(names, version)) {
      all[f] = Categories(std::move(names));
    } else if (is_categorical || !names.empty()) {
      if (given && f < given->features.size()) all[f] = Categories(given->features[f].categories);
      if (!names.empty() && all[f].size() != names.size()) {
        fail(draft.describe_feature(f), ": XGBoost before 3.4 garbles categories that are not ",
             "ASCII; list all ", names.size(), " as its \"categories\" in a schema");
      }
    }
    if (is_categorical && !saved && all[f].size() == 0) {
      draft.notes.push_back(concat(
          draft.describe_feature(f), ": XGBoost before 3.1 does not save pandas categories, so ",
          "rows must hold their codes, unless a schema lists its \"categories\""));
    }
    all[f].give_to(draft, f, Unseen::refused);
  }
  return all;
}

/// A split that is not on categories, as the file has it.
struct NumericSplit {
  std::uint32_t feature;
  float condition;
  bool missing_left;
};

/// Leaves can share their values in a file, so it counts those of all the trees that it reads.
class TreeReader {
 public:
  explicit TreeReader(std::vector<Categories> categories) : categories_(std::move(categories)) {}

  Tree<float> read(const JsonView& json, float weight) {
    const auto size = count_in(json["tree_param"], "num_nodes");
    const auto width =
        std::max<std::size_t>(1, count_in(json["tree_param"], "size_leaf_vector", 1));
    const auto left = json["left_children"].list<std::int32_t>(size);
    const auto right = json["right_children"].list<std::int32_t>(size);
    const auto feature = json["split_indices"].list<std::uint32_t>(size);
    const auto condition = json["split_conditions"].list<double>(size);
    const auto missing_left = json["default_left"].list<bool>(size);
    const auto categorical =
        json.find("split_type") ? json["split_type"].list<bool>(size) : std::vector<bool>(size);
    // A leaf's value is its condition. Vectors are in `leaf_weights`, at the leaf's `right`,
    // or before 3.2 in `base_weights`, at the leaf itself.
    const bool packed = width > 1 && json.find("leaf_weights");
    const auto values =
        width == 1 ? condition
                   : json[packed ? "leaf_weights" : "base_weights"].as<std::vector<double>>();

    Tree<float> tree{std::vector<TreeNode<float>>(size)};
    for (std::size_t i = 0; i < size; ++i) {
      auto& [split, leaf] = tree.nodes[i];
      if (left[i] == -1) {
        const std::size_t first = (packed ? static_cast<std::uint32_t>(right[i]) : i) * width;
        if (first + width > values.size()) json.refuse("has no values for leaf ", i);
        leaf_values_.add(width);
        leaf.reserve(width);
        for (std::size_t k = 0; k < width; ++k) {
          leaf.push_back(static_cast<float>(values[first + k]) * weight);
        }
        continue;
      }
      split = {feature[i],
               {},
               missing_left[i],
               static_cast<std::uint32_t>(left[i]),
               static_cast<std::uint32_t>(right[i])};
      if (categorical[i]) continue;
      split.thresholds = {Split::just_below(static_cast<float>(condition[i]))};
      if (feature[i] < categories_.size()) {  // Or else it is pruned, or refused later.
        numeric_.push_back({feature[i], static_cast<float>(condition[i]), missing_left[i]});
      }
    }
    if (json.find("categories_nodes")) read_category_sets(json, categorical, tree);
    return tree;
  }

  /// Those of all the trees so far.
  const std::vector<NumericSplit>& numeric_splits() const { return numeric_; }

 private:
  /// Listed categories go right. XGBoost drops a value's fraction, and sends a negative one left.
  void read_category_sets(const JsonView& json, const std::vector<bool>& categorical,
                          Tree<float>& tree) {
    const auto nodes =
        json["categories_nodes"].within(limits::tree_nodes).as<std::vector<std::uint32_t>>();
    const auto firsts = json["categories_segments"].list<std::uint32_t>(nodes.size());
    const auto sizes = json["categories_sizes"].list<std::uint32_t>(nodes.size());
    listed_.add(json["categories"].size());
    const auto codes = json["categories"].as<std::vector<std::uint32_t>>();
    std::size_t used = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      used += sizes[i];
      if (nodes[i] >= tree.nodes.size() || std::size_t{firsts[i]} + sizes[i] > codes.size() ||
          used > codes.size()) {
        json.refuse("has a set of categories that points outside the tree");
      }
      Split& split = tree.nodes[nodes[i]].split;
      // Such a node is pruned, or else refused later.
      if (!categorical[nodes[i]] || split.feature >= categories_.size()) continue;
      std::vector own(codes.data() + firsts[i], codes.data() + firsts[i] + sizes[i]);
      std::sort(own.begin(), own.end());
      own.erase(std::unique(own.begin(), own.end()), own.end());
      split.thresholds = categories_[split.feature].thresholds(own, 0);
    }
  }

  std::vector<Categories> categories_;
  std::vector<NumericSplit> numeric_;
  Tally leaf_values_{limits::leaf_values};
  Tally listed_{limits::split_categories};
};

}  // namespace innet::detail::xgboost
