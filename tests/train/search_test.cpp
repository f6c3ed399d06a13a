#include <innet/train/search.hpp>
#include <innet/train/search/parts.hpp>
#include <innet/train/split.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"

using namespace innet;

namespace {
namespace searching {

namespace training = detail::training;
using Names = std::vector<std::string>;

const Names devices{"cam 1", "cam 2", "plug 1", "plug 2", "tv"};
const ClassGroups kinds{
    {"camera", {"cam 1", "cam 2"}}, {"plug", {"plug 1", "plug 2"}}, {"screen", {"tv"}}};
const train::SearchOptions quick{.max_trees = 3, .max_leaves = 16, .folds = 3};

/// The port tells the kind, and the length or the TTL the device. `noise` is the share of rows that
/// have the label of their kind's other device.
Dataset traffic(std::uint64_t seed, double noise = 0) {
  training::Random random(seed);
  detail::Matrix rows(300, 4);
  Names labels;
  for (Eigen::Index r = 0; r < rows.rows(); ++r) {
    const auto device = static_cast<std::size_t>(r % 5);
    const auto draw = [&](std::size_t band) { return double(100 * band + random.below(40)); };
    rows.row(r) << draw(0), draw(device / 2), draw(device < 2 ? device : random.below(2)),
        draw(device / 2 == 1 ? device % 2 : random.below(2));
    labels.push_back(devices[device < 4 && random.uniform() < noise ? device ^ 1U : device]);
  }
  return {detail::schema_from_names({"ip.id", "l4.dstport", "ip.len", "ip.ttl"}), rows, labels};
}

/// A class for each of 200 ports, in turn, so that each leaf is worth having.
Dataset stripes() {
  detail::Matrix rows(800, 1);
  Names labels;
  for (Eigen::Index r = 0; r < rows.rows(); ++r) {
    rows(r, 0) = double(r % 200 * 301);
    labels.push_back(devices[static_cast<std::size_t>(r % 5)]);
  }
  return {detail::schema_from_names({"l4.dstport"}), rows, labels};
}

Names feature_names(const Schema& schema) {
  Names names;
  for (const Feature& feature : schema.features) names.push_back(feature.name);
  return names;
}

Names answers(const Model& model, const Dataset& data) {
  const auto all = feature_names(data.schema());
  Names out;
  for (std::size_t r = 0; r < data.size(); ++r) {
    std::vector<double> row;
    for (const auto& name : feature_names(model.schema())) {
      row.push_back(
          data.row(r)[std::size_t(std::find(all.begin(), all.end(), name) - all.begin())]);
    }
    out.push_back(model.classes()[model.predict(row).label]);
  }
  return out;
}

Names truth(const Dataset& data) {
  Names out;
  for (const auto label : data.labels()) out.push_back(data.classes()[label]);
  return out;
}

TEST_CASE("A searched cascade finds each model's own features, and its tables are proved") {
  const auto found = train::best_cascade(traffic(1), kinds, quick);
  CHECK(found.macro_f1 == 1);
  CHECK(found.model.classes() == devices);
  CHECK(answers(found.model, traffic(2)) == truth(traffic(2)));
  CHECK(found.parts == Names{R"(first stage: 1 tree, 3 leaves, on "l4.dstport")",
                             R"(group "camera" ("cam 1", "cam 2"): 1 tree, 2 leaves, on "ip.len")",
                             R"(group "plug" ("plug 1", "plug 2"): 1 tree, 2 leaves, on "ip.ttl")",
                             R"(group "screen" ("tv"))"});
  const auto fitted = map_to_fit(found.model, quick.profile);
  CHECK(describe(fitted.fit) == describe(found.fit));
  CHECK(verify(found.model, fitted.pipeline).equivalent());
}

TEST_CASE("A searched forest leaves out a useless feature, and wins a tie with a cascade") {
  const auto found = train::best_model(traffic(1), kinds, quick);
  CHECK(detail::is_of_trees(found.model));
  CHECK(feature_names(found.model.schema()) == Names{"l4.dstport", "ip.len", "ip.ttl"});
  CHECK(answers(found.model, traffic(2)) == truth(traffic(2)));
}

TEST_CASE("A cascade wins where a lone tree may not have a leaf for each class") {
  const train::SearchOptions options{.max_trees = 1, .max_leaves = 3};
  CHECK(train::best_forest(traffic(1), options).macro_f1 < 0.6);
  CHECK(train::best_model(traffic(1), kinds, options).macro_f1 == 1);
}

TEST_CASE("The validation score is of rows that the trees did not see") {
  // Trees of this size learn their own rows by heart, but four classes can only be guessed in
  // pairs.
  const train::SearchOptions options{.max_trees = 1, .max_leaves = 256};
  for (const auto& found : {train::best_forest(traffic(3, 0.5), options),
                            train::best_cascade(traffic(3, 0.5), kinds, options)}) {
    CHECK(found.macro_f1 > 0.55);
    CHECK(found.macro_f1 < 0.72);
  }
}

TEST_CASE("A search gives one model on any number of threads, and its progress only rises") {
  const auto data = traffic(4, 0.2);
  std::vector<double> progress;
  const auto one =
      train::best_model(data, kinds, quick, {7, 1, [&](double done) { progress.push_back(done); }});
  const auto three = train::best_model(data, kinds, quick, {7, 3});
  CHECK(one.parts == three.parts);
  CHECK(answers(one.model, traffic(5)) == answers(three.model, traffic(5)));
  CHECK(std::is_sorted(progress.begin(), progress.end()));
  CHECK(progress.back() == 1);
}

TEST_CASE("With less of a switch, a search gives up accuracy until the model fits") {
  train::SearchOptions options{.max_trees = 1, .max_leaves = 256};
  const auto whole = train::best_forest(stripes(), options);
  CHECK(whole.macro_f1 > 0.9);

  double before = whole.macro_f1;
  options.profile.stages = 4;
  for (const std::size_t blocks : {3U, 1U}) {
    options.profile.tcam_blocks = blocks;
    const auto part = train::best_forest(stripes(), options);
    CHECK(map_to_fit(part.model, options.profile).fit.fits());
    CHECK(part.macro_f1 > 0.25);  // A guess gets 0.2.
    CHECK(part.macro_f1 < before);
    before = part.macro_f1;
  }

  options.profile.containers_8 = options.profile.containers_32 = 0;
  options.profile.containers_16 = 1;
  CHECK_THROWS_WITH(train::best_forest(stripes(), options),
                    says("even with trees of two leaves") && says("header vector"));
}

TEST_CASE("The budget goes to the leaves that gain the most") {
  // Three parts, whose scores rise with the root of their leaves at different rates.
  std::vector<std::vector<training::Candidate>> parts(3);
  for (std::size_t p = 0; p < parts.size(); ++p) {
    for (const auto leaves : training::leaf_ladder(256)) {
      const auto size = static_cast<double>(leaves);
      parts[p].push_back({{1, 1, 0, leaves}, double(p + 1) * std::sqrt(size) / 100, size});
    }
  }
  const auto size_of = [](const training::Plan& plan) {
    return plan[0].leaves + plan[1].leaves + plan[2].leaves;
  };
  for (const std::size_t budget : {6U, 20U, 100U, 300U, 768U}) {
    double most = 0;
    for (const auto& a : parts[0]) {
      for (const auto& b : parts[1]) {
        for (const auto& c : parts[2]) {
          if (size_of({a.shape, b.shape, c.shape}) > budget) continue;
          most = std::max(most, a.score + b.score + c.score);
        }
      }
    }
    training::BudgetSearch search(parts, [&](const auto& plan) { return size_of(plan) <= budget; });
    const auto plan = search.run({0, 1, 0, 256}, {});
    double score = 0;
    for (std::size_t p = 0; p < 3; ++p) score += double(p + 1) * std::sqrt(plan[p].leaves) / 100;
    CAPTURE(budget);
    CHECK(size_of(plan) <= budget);
    CHECK(score >= 0.95 * most);
  }
}

TEST_CASE("The grid's quick scores are those of the models themselves") {
  const auto data = traffic(6, 0.2);
  const training::Folds folds(data, 3);
  training::Parts parts(folds, {0, 3, 0, 12}, {});
  parts.search_alone({});
  const auto& candidates = parts.candidates()[0];
  REQUIRE(candidates.size() > 50);
  for (std::size_t c = 0; c < candidates.size(); c += 7) {
    CHECK(candidates[c].score == parts.macro_f1({candidates[c].shape}));
  }
}

TEST_CASE("A pruned tree is the tree that was grown to that size") {
  const auto data = traffic(8, 0.3);
  const auto tree_of = [&](std::size_t leaves) {
    const Model model = train::tree(data, {.max_depth = 0, .max_leaves = leaves});
    return model.as<TreeEnsemble<double>>().trees[0];
  };
  const training::GrownTree grown(tree_of(0), data, training::draw_samples(data, nullptr), 5);
  for (const std::size_t leaves : {2U, 7U, 30U}) {
    const auto top = grown.top(0, leaves);
    const auto expected = tree_of(leaves);
    REQUIRE(top.tree.nodes.size() == expected.nodes.size());
    for (std::size_t r = 0; r < data.size(); ++r) {
      const auto leaf = expected.leaf_id(data.row(r));
      CHECK(top.tree.leaf_id(data.row(r)) == leaf);
      CHECK(top.leaf_of[grown.whole().leaf_id(data.row(r))] == leaf);
    }
  }
  CHECK(grown.top(2, 100).tree.nodes.size() <= 7);
}

TEST_CASE("A search takes classes of one row, missing values and a constant feature") {
  detail::Matrix rows(5, 2);
  rows << 1, 7, 2, 7, NAN, 7, 4, 7, 5, 7;
  const Dataset data({{{"a"}, {"b"}}}, rows, devices);
  for (const auto& groups : {kinds, train::find_groups(data)}) {
    const auto found = train::best_cascade(data, groups, quick);
    CHECK(found.model.classes() == devices);
    CHECK(found.macro_f1 <= 0.2);  // No class is ever on both sides of a split.
    CHECK(verify(found.model, henna::map(found.model)).equivalent());
  }
}

TEST_CASE("A class in two groups, or in none, is refused before the search") {
  const auto search = [](const ClassGroups& groups) {
    train::best_cascade(traffic(1), groups, quick, {0, 1, [](double) { FAIL("it began"); }});
  };
  auto groups = kinds;
  groups["screen"].push_back("cam 2");
  CHECK_THROWS_WITH(search(groups),
                    R"(class "cam 2" is in group "camera" and again in group "screen")");
  groups.erase("screen");
  CHECK_THROWS_WITH(search(groups), R"(class "tv" is in no group)");
  CHECK_THROWS_WITH(search({{"all", devices}}), says("a cascade needs two"));
  CHECK_THROWS_WITH(train::best_forest(traffic(1), {.folds = 1}), says("folds must be from 2"));
  CHECK_THROWS_WITH(train::find_groups(traffic(1), 6), says("groups must be from 2 to 5"));
}

TEST_CASE("Classes that are mistaken for each other are found to be a group") {
  const ClassGroups expected{{"like cam 1", {"cam 1", "cam 2"}},
                             {"like plug 1", {"plug 1", "plug 2"}},
                             {"like tv", {"tv"}}};
  CHECK(train::find_groups(traffic(9, 0.3), 3, quick) == expected);

  train::Confusion confusion({"a", "b", "c", "d"});
  confusion.add("a", 3);
  confusion.add("c", 1);
  confusion.add("unknown to the model", 0);
  CHECK(train::confused_groups(confusion) ==
        ClassGroups{{"like a", {"a", "d"}}, {"like b", {"b", "c"}}});
}

TEST_CASE("The rows that are held out are the last of each class") {
  detail::Matrix rows(7, 1);
  rows << 0, 1, 2, 3, 4, 5, 6;
  const Dataset data({{{"x"}}}, rows, Names{"a", "b", "a", "a", "c", "b", "a"});
  const auto [kept, held] = train::hold_out(data, 0.5);
  CHECK(kept.rows().transpose() == Eigen::RowVector4d(0, 1, 2, 4));
  CHECK(held.rows().transpose() == Eigen::RowVector3d(3, 5, 6));
  CHECK(truth(held) == Names{"a", "b", "a"});
  CHECK_THROWS_WITH(train::hold_out(data, 0.1), says("no class has enough rows"));
  CHECK_THROWS_WITH(train::hold_out(data, 1), says("between 0 and 1"));
}

}  // namespace searching
}  // namespace
