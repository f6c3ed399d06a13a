#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/json/json.hpp>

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

/// The settings that XGBClassifier or a sibling saved. From version 2 on, that is only its kind.
class Wrapper {
 public:
  explicit Wrapper(const JsonView& learner) : settings_(parse(learner)) {}

  std::optional<JsonView> find(std::string_view key) const {
    return JsonView(settings_, "scikit_learn").find(key);
  }

  bool is_classifier() const { return kind().ends_with("classifier"); }
  bool is_regressor() const { return kind().ends_with("regressor"); }

  /// What `predict` gives for each label. Up to 1.5, a classifier can have labels of any kind.
  std::vector<std::string> classes() const {
    const auto encoder = find("_le");
    const auto labels = encoder ? encoder->find("classes_") : std::nullopt;
    std::vector<std::string> names;
    for (std::size_t k = 0; labels && k < labels->within(limits::scores).size(); ++k) {
      names.push_back((*labels)[k].spelling());
    }
    return names;
  }

 private:
  static JsonDocument parse(const JsonView& learner) {
    const auto saved = learner["attributes"].find("scikit_learn");
    auto text = saved ? saved->as<std::string>() : "{}";
    make_strict_json(text);
    return parse_json(text);
  }

  /// The first versions save the name of their class instead.
  std::string kind() const {
    const auto type = find(find("_estimator_type") ? "_estimator_type" : "type");
    return type ? fold_name(type->as<std::string>()) : "";
  }

  JsonDocument settings_;
};

}  // namespace innet::detail::xgboost
