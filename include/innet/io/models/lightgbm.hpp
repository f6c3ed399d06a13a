#pragma once

#include <set>
#include <span>
#include <vector>

#include <innet/io/models/draft.hpp>
#include <innet/io/models/lightgbm_categories.hpp>
#include <innet/io/models/lightgbm_sections.hpp>

namespace innet::detail::lightgbm {

/// LightGBM takes any value this near to 0 as 0.
inline constexpr double zero_threshold = 1e-35F;

/// For an objective whose `settings` have "sigmoid:1", or another factor for the scores.
inline void read_sigmoid(std::string_view settings, TreeEnsemble<double>& model) {
  constexpr std::string_view key = "sigmoid:";
  for (const auto setting : split(settings, ' ')) {
    if (!setting.starts_with(key)) continue;
    const auto steepness = parse_number<double>(setting.substr(key.size()));
    if (!steepness) fail("the objective has the setting ", quote(setting));
    model.probability = Probability::sigmoid;
    model.steepness = *steepness;
  }
}

inline void read_objective(const Section& header, TreeDraft<double>& draft) {
  auto settings = header.has("objective") ? header.text("objective") : std::string_view();
  const auto name = take_piece(settings, ' ');
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  auto& link = draft.model.link;
  if (is({"", "custom"})) {
    draft.notes.emplace_back("the objective is custom, so the outputs are raw scores");
  } else if (is({"binary"})) {
    draft.set_classifier(TreeRule::above);
    read_sigmoid(settings, draft.model);
  } else if (is({"multiclass"})) {
    draft.set_classifier(TreeRule::argmax);
    draft.model.probability = Probability::softmax;
  } else if (is({"multiclassova"})) {
    draft.set_classifier(TreeRule::argmax);
    read_sigmoid(settings, draft.model);
  } else if (is({"poisson", "gamma", "tweedie"})) {
    link = Link::exp;
  } else if (is({"cross_entropy", "xentropy"})) {
    link = Link::sigmoid;
  } else if (is({"cross_entropy_lambda", "xentlambda"})) {
    link = Link::softplus;
  } else if (is({"regression", "regression_l1", "huber", "fair", "quantile", "mape"})) {
    if (settings.ends_with("sqrt")) link = Link::signed_square;
  } else if (!is({"lambdarank", "rank_xendcg"})) {
    fail("the objective ", quote(name), " is not supported");
  }
}

/// Listed categories go left, and all else right. LightGBM rounds a value towards 0.
inline void set_categories(Split& split, std::span<const std::uint32_t> words,
                           const Categories& categories, Tally& listed) {
  std::vector<std::uint32_t> codes;
  for (std::size_t w = 0; w < words.size(); ++w) {
    for (auto bits = words[w]; bits != 0; bits &= bits - 1) {
      listed.add(1);
      codes.push_back(to_index(32 * w + lowest_bit(bits)));
    }
  }
  split.thresholds = categories.thresholds(codes, std::nextafter(-1.0, 0.0));
  split.swap_sides();
}

/// What takes a split's default side. It is `nan` only if training saw NaN in that feature.
enum class Missing { nothing, zero_and_nan, nan };

/// Bit 1 of a split's `type` is the default side, and bits 2 and 3 say what takes it.
inline Missing missing_of(unsigned type) { return static_cast<Missing>((type >> 2U) & 3U); }

inline void set_threshold(Split& split, double threshold, unsigned type) {
  const bool default_left = (type & 2U) != 0;
  const auto missing = missing_of(type);
  split.thresholds = {threshold};
  split.missing_left = missing == Missing::nothing ? split.goes_left(0) : default_left;
  if (missing == Missing::zero_and_nan && split.goes_left(0) != default_left) split.toggle(0, 0);
}

/// The leaves follow the splits. A tree of one leaf has no splits, so its root is still node 0.
inline Tree<double> read_tree(const Section& section, const std::vector<Categories>& categories,
                              Tally& listed, std::set<std::size_t>& learnt_missing) {
  if (section.has("is_linear") && section.count("is_linear") != 0) {
    fail("linear leaves (linear_tree) are not supported: a table holds constants");
  }
  const auto leaves = section.count("num_leaves");
  if (leaves == 0) fail("it has no leaves");
  const auto splits = leaves - 1;
  const auto feature = section.list<std::uint32_t>("split_feature", splits);
  const auto threshold = section.list<double>("threshold", splits);
  const auto type = section.list<std::uint8_t>("decision_type", splits);
  const auto left = section.list<std::int32_t>("left_child", splits);
  const auto right = section.list<std::int32_t>("right_child", splits);
  const auto sets = section.count("num_cat");
  if (sets > splits) fail("num_cat is ", sets, ", but there are only ", splits, " splits");
  const auto ends = section.list<std::uint32_t>("cat_boundaries", sets == 0 ? 0 : sets + 1);
  if (sets > 0) limits::split_categories.check(ends.back());
  const auto words = section.list<std::uint32_t>("cat_threshold", sets == 0 ? 0 : ends.back());
  if (!std::is_sorted(ends.begin(), ends.end())) fail("cat_boundaries is out of order");
  const auto node_of = [&](std::int32_t child) {
    if (child >= static_cast<std::int32_t>(splits)) fail("there is no split ", child);
    return to_index(child >= 0 ? static_cast<std::size_t>(child)
                               : splits + static_cast<std::size_t>(-(child + 1)));
  };

  Tree<double> tree;
  tree.nodes.reserve(splits + leaves);
  std::vector<bool> taken(sets);
  for (std::size_t i = 0; i < splits; ++i) {
    Split split{feature[i], {}, false, node_of(left[i]), node_of(right[i])};
    validate(split, i, categories.size());
    if ((type[i] & 1U) == 0) {
      set_threshold(split, threshold[i], type[i]);
      if (missing_of(type[i]) == Missing::nan) learnt_missing.insert(split.feature);
      if (const auto& ordered = categories[split.feature]; ordered.are_numbers()) {
        listed.add(ordered.size());
        ordered.restate(split);
      }
    } else if (threshold[i] >= 0 && threshold[i] < static_cast<double>(sets)) {
      const auto set = static_cast<std::size_t>(threshold[i]);
      if (taken[set]) fail("two splits share the set of categories ", set);
      taken[set] = true;
      set_categories(split, std::span(words).subspan(ends[set], ends[set + 1] - ends[set]),
                     categories[split.feature], listed);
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

/// Up to 2.2.2, a random forest's leaves hold outputs, such as probabilities. From 2.2.3 on, they
/// hold raw scores. Both write format v2, so the leaves themselves must show which they are.
inline void undo_link_of_old_forest(const File& file, TreeEnsemble<double>& model) {
  const bool is_binary = model.rule == TreeRule::above;
  if (model.rule == TreeRule::argmax) model.probability = Probability::unstated;
  if (!is_binary && model.link == Link::identity) return;
  const bool gives_shares = is_binary || model.link == Link::sigmoid;
  const auto is_output = [&](const TreeNode<double>& node) {
    if (!node.is_leaf() || model.link == Link::signed_square) return true;
    return node.values[0] >= 0 && (!gives_shares || node.values[0] <= 1);
  };
  for (const auto& tree : model.trees) {
    if (!std::all_of(tree.nodes.begin(), tree.nodes.end(), is_output)) return;
  }
  if (!gives_shares && !file.is_before_2_2) {
    fail("LightGBM 2.2.2 and 2.2.3 differ on what this random forest's leaves mean, and the file ",
         "could be from either; train it with a later version");
  }
  model.link = Link::identity;
  if (!is_binary) return;
  model.threshold = model.divisor / 2;
  model.probability = Probability::shares;
  model.steepness = 1;
}

inline TreeDraft<double> read(std::string_view text, const std::optional<Schema>& given) {
  const File file = split_sections(text);
  const Section& header = file.header;
  const auto version = header.text("version");
  if (version != "v2" && version != "v3" && version != "v4") {
    fail("version ", quote(version), " of LightGBM's format is not supported");
  }
  TreeDraft<double> draft;
  draft.set_features(header.count("max_feature_idx") + 1,
                     {{InputStep::Op::zero_within, zero_threshold}});
  const auto names = header.words("feature_names", limits::features);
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

  check_node_counts(file.trees.size(), [&](std::size_t t) {
    const auto leaves =
        at_place(concat("tree ", t), [&] { return file.trees[t].count("num_leaves"); });
    return leaves == 0 ? 0 : 2 * leaves - 1;
  });
  const auto categories = read_categories(file, draft, given);
  Tally listed(limits::split_categories);
  for (std::size_t t = 0; t < file.trees.size(); ++t) {
    at_place(concat("tree ", t), [&] {
      model.trees.push_back(read_tree(file.trees[t], categories, listed, draft.learnt_missing));
    });
    model.trees.back().first_score = to_index(t % scores);
  }
  if (version == "v2" && header.has("average_output")) undo_link_of_old_forest(file, model);
  return draft;
}

}  // namespace innet::detail::lightgbm
