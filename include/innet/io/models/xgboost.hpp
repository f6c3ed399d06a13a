#pragma once

#include <array>
#include <climits>
#include <cmath>
#include <string>
#include <vector>

#include <innet/io/models/xgboost_missing.hpp>
#include <innet/io/models/xgboost_trees.hpp>
#include <innet/io/models/xgboost_wrapper.hpp>

namespace innet::detail::xgboost {

/// The default for other names than .json and .ubj, up to 2.0. Before 1.1, it has no mark, but the
/// names of the objective and the booster follow 136 bytes of parameters.
inline bool is_old_binary(std::string_view bytes) {
  if (bytes.starts_with("binf")) return true;
  const auto start = bytes.substr(0, 256);
  const auto has_booster = [&](std::string_view name) {
    return start.find(concat(static_cast<char>(name.size()), std::string(7, '\0'), name), 136) !=
           std::string_view::npos;
  };
  return !bytes.starts_with('\x80') &&  // A pickle may hold such a model.
         (has_booster("gbtree") || has_booster("dart") || has_booster("gblinear"));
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

inline void read_objective(const JsonView& learner, const Wrapper& wrapper, Version version,
                           TreeDraft<float>& draft) {
  struct Objective {
    std::string_view name;
    TreeRule rule = TreeRule::values;
    Link link = Link::identity;
  };
  static constexpr auto objectives = std::to_array<Objective>({
      {"binary:logistic", TreeRule::above, Link::sigmoid},
      {"binary:hinge", TreeRule::above},
      {"binary:logitraw"},
      {"multi:softmax", TreeRule::argmax},
      {"multi:softprob", TreeRule::argmax},
      {"reg:logistic", TreeRule::values, Link::sigmoid},
      {"reg:gamma", TreeRule::values, Link::exp},
      {"reg:tweedie", TreeRule::values, Link::exp},
      {"count:poisson", TreeRule::values, Link::exp},
      {"survival:cox", TreeRule::values, Link::exp},
      {"survival:aft", TreeRule::values, Link::exp},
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
  // The base score is stored after the link. Before 1.3, logitraw's is a probability too.
  const bool is_probability =
      objective->link == Link::sigmoid || (name == "binary:logitraw" && version < Version{1, 3});
  for (float& bias : model.bias) {
    if (is_probability) bias = -std::log(1.0F / bias - 1.0F);
    if (objective->link == Link::exp) bias = std::log(bias);
  }
  if (model.bias.size() > 1 && (name == "reg:quantileerror" || name == "reg:expectileerror")) {
    fail(name, " with several outputs is not supported, since XGBoost reorders them");
  }

  // XGBClassifier turns any objective into labels, and XGBRegressor turns none.
  auto rule = objective->rule;
  if (wrapper.is_regressor() && name == "binary:logistic") rule = TreeRule::values;
  if (wrapper.is_classifier() && rule == TreeRule::values) {
    rule = TreeRule::above;
    if (objective->link == Link::identity) model.threshold = 0.5F;
    if (objective->link == Link::exp) model.threshold = std::log(0.5F);
  }
  if (rule == TreeRule::above && model.bias.size() > 1)
    fail("multi-label models are not supported");
  if (rule == TreeRule::values) {
    model.link = objective->link;
  } else {
    draft.set_classifier(rule);
    model.probability = rule == TreeRule::argmax           ? Probability::softmax
                        : objective->link == Link::sigmoid ? Probability::sigmoid
                                                           : Probability::none;
    if (auto classes = wrapper.classes(); classes.size() == model.classes.size()) {
      model.classes = std::move(classes);
    } else if (!classes.empty()) {
      fail("classes_ has ", classes.size(), " labels for ", model.classes.size(), " classes");
    }
  }
}

/// How many trees the rounds up to the best have. Nothing if the file does not say.
inline std::optional<std::size_t> trees_to_best(std::size_t best, const JsonView& attributes,
                                                const Wrapper& wrapper, const JsonView& forest,
                                                std::size_t scores) {
  const auto parameters = forest["gbtree_model_param"];
  const auto parallel = count_in(parameters, "num_parallel_tree", 1);
  // Before 1.6, only this count shows parallel trees. A later version that saves the model again
  // says that there is one a round.
  const auto saved = wrapper.find("best_ntree_limit");
  const std::size_t limit =
      count_in(attributes, "best_ntree_limit", saved ? saved->as<std::uint32_t>() : 0);
  if (parallel == 1 && limit > best + 1 && limit % (best + 1) == 0) return limit * scores;
  if (const auto ends = forest.find("iteration_indptr")) {
    return best + 1 < ends->size() ? (*ends)[best + 1].as<std::uint32_t>() : SIZE_MAX;
  }
  if (limit == 0 && !parameters.find("num_parallel_tree")) return std::nullopt;
  return (best + 1) * parallel * scores;
}

/// How many trees to use: all, or those up to the best iteration.
inline std::size_t trees_in_use(const JsonView& attributes, const Wrapper& wrapper,
                                const JsonView& forest, TreeDraft<float>& draft) {
  const auto trees = forest["trees"].size();
  if (const auto stated = count_in(forest["gbtree_model_param"], "num_trees"); stated != trees) {
    fail("num_trees is ", stated, ", but the file holds ", trees);
  }
  limits::trees.check(trees);
  if (!attributes.find("best_iteration")) return trees;

  const auto best = count_in(attributes, "best_iteration");
  const auto used =
      trees_to_best(best, attributes, wrapper, forest, draft.model.bias.size()).value_or(trees);
  if (used > trees) fail("best_iteration is ", best, ", past the last of the trees");
  if (used < trees) {
    draft.notes.push_back(
        concat("using the best iteration, ", best, ": the first ", used, " of ", trees, " trees"));
  }
  return used;
}

inline TreeDraft<float> read(const JsonView& document, const std::optional<Schema>& given) {
  const auto learner = document["learner"];
  Version version{INT_MAX, 0};  // Other writers may leave it out.
  if (const auto own = document.find("version"))
    version = {(*own)[0].as<int>(), (*own)[1].as<int>()};
  const Wrapper wrapper(learner);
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
  read_objective(learner, wrapper, version, draft);

  const auto booster = learner["gradient_booster"];
  const auto kind = booster["name"].as<std::string>();
  if (kind != "gbtree" && kind != "dart") fail("the booster ", quote(kind), " is not supported");
  const auto forest = kind == "dart" ? booster["gbtree"]["model"] : booster["model"];
  const auto used = trees_in_use(learner["attributes"], wrapper, forest, draft);
  const auto trees = forest["trees"];
  const auto first_scores = forest["tree_info"].list<std::uint32_t>(trees.size());
  const auto dropout = (kind == "dart" ? booster : forest).find("weight_drop");
  const auto weights = dropout && dropout->size() > 0 ? dropout->list<double>(trees.size())
                                                      : std::vector<double>(trees.size(), 1);
  check_node_counts(used,
                    [&](std::size_t t) { return count_in(trees[t]["tree_param"], "num_nodes"); });
  TreeReader reader(read_categories(learner, forest, version, given, draft));
  for (std::size_t t = 0; t < used; ++t) {
    draft.model.trees.push_back(reader.read(trees[t], static_cast<float>(weights[t])));
    draft.model.trees.back().first_score = first_scores[t];
  }
  draft.learnt_missing = learnt_missing(reader.numeric_splits(), trees);
  if (const auto missing = missing_value(learner, wrapper, reader.numeric_splits(), draft)) {
    treat_as_missing(*missing, draft.model);
  }
  return draft;
}

}  // namespace innet::detail::xgboost
