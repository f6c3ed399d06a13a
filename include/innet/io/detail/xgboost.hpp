#pragma once

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <innet/io/detail/categories.hpp>
#include <innet/io/detail/draft.hpp>
#include <innet/io/detail/json.hpp>

namespace innet::detail::xgboost {

/// XGBoost can write a bare NaN or Infinity, as older ones do for a categorical split's threshold.
/// JSON has neither, so they become null and a number beyond every float.
inline std::string as_strict_json(std::string text) {
  if (text.find("NaN") == std::string::npos && text.find("Infinity") == std::string::npos)
    return text;
  std::string out;
  bool in_string = false;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t taken = in_string && rest.size() > 1 && rest[0] == '\\' ? 2 : 1;
    if (!in_string && rest.starts_with("NaN")) {
      out += "null";
      taken = 3;
    } else if (!in_string && rest.starts_with("Infinity")) {
      out += "1e300";
      taken = 8;
    } else {
      out += rest.substr(0, taken);
      if (rest[0] == '"') in_string = !in_string;
    }
    rest.remove_prefix(taken);
  }
  return out;
}

/// XGBoost writes its parameters as strings.
inline std::size_t count_in(const JsonView& parameters, const std::string& key,
                            std::optional<std::size_t> otherwise = {}) {
  if (otherwise && !parameters.find(key)) return *otherwise;
  const auto count = parse_number<std::uint32_t>(parameters[key].as<std::string>());
  if (!count) parameters[key].refuse("is not a count");
  return *count;
}

/// `base_score` is one number for all outputs before 3.1, and a list from then on.
inline std::vector<float> base_scores(const JsonView& value, std::size_t scores) {
  auto text = value.as<std::string>();
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<float> bias;
  for (const auto piece : split(text, ',')) {
    bias.push_back(parse_number<float>(piece).value_or(std::nanf("")));
  }
  if (bias.size() == 1) bias.resize(scores, float{bias[0]});
  if (bias.size() != scores) value.refuse("has ", bias.size(), " values for ", scores, " outputs");
  return bias;
}

/// The settings that XGBClassifier and its siblings saved, or an empty object.
inline nlohmann::json wrapper_settings(const JsonView& learner) {
  const auto saved = learner["attributes"].find("scikit_learn");
  if (!saved) return nlohmann::json::object();
  auto settings = parse_json(as_strict_json(saved->as<std::string>()));
  if (const auto missing = JsonView(settings).find("missing")) {
    fail("missing=", missing->as<double>(), " is not supported; only NaN can mean missing");
  }
  return settings;
}

inline void read_objective(const JsonView& learner, TreeDraft<float>& draft) {
  struct Objective {
    std::string_view name;
    Rule rule = Rule::values;
    Link link = Link::identity;
  };
  static constexpr auto objectives = std::to_array<Objective>({
      {"binary:logistic", Rule::above, Link::sigmoid},
      {"binary:hinge", Rule::above},
      {"binary:logitraw"},
      {"multi:softmax", Rule::argmax},
      {"multi:softprob", Rule::argmax},
      {"reg:logistic", Rule::values, Link::sigmoid},
      {"reg:gamma", Rule::values, Link::exp},
      {"reg:tweedie", Rule::values, Link::exp},
      {"count:poisson", Rule::values, Link::exp},
      {"survival:cox", Rule::values, Link::exp},
      {"survival:aft", Rule::values, Link::exp},
      {"reg:squarederror"},
      {"reg:linear"},
      {"reg:squaredlogerror"},
      {"reg:pseudohubererror"},
      {"reg:absoluteerror"},
      {"reg:quantileerror"},
      {"reg:expectileerror"},
      {"rank:pairwise"},
      {"rank:ndcg"},
      {"rank:map"},
  });
  const auto name = learner["objective"]["name"].as<std::string>();
  const auto* const objective = std::find_if(objectives.begin(), objectives.end(),
                                             [&](const auto& known) { return known.name == name; });
  if (objective == objectives.end()) fail("the objective ", quote(name), " is not supported");

  auto& model = draft.model;
  for (float& bias : model.bias) {  // The base score is stored after the link.
    if (objective->link == Link::sigmoid) bias = -std::log(1.0F / bias - 1.0F);
    if (objective->link == Link::exp) bias = std::log(bias);
  }
  if (model.bias.size() > 1 && (name == "reg:quantileerror" || name == "reg:expectileerror")) {
    fail(name, " with several outputs is not supported, since XGBoost reorders them");
  }

  // XGBClassifier turns any objective into labels, and XGBRegressor turns none.
  const auto settings = wrapper_settings(learner);
  const auto wrapper = JsonView(settings).find("_estimator_type");
  const auto kind = wrapper ? wrapper->as<std::string>() : "";
  auto rule = objective->rule;
  if (kind == "regressor" && name == "binary:logistic") rule = Rule::values;
  if (kind == "classifier" && rule == Rule::values) {
    rule = Rule::above;
    if (objective->link == Link::identity) model.threshold = 0.5F;
    if (objective->link == Link::exp) model.threshold = std::log(0.5F);
  }
  if (rule == Rule::above && model.bias.size() > 1) fail("multi-label models are not supported");
  if (rule == Rule::values) {
    model.link = objective->link;
  } else {
    draft.set_classifier(rule);
  }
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

/// From 3.1 on, the categories of pandas columns are saved.
inline std::vector<Categories> read_categories(const JsonView& learner, const JsonView& forest,
                                               TreeDraft<float>& draft) {
  std::vector<Categories> all(draft.features);
  const auto saved = forest.find("cats");
  if (const auto types = learner.find("feature_types"); !saved && types) {
    const auto kinds = types->as<std::vector<std::string>>();
    if (std::find(kinds.begin(), kinds.end(), "c") != kinds.end()) {
      draft.notes.emplace_back(
          "XGBoost before 3.1 saves no pandas categories; if it had any, rows must hold their "
          "codes");
    }
  }
  for (std::size_t f = 0; saved && f < std::min(all.size(), (*saved)["enc"].size()); ++f) {
    all[f] = Categories(category_names((*saved)["enc"][f]));
    if (!all[f].values().empty()) draft.model.input_steps[f].clear();  // Looked up unrounded.
    if (all[f].size() > 0) draft.notes.push_back(draft.describe_feature(f) + all[f].note());
  }
  return all;
}

/// Listed categories go right. XGBoost drops a value's fraction, and sends a negative one left.
inline void read_category_sets(const JsonView& json, const std::vector<Categories>& categories,
                               Tree<float>& tree) {
  if (!json.find("categories_nodes")) return;
  const auto nodes = json["categories_nodes"].as<std::vector<std::uint32_t>>();
  const auto firsts = json["categories_segments"].list<std::uint32_t>(nodes.size());
  const auto sizes = json["categories_sizes"].list<std::uint32_t>(nodes.size());
  const auto codes = json["categories"].as<std::vector<std::uint32_t>>();
  std::size_t used = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    used += sizes[i];
    if (nodes[i] >= tree.nodes.size() || std::size_t{firsts[i]} + sizes[i] > codes.size() ||
        used > codes.size()) {
      json.refuse("has a set of categories that points outside the tree");
    }
    Split& split = tree.nodes[nodes[i]].split;
    if (split.feature >= categories.size()) continue;  // Pruned, or else refused later.
    const auto& numbers = categories[split.feature].values();
    for (const auto code :
         std::set(codes.data() + firsts[i], codes.data() + firsts[i] + sizes[i])) {
      if (numbers.empty()) {
        split.toggle(code, Split::just_below(code + 1.0));
      } else if (code < numbers.size()) {
        split.toggle(numbers[code], numbers[code]);
      }
    }
  }
}

inline Tree<float> read_tree(const JsonView& json, float weight,
                             const std::vector<Categories>& categories) {
  const auto size = count_in(json["tree_param"], "num_nodes");
  limits::tree_nodes.check(size);
  const auto width = std::max<std::size_t>(1, count_in(json["tree_param"], "size_leaf_vector", 1));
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

  Tree<float> tree{std::vector<Node<float>>(size)};
  for (std::size_t i = 0; i < size; ++i) {
    auto& [split, leaf] = tree.nodes[i];
    if (left[i] == -1) {
      const std::size_t first = (packed ? static_cast<std::uint32_t>(right[i]) : i) * width;
      if (first + width > values.size()) json.refuse("has no values for leaf ", i);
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
    if (!categorical[i]) split.thresholds = {Split::just_below(static_cast<float>(condition[i]))};
  }
  read_category_sets(json, categories, tree);
  return tree;
}

/// How many trees to use: all, or those up to the best iteration.
inline std::size_t trees_in_use(const JsonView& learner, const JsonView& forest,
                                TreeDraft<float>& draft) {
  const auto trees = forest["trees"].size();
  const auto parameters = forest["gbtree_model_param"];
  if (const auto stated = count_in(parameters, "num_trees"); stated != trees) {
    fail("num_trees is ", stated, ", but the file holds ", trees);
  }
  limits::trees.check(trees);
  if (!learner["attributes"].find("best_iteration")) return trees;

  const auto best = count_in(learner["attributes"], "best_iteration");
  const auto ends = forest.find("iteration_indptr");
  if (!ends && !parameters.find("num_parallel_tree")) {
    fail("best_iteration needs num_parallel_tree; save the model again with XGBoost 1.6 or later");
  }
  const auto used =
      ends ? (*ends)[std::min(best + 1, ends->size() - 1)].as<std::uint32_t>()
           : (best + 1) * count_in(parameters, "num_parallel_tree") * draft.model.bias.size();
  if (used > trees || (ends && best + 1 >= ends->size())) {
    fail("best_iteration is ", best, ", past the last of the trees");
  }
  if (used < trees) {
    draft.notes.push_back(
        concat("using the best iteration, ", best, ": the first ", used, " of ", trees, " trees"));
  }
  return used;
}

inline TreeDraft<float> read(const JsonView& document) {
  const auto learner = document["learner"];
  const auto parameters = learner["learner_model_param"];
  TreeDraft<float> draft;
  draft.set_features(count_in(parameters, "num_feature"), {{InputStep::Op::round_to_f32}});
  if (const auto names = learner.find("feature_names")) {
    draft.names = names->as<std::vector<std::string>>();
  }
  const auto scores =
      std::max(count_in(parameters, "num_class"), count_in(parameters, "num_target", 1));
  limits::scores.check(scores);
  draft.model.bias = base_scores(parameters["base_score"], scores);
  read_objective(learner, draft);

  const auto booster = learner["gradient_booster"];
  const auto kind = booster["name"].as<std::string>();
  if (kind != "gbtree" && kind != "dart") fail("the booster ", quote(kind), " is not supported");
  const auto forest = kind == "dart" ? booster["gbtree"]["model"] : booster["model"];
  const auto used = trees_in_use(learner, forest, draft);
  const auto trees = forest["trees"];
  const auto first_scores = forest["tree_info"].list<std::uint32_t>(trees.size());
  const auto dropout = (kind == "dart" ? booster : forest).find("weight_drop");
  const auto weights = dropout && dropout->size() > 0 ? dropout->list<double>(trees.size())
                                                      : std::vector<double>(trees.size(), 1);
  const auto categories = read_categories(learner, forest, draft);
  for (std::size_t t = 0; t < used; ++t) {
    draft.model.trees.push_back(read_tree(trees[t], static_cast<float>(weights[t]), categories));
    draft.model.trees.back().first_score = first_scores[t];
  }
  return draft;
}

}  // namespace innet::detail::xgboost
