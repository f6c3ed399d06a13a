#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <innet/io/json/json.hpp>
#include <innet/io/models/categories.hpp>
#include <innet/io/models/draft.hpp>

/// The features of a CatBoost model, and the tests on them that its trees share.
namespace innet::detail::catboost {

/// A row goes right if it passes: its value is above a border, or is one category.
struct Test {
  Split split;
  double stated = 0;  ///< The border or the category's hash, as the file has it.

  bool is_category() const { return split.thresholds.size() > 1; }
};

/// Calls `visit(feature's position, its JSON)` for each feature in one list of `features_info`.
template <class Visit>
void for_each_feature(const JsonView& info, std::string_view list, const Visit& visit) {
  const auto features = info.find(list);
  for (std::size_t i = 0; features && i < features->size(); ++i) {
    const auto feature = (*features)[i];
    visit(feature["flat_feature_index"].as<std::uint32_t>(), feature);
  }
}

inline void refuse_computed_features(const JsonView& info) {
  const auto has = [&](std::string_view list) {
    const auto found = info.find(list);
    return found && found->size() > 0;
  };
  if (has("ctrs")) {
    fail("CTRs, CatBoost's statistics of categories, are not supported; train with a ",
         "one_hot_max_size that no feature's number of categories is above, or on numbers");
  }
  for (const auto* list : {"text_features", "embedding_features", "estimated_features"}) {
    if (has(list)) fail(list, " are not supported; train on numbers and one-hot categories");
  }
}

inline void read_names(const JsonView& info, TreeDraft<double>& draft) {
  std::map<std::size_t, std::string> names;
  for (const auto* list : {"float_features", "categorical_features"}) {
    for_each_feature(info, list, [&](std::size_t f, const JsonView& feature) {
      limits::features.check(f + 1);
      auto name = feature.find("feature_id");
      if (!name || name->spelling().empty()) name = feature.find("feature_name");
      if (!names.emplace(f, name ? name->as<std::string>() : "").second) {
        feature.refuse("is feature ", f, ", and so is another");
      }
    });
  }
  draft.set_features(names.size(), {{InputStep::Op::round_to_f32}});
  bool is_named = false;
  for (const auto& [f, name] : names) {
    if (f != draft.names.size()) info.refuse("lacks feature ", draft.names.size());
    is_named = is_named || (!name.empty() && name != concat(f));
    draft.names.push_back(name.empty() ? concat(f) : name);
  }
  if (!is_named) draft.names.clear();
}

/// A model holds only the hashes of its categories. With `pool=`, the file also has a table of the
/// text behind each hash, which does not say what feature a text belongs to.
class HashedCategories {
 public:
  explicit HashedCategories(const JsonView& info) {
    const auto table = info.find("cat_features_hash");
    const auto size = table ? table->within(limits::named_categories).size() : 0;
    for (std::size_t i = 0; i < size; ++i) {
      const auto entry = info["cat_features_hash"][i];
      texts_[hash_of(entry["hash"])] = entry["value"].as<std::string>();
    }
    for (const auto& [hash, text] : texts_) {
      words_.push_back(text);
      if (const auto number = number_of(text)) ++spellings_[*number];
    }
    std::sort(words_.begin(), words_.end());
    all_are_numbers_ = are_numbers(words_);
  }

  /// Gives a feature its categories, and adds a test for each of its `values`.
  void read(std::uint32_t f, const JsonView& feature, TreeDraft<double>& draft,
            std::vector<Test>& tests) {
    const auto hashes = feature.find("values").value_or(feature);
    std::vector<std::string> tested(
        feature.find("values") ? hashes.within(limits::named_categories).size() : 0);
    for (std::size_t i = 0; i < tested.size(); ++i) {
      const auto text = texts_.find(hash_of(hashes[i]));
      if (text == texts_.end()) {
        fail(draft.describe_feature(f), ": the file has only the hashes of its categories; save ",
             R"(it with save_model(path, format="json", pool=the_training_pool))");
      }
      count(tested[i] = text->second);
    }
    const bool is_numeric = tested.empty() ? all_are_numbers_ : are_numbers(tested);
    if (!is_numeric) {
      for (const auto& word : words_) count(word);
    }
    const Categories categories(is_numeric ? tested : words_);
    categories.give_to(draft, f, Unseen::other);
    for (std::size_t i = 0; i < tested.size(); ++i) {
      const auto word = std::lower_bound(words_.begin(), words_.end(), tested[i]) - words_.begin();
      const auto code = to_index(is_numeric ? i : static_cast<std::size_t>(word));
      const Split split{f, categories.thresholds({code}, 0), true};
      tests.push_back({split, hashes[i].as<double>()});
    }
  }

 private:
  /// The table's are unsigned, and a feature's are signed.
  static std::uint32_t hash_of(const JsonView& json) {
    return static_cast<std::uint32_t>(json.as<std::int64_t>());
  }

  static std::optional<double> number_of(const std::string& text) {
    const auto number = parse_cell(trim(text));
    return number && std::isfinite(*number) ? number : std::nullopt;
  }

  bool are_numbers(const std::vector<std::string>& texts) const {
    return std::all_of(texts.begin(), texts.end(), [&](const std::string& text) {
      const auto number = number_of(text);
      return number && spellings_.at(*number) == 1;
    });
  }

  /// The file holds a text once, and each feature may get a copy.
  void count(const std::string& text) {
    named_.add(1);
    bytes_.add(text.size());
  }

  std::map<std::uint32_t, std::string> texts_;
  std::vector<std::string> words_;
  std::map<double, std::size_t> spellings_;  ///< To CatBoost, "7" and "07" are two categories.
  bool all_are_numbers_ = true;
  Tally named_{limits::named_categories};
  Tally bytes_{limits::file_bytes};
};

/// Gives the draft its features. Returns the tests in the order that a split's `split_index`
/// counts.
inline std::vector<Test> read_features(const JsonView& info, TreeDraft<double>& draft) {
  refuse_computed_features(info);
  read_names(info, draft);
  std::vector<Test> tests;
  for_each_feature(info, "float_features", [&](std::uint32_t f, const JsonView& feature) {
    // NaN is above no border, unless training saw some and made them infinite.
    const bool has_nans = feature["has_nans"].as<bool>();
    const bool is_greatest =
        feature["nan_value_treatment"].one_of(std::array{"AsTrue", "AsFalse", "AsIs"}) == 0;
    if (has_nans) draft.learnt_missing.insert(f);
    const auto borders = feature.find("borders");
    if (!borders) return;
    limits::nodes.check(tests.size() + borders->size());
    const auto first = tests.size();
    for (const double border : borders->as<std::vector<double>>()) {
      const double rounded = static_cast<float>(border);
      if (!std::isfinite(rounded)) borders->refuse("holds ", border);
      // CatBoost counts the borders that a value is above, which is a test only if they ascend.
      if (tests.size() > first && border < tests.back().stated) borders->refuse("is out of order");
      tests.push_back({{f, {rounded}, !(has_nans && is_greatest)}, border});
    }
  });
  HashedCategories categories(info);
  for_each_feature(info, "categorical_features", [&](std::uint32_t f, const JsonView& feature) {
    categories.read(f, feature, draft, tests);
  });
  return tests;
}

}  // namespace innet::detail::catboost
