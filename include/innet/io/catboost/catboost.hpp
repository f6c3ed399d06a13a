#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <innet/io/catboost/trees.hpp>

namespace innet::detail::catboost {

/// A member of `model_info` that is JSON, which older versions save as text.
class Setting {
 public:
  Setting(const JsonView& info, std::string_view key) : json_(info.find(key)) {
    if (!json_ || !json_->is_text()) return;
    at_place(concat("model_info.", key), [&] { document_ = parse_json(json_->spelling()); });
    json_ = JsonView(document_, concat("model_info.", key));
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;

  const std::optional<JsonView>& json() const { return json_; }

  std::optional<JsonView> find(std::string_view key) const {
    return json_ ? json_->find(key) : std::nullopt;
  }

 private:
  JsonDocument document_;
  std::optional<JsonView> json_;
};

/// `sum_models` saves no parameters, and the loss only if the models share it. Empty if none is
/// saved.
inline std::string loss_of(const JsonView& info, const Setting& parameters) {
  if (const auto loss = parameters.find("loss_function")) return (*loss)["type"].as<std::string>();
  const Setting shared(info, "loss_function");
  const auto type = shared.find("type");
  return type ? type->as<std::string>() : "";
}

/// A label as Python prints it.
inline std::string label_text(const JsonView& label, bool is_float) {
  auto text = label.spelling();
  if (is_float && text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

/// `class_to_label` has each score's label, which is a position in `class_names` if there are any.
/// A class that training never saw has no score.
inline void read_classes(const JsonView& setting, std::vector<std::string>& classes) {
  const auto labels = setting.find("class_to_label");
  const auto names = setting.find("class_names");
  const auto type = setting.find("class_label_type");
  const bool is_float = type && type->spelling() == "Float";
  const bool has_labels = labels && labels->size() > 0;
  if (has_labels) labels->check_size(classes.size());
  if (!has_labels && names && names->size() > 0) names->check_size(classes.size());
  for (std::size_t k = 0; k < classes.size(); ++k) {
    if (names && names->size() > 0) {
      classes[k] =
          label_text((*names)[has_labels ? (*labels)[k].as<std::uint32_t>() : k], is_float);
    } else if (has_labels) {
      classes[k] = label_text((*labels)[k], is_float);
    }
  }
}

/// The score above which `set_probability_threshold` has a row be class 1.
inline double read_threshold(const JsonView& info) {
  const auto stated = info.find("binclass_probability_threshold");
  if (!stated) return 0;
  const double probability = parse_number<double>(stated->spelling()).value_or(-1);
  if (!(probability >= 0 && probability <= 1)) stated->refuse("is not a probability");
  constexpr double beyond_all_scores = 1e30;
  return std::clamp(-std::log(1 / probability - 1), -beyond_all_scores, beyond_all_scores);
}

/// Gives the answers of `predict` in the estimator that trains with such a loss.
inline void read_loss(const JsonView& info, TreeDraft<double>& draft) {
  const Setting parameters(info, "params");
  const auto loss = loss_of(info, parameters);
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), loss) != names.end();
  };
  // With a custom loss, only the training's options have the classes.
  const Setting own_classes(info, info.find("class_params") ? "class_params" : "multiclass_params");
  const auto classes =
      own_classes.json() ? own_classes.json() : parameters.find("data_processing_options");
  const auto lists = [&](std::string_view key) {
    return classes && classes->find(key) && (*classes)[key].size() > 0;
  };
  const bool is_custom = loss.empty() || loss.find("UserDefined") != std::string::npos;
  auto& model = draft.model;
  if (is({"Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll"}) ||
      (is_custom && (lists("class_to_label") || lists("class_names")))) {
    const bool is_binary = model.bias.size() == 1;
    draft.set_classifier(is_binary ? TreeRule::above : TreeRule::argmax);
    model.probability =
        is_binary || is({"MultiClassOneVsAll"}) ? Probability::sigmoid : Probability::softmax;
    if (is_binary) model.threshold = read_threshold(info);
    if (classes) read_classes(*classes, model.classes);
  } else if (is_custom) {
    draft.notes.emplace_back("the loss is custom or not saved, so the outputs are raw scores");
  } else if (is({"Poisson", "Tweedie"})) {
    if (parameters.find("loss_function")) {
      model.link = Link::exp;
    } else {
      draft.notes.emplace_back("the model is a sum of models, so the outputs are raw scores");
    }
  } else if (is({"MultiLogloss", "MultiCrossEntropy"})) {
    fail("the multi-label loss ", loss, " is not supported; train one model for each label");
  } else if (is({"RMSEWithUncertainty"})) {
    fail(loss, " is not supported, since its two outputs have different links; train with RMSE");
  } else if (!is({"RMSE",
                  "MAE",
                  "MAPE",
                  "RMSPE",
                  "Quantile",
                  "MultiQuantile",
                  "GroupQuantile",
                  "Expectile",
                  "LogLinQuantile",
                  "Lq",
                  "Huber",
                  "LogCosh",
                  "Cox",
                  "SurvivalAft",
                  "MultiRMSE",
                  "MultiRMSEWithMissingValues",
                  "PairLogit",
                  "PairLogitPairwise",
                  "YetiRank",
                  "YetiRankPairwise",
                  "LambdaMart",
                  "StochasticFilter",
                  "StochasticRank",
                  "QueryRMSE",
                  "QuerySoftMax",
                  "QueryCrossEntropy"})) {
    fail("the loss ", quote(loss), " is not supported");
  }
}

/// How many values each leaf has, going by the first.
inline std::size_t count_scores(const JsonView& trees, bool are_oblivious) {
  if (trees.size() == 0) fail("the model has no trees");
  auto node = trees[0];
  if (are_oblivious) {
    const auto splits = node.find("splits");
    return node["leaf_values"].size() >> std::min<std::size_t>(splits ? splits->size() : 0, 30);
  }
  while (!node.find("value")) node = node["left"];
  return node["value"].is_list() ? node["value"].size() : 1;
}

/// Sets the bias, and returns the factor of the leaves. Older versions have one bias for all.
inline double read_scale_and_bias(const JsonView& document, std::vector<double>& bias) {
  const auto both = document.find("scale_and_bias");
  if (!both) return 1;
  if (const auto stated = (*both)[1]; stated.is_list()) {
    if (stated.size() > 0) bias = stated.list<double>(bias.size());
  } else if (!stated.is_null()) {
    std::fill(bias.begin(), bias.end(), stated.as<double>());
  }
  return (*both)[0].as<double>();
}

inline TreeDraft<double> read(const JsonView& document) {
  TreeDraft<double> draft;
  auto tests = read_features(document["features_info"], draft);
  const bool are_oblivious = document.has("oblivious_trees");
  const auto trees = document[are_oblivious ? "oblivious_trees" : "trees"].within(limits::trees);
  const auto scores = std::max<std::size_t>(1, count_scores(trees, are_oblivious));
  limits::scores.check(scores);
  auto& model = draft.model;
  model.bias.resize(scores);
  TreeReader reader(std::move(tests), scores, read_scale_and_bias(document, model.bias));
  const auto no_info = parse_json("{}");
  read_loss(document.find("model_info").value_or(JsonView(no_info)), draft);
  for (std::size_t t = 0; t < trees.size(); ++t) {
    const auto tree = trees[t];
    model.trees.push_back(are_oblivious ? reader.read_oblivious(tree) : reader.read_nested(tree));
  }
  return draft;
}

}  // namespace innet::detail::catboost
