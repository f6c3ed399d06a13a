#pragma once

#include <map>
#include <string>
#include <vector>

#include <innet/io/detail/categories.hpp>
#include <innet/io/detail/draft.hpp>
#include <innet/io/detail/json.hpp>

namespace innet::detail::lightgbm {

/// LightGBM takes any value this near to 0 as 0.
inline constexpr double zero_threshold = 1e-35F;

/// The `key=value` lines of the header or of one tree.
class Section {
 public:
  void add(std::string_view line) {
    const auto equals = std::min(line.find('='), line.size());
    const auto key = trim(line.substr(0, equals));
    if (!values_.emplace(key, trim(line.substr(std::min(equals + 1, line.size())))).second) {
      fail(quote(key), " is given twice");
    }
  }

  bool has(std::string_view key) const { return values_.contains(key); }

  std::vector<std::string_view> words(std::string_view key) const {
    if (!has(key)) fail(key, " is missing");
    return split(values_.at(key), ' ');
  }

  template <class Number>
  std::vector<Number> list(std::string_view key, std::size_t count) const {
    std::vector<Number> numbers;
    if (count == 0) return numbers;
    for (const auto word : words(key)) {
      const auto number = parse_number<Number>(word);
      if (!number) fail(key, " holds ", quote(word), ", which is not a number that it can take");
      numbers.push_back(*number);
    }
    if (numbers.size() != count) fail(key, " has ", numbers.size(), " values, not ", count);
    return numbers;
  }

  std::size_t count(std::string_view key) const { return list<std::uint32_t>(key, 1)[0]; }

 private:
  std::map<std::string_view, std::string_view> values_;
};

struct File {
  Section header;
  std::vector<Section> trees;
  std::string_view categorical_features;
  std::string_view pandas_categories;
};

inline File split_sections(std::string_view text) {
  File file;
  bool in_trees = true;
  bool in_parameters = false;
  const auto after = [](std::string_view line, std::string_view start, std::string_view& rest) {
    if (line.starts_with(start)) rest = trim(line.substr(start.size()));
  };
  const auto lines = split(text, '\n');
  if (std::find(lines.begin(), lines.end(), "end of trees") == lines.end()) {
    fail("the file is truncated: it lacks the line \"end of trees\"");
  }
  for (const auto line : lines) {
    if (line == "end of trees") in_trees = false;
    if (in_trees) {
      if (line.starts_with("Tree=")) file.trees.emplace_back();
      limits::trees.check(file.trees.size());
      (file.trees.empty() ? file.header : file.trees.back()).add(line);
      continue;
    }
    if (line == "parameters:") in_parameters = true;
    if (line == "end of parameters") in_parameters = false;
    after(line, "[categorical_feature:", file.categorical_features);
    after(line, "pandas_categorical:", file.pandas_categories);
  }
  if (in_parameters) fail("the file is truncated: it lacks the line \"end of parameters\"");
  if (constexpr std::string_view last = "pandas_categorical:"; last.starts_with(lines.back())) {
    fail("the file is truncated: it ends inside pandas_categorical");
  }
  if (file.header.has("tree_sizes")) {
    const auto stated = file.header.words("tree_sizes").size();
    if (stated != file.trees.size()) {
      fail("tree_sizes lists ", stated, " trees, but the file holds ", file.trees.size());
    }
  }
  return file;
}

inline void read_objective(const Section& header, TreeDraft<double>& draft) {
  const auto words =
      header.has("objective") ? header.words("objective") : std::vector<std::string_view>{};
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), words[0]) != names.end();
  };
  auto& link = draft.model.link;
  if (words.empty() || is({"custom"})) {
    draft.notes.emplace_back("the objective is custom, so the outputs are raw scores");
  } else if (is({"binary"})) {
    draft.set_classifier(Rule::above);
  } else if (is({"multiclass", "multiclassova"})) {
    draft.set_classifier(Rule::argmax);
  } else if (is({"poisson", "gamma", "tweedie"})) {
    link = Link::exp;
  } else if (is({"cross_entropy"})) {
    link = Link::sigmoid;
  } else if (is({"cross_entropy_lambda"})) {
    link = Link::softplus;
  } else if (is({"regression", "regression_l1", "huber", "fair", "quantile", "mape"})) {
    if (words.back() == "sqrt") link = Link::signed_square;
  } else if (!is({"lambdarank", "rank_xendcg"})) {
    fail("the objective ", quote(words[0]), " is not supported");
  }
}

/// The features that were trained as categorical. They are listed by position or by name.
inline std::set<std::size_t> categorical_features(const File& file) {
  auto listed = file.categorical_features.substr(0, file.categorical_features.find(']'));
  const bool by_name = listed.starts_with("name:");
  if (by_name) listed.remove_prefix(5);
  const auto names = file.header.words("feature_names");
  std::set<std::size_t> features;
  for (const auto word : split(listed, ',')) {
    features.insert(by_name ? static_cast<std::size_t>(std::find(names.begin(), names.end(), word) -
                                                       names.begin())
                            : parse_number<std::size_t>(word).value_or(names.size()));
  }
  return features;
}

/// Whether `feature` can be the pandas column of `size` categories, by the codes in `infos`.
/// If it lacks the last code, and a numeric feature has just that range, that one is likelier.
inline bool fits_column(const std::vector<std::string_view>& infos, std::size_t feature,
                        std::size_t size) {
  if (feature >= infos.size()) return false;
  if (infos[feature] == "none") return true;  // No tree can use it.
  std::size_t end = 0;
  for (const auto code : split(infos[feature], ':')) {
    if (const auto seen = parse_number<std::size_t>(code)) end = std::max(end, *seen + 1);
  }
  return end == size || (end < size && std::find(infos.begin(), infos.end(),
                                                 concat("[0:", size - 1, "]")) == infos.end());
}

/// The file lists the categories of each pandas column, but not which feature that column is.
/// They pair up in order if every such column, and no other, was trained as categorical.
inline std::vector<Categories> read_categories(const File& file, TreeDraft<double>& draft) {
  std::vector<Categories> all(draft.features);
  if (file.pandas_categories.empty()) return all;
  const auto json = at_place("pandas_categorical",
                             [&] { return parse_json(std::string(file.pandas_categories)); });
  if (json.empty()) return all;
  std::vector<Categories> columns;
  for (const JsonView lists(json, "pandas_categorical"); columns.size() < lists.size();) {
    std::vector<std::string> names;
    for (const auto& name : json[columns.size()])
      names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
    columns.emplace_back(std::move(names));
  }

  const auto features = categorical_features(file);
  const auto infos = file.header.words("feature_infos");
  const bool paired = std::equal(features.begin(), features.end(), columns.begin(), columns.end(),
                                 [&](std::size_t f, const Categories& column) {
                                   return f < all.size() && fits_column(infos, f, column.size());
                                 });
  auto feature = features.begin();
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (!paired && !columns[c].rows_hold_codes()) {
      fail("pandas_categorical does not say which features its numeric categories belong to; ",
           "train ordered or unlisted category columns as plain numbers");
    }
    const auto name =
        paired ? draft.describe_feature(*feature) : concat("pandas category column ", c);
    draft.notes.push_back(name + columns[c].note());
    if (paired) all[*feature++] = std::move(columns[c]);
  }
  return all;
}

/// Listed categories go left, and all else right. LightGBM rounds a value towards 0.
inline void set_categories(Split& split, std::span<const std::uint32_t> words,
                           const std::vector<double>& numbers) {
  for (std::size_t code = 0; code < words.size() * 32; ++code) {
    if (((words[code / 32] >> (code % 32)) & 1U) == 0) continue;
    const auto value = static_cast<double>(code);
    if (numbers.empty()) {
      split.toggle(code == 0 ? std::nextafter(-1.0, 0.0) : value, Split::just_below(value + 1));
    } else if (code < numbers.size()) {
      split.toggle(numbers[code], numbers[code]);
    }
  }
  split.swap_sides();
}

/// Bit 1 of `type` is the default side. Bits 2 and 3 say what takes it: nothing, 0 and NaN, or NaN.
inline void set_threshold(Split& split, double threshold, unsigned type) {
  const bool default_left = (type & 2U) != 0;
  const auto missing = (type >> 2U) & 3U;
  split.thresholds = {threshold};
  split.missing_left = missing == 0 ? split.goes_left(0) : default_left;
  if (missing == 1 && split.goes_left(0) != default_left) split.toggle(0, 0);
}

/// The leaves follow the splits. A tree of one leaf has no splits, so its root is still node 0.
inline Tree<double> read_tree(const Section& section, const std::vector<Categories>& categories) {
  if (section.has("is_linear") && section.count("is_linear") != 0) {
    fail("linear leaves (linear_tree) are not supported: a table holds constants");
  }
  const auto leaves = section.count("num_leaves");
  if (leaves == 0) fail("it has no leaves");
  limits::tree_nodes.check(2 * leaves - 1);
  const auto splits = leaves - 1;
  const auto feature = section.list<std::uint32_t>("split_feature", splits);
  const auto threshold = section.list<double>("threshold", splits);
  const auto type = section.list<std::uint8_t>("decision_type", splits);
  const auto left = section.list<std::int32_t>("left_child", splits);
  const auto right = section.list<std::int32_t>("right_child", splits);
  const auto sets = section.count("num_cat");
  const auto ends = section.list<std::uint32_t>("cat_boundaries", sets == 0 ? 0 : sets + 1);
  const auto words = section.list<std::uint32_t>("cat_threshold", sets == 0 ? 0 : ends.back());
  if (!std::is_sorted(ends.begin(), ends.end())) fail("cat_boundaries is out of order");
  const auto node_of = [&](std::int32_t child) {
    if (child >= static_cast<std::int32_t>(splits)) fail("there is no split ", child);
    return to_index(child >= 0 ? static_cast<std::size_t>(child)
                               : splits + static_cast<std::size_t>(-(child + 1)));
  };

  Tree<double> tree;
  for (std::size_t i = 0; i < splits; ++i) {
    Split split{feature[i], {}, false, node_of(left[i]), node_of(right[i])};
    validate(split, i, categories.size());
    if ((type[i] & 1U) == 0) {
      set_threshold(split, threshold[i], type[i]);
    } else if (threshold[i] >= 0 && threshold[i] < static_cast<double>(sets)) {
      const auto set = static_cast<std::size_t>(threshold[i]);
      set_categories(split, std::span(words).subspan(ends[set], ends[set + 1] - ends[set]),
                     categories[split.feature].values());
    } else {
      fail("there is no set of categories ", threshold[i]);
    }
    tree.nodes.push_back({std::move(split)});
  }
  for (const double value : section.list<double>("leaf_value", leaves)) {
    tree.nodes.emplace_back().values = {value};
  }
  return tree;
}

inline TreeDraft<double> read(std::string_view text) {
  const File file = split_sections(text);
  const Section& header = file.header;
  const auto version = join(header.words("version"), " ");
  if (version != "v2" && version != "v3" && version != "v4") {
    fail("version ", quote(version), " of LightGBM's format is not supported");
  }
  TreeDraft<double> draft;
  draft.set_features(header.count("max_feature_idx") + 1,
                     {{InputStep::Op::zero_within, zero_threshold}});
  const auto names = header.words("feature_names");
  if (names.empty() || names[0] != "Column_0") draft.names.assign(names.begin(), names.end());

  const auto scores = header.count("num_tree_per_iteration");
  limits::scores.check(scores);
  if (scores == 0 || file.trees.size() % scores != 0) {
    fail(file.trees.size(), " trees do not make whole iterations of ", scores);
  }
  auto& model = draft.model;
  model.bias.resize(scores);
  if (header.has("average_output")) {
    model.divisor = static_cast<double>(std::max<std::size_t>(1, file.trees.size() / scores));
  }
  read_objective(header, draft);

  const auto categories = read_categories(file, draft);
  for (std::size_t t = 0; t < file.trees.size(); ++t) {
    at_place(concat("tree ", t),
             [&] { model.trees.push_back(read_tree(file.trees[t], categories)); });
    model.trees.back().first_score = to_index(t % scores);
  }
  return draft;
}

}  // namespace innet::detail::lightgbm
