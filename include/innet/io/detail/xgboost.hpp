#pragma once

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <innet/io/detail/xgboost_missing.hpp>

namespace innet::detail::xgboost {

/// XGBoost can write a bare NaN or Infinity, as older ones do for a categorical split's threshold.
/// JSON has neither, so they become null and a number beyond every float.
inline void make_strict_json(std::string& text) {
  if (text.find("NaN") == std::string::npos && text.find("Infinity") == std::string::npos) return;
  std::string out;
  out.reserve(std::min(text.size() / 3 * 4, limits::file_bytes.most) + 8);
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
    limits::file_bytes.check(out.size());
  }
  text.swap(out);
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
inline JsonDocument wrapper_settings(const JsonView& learner) {
  const auto saved = learner["attributes"].find("scikit_learn");
  auto text = saved ? saved->as<std::string>() : "{}";
  make_strict_json(text);
  auto settings = parse_json(text);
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
    draft.names = names->within(limits::features).as<std::vector<std::string>>();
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
  check_node_counts(used,
                    [&](std::size_t t) { return count_in(trees[t]["tree_param"], "num_nodes"); });
  TreeReader reader(read_categories(learner, forest, draft));
  for (std::size_t t = 0; t < used; ++t) {
    draft.model.trees.push_back(reader.read(trees[t], static_cast<float>(weights[t])));
    draft.model.trees.back().first_score = first_scores[t];
  }
  draft.learnt_missing = learnt_missing(reader.numeric_splits(), trees);
  return draft;
}

}  // namespace innet::detail::xgboost
