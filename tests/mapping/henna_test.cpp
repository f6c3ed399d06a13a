#include <innet/engine/engine.hpp>
#include <innet/mapping/henna.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/verify.hpp>

#include "support/cascades.hpp"
#include "support/catch.hpp"

using namespace innet;
using namespace support;

namespace {

/// A split on the one feature `name`, a byte, between `classes`.
Model split_on(const std::string& name, double threshold, std::vector<std::string> classes) {
  auto form = stump({"u8"}, threshold);
  form.schema.features[0].name = name;
  form.classes = std::move(classes);
  return Model(std::move(form));
}

/// A forest in which tree t has one leaf, with the shares `leaves[t]`.
Model forest_of_leaves(const std::vector<std::vector<double>>& leaves) {
  TreeEnsemble<double> form;
  form.schema = schema_of({"u1"});
  form.classes = {"a", "b", "c"};
  form.bias = {0, 0, 0};
  form.rule = TreeRule::argmax;
  for (const auto& shares : leaves) form.trees.emplace_back().nodes.emplace_back().values = shares;
  return Model(std::move(form));
}

std::size_t rows_that_differ(const Model& model, const Pipeline& pipeline) {
  std::size_t count = 0;
  for (const Row& row : all_rows(model.schema())) {
    if (interpret(pipeline, row).label != model.predict(row).label) ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("a cascade's first model picks the group, and the group's model the class") {
  const auto model = cascade(split_on("ttl", 64, {"near", "far"}),
                             {{split_on("size", 9, {"plug", "camera"})}, {{}, {"hub"}}},
                             {"hub", "camera", "plug"});
  REQUIRE(model.schema().features.size() == 2);
  const auto pipeline = henna::map(model);
  for (const auto& [row, name] : std::vector<std::pair<Row, std::string>>{
           {{64, 9}, "plug"}, {{64, 10}, "camera"}, {{65, 9}, "hub"}, {{65, 10}, "hub"}}) {
    REQUIRE(model.classes()[model.predict(row).label] == name);
    REQUIRE(pipeline.classes[interpret(pipeline, row).label] == name);
  }
  REQUIRE(verify(model, pipeline).status == Verdict::Status::exact);

  const auto reads = [](const std::vector<Step>& section, FieldId feature) {
    return std::any_of(section.begin(), section.end(), [&](const Step& step) {
      const auto fields = detail::ids_read(step);
      return std::count(fields.begin(), fields.end(), feature) > 0;
    });
  };
  REQUIRE((reads(pipeline.ingress, 0) && !reads(pipeline.ingress, 1)));
  REQUIRE((reads(pipeline.egress, 1) && !reads(pipeline.egress, 0)));
}

TEST_CASE("features whose names differ only in case stay apart") {
  auto form = stump({"u8", "u8"}, 1);
  form.schema.features[0].name = "t";
  form.schema.features[1].name = "T";
  const auto model = cascade(Model(form), {{split_on("T", 5, {"a", "b"})}, {{}, {"c"}}});
  REQUIRE(model.predict(Row{0, 9}).label == 1);
  REQUIRE(model.predict(Row{9, 0}).label == 2);
}

TEST_CASE("groups that do not share out the classes are refused") {
  const auto first = split_on("ttl", 64, {"near", "far"});
  const CascadeGroup two{split_on("size", 9, {"plug", "camera"})};
  REQUIRE_THROWS_WITH(cascade(first, {two, {{}, {"plug"}}}),
                      says(R"(class "plug" is in group "near" and again in group "far")"));
  REQUIRE_THROWS_WITH(cascade(first, {two, {{}, {"hub"}}}, {"plug", "camera", "hub", "lamp"}),
                      says(R"(class "lamp" is in no group)"));
  REQUIRE_THROWS_WITH(cascade(first, {two, {{}, {"hub"}}}, {"plug", "camera"}),
                      says(R"("hub", which is not a class)"));
  REQUIRE_THROWS_WITH(cascade(first, {two}), says("2 classes, but there are 1 groups"));
  REQUIRE_THROWS_WITH(cascade(first, {two, {{}, {"hub", "lamp"}}}), says("it needs a model"));
  REQUIRE_THROWS_WITH(cascade(first, {two, {two.model, {"hub"}}}), says("its model has 2"));
  REQUIRE_THROWS_WITH(cascade(first, {two, {random_model(0, {.rule = TreeRule::values})}}),
                      says(R"(group "far": it is a regressor)"));

  auto wider = stump({"u16"}, 1);
  wider.schema.features[0].name = "ttl";
  REQUIRE_THROWS_WITH(cascade(first, {two, {Model(wider)}}), says("another type, field or range"));
  REQUIRE_NOTHROW(random_cascade(0, 8));
  REQUIRE_THROWS_WITH(random_cascade(0, 9), says("limit"));
}

TEST_CASE("cascades of any classifiers, at any depth, are mapped and proved") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    auto model = random_cascade(seed, 2 + seed % 3);
    if (seed % 4 == 3) {  // A cascade may pick the group too.
      std::vector<CascadeGroup> groups;
      for (const auto& name : model.classes()) groups.push_back({{}, {name}});
      groups[1] = {random_classifier(seed)};
      model = cascade(model, groups);
    }
    const auto pipeline = henna::map(model);
    // With no effort to spare for trying inputs, only a proof can give this verdict.
    REQUIRE(verify(model, pipeline, {.effort = 0}).equivalent());
    REQUIRE(rows_that_differ(model, pipeline) == 0);
    const Engine engine(pipeline);
    for (const Row& row : all_rows(model.schema()))
      REQUIRE(engine.classify(row) == model.predict(row).label);
  }
}

TEST_CASE("each model of a cascade may have a mapping of its own") {
  const auto model = random_cascade(1, 3);
  const auto pipeline = henna::map(model, [](const Model& one) {
    return detail::is_of_trees(one) ? mlnic::paths(one) : planter::map(one);
  });
  REQUIRE(verify(model, pipeline, {.effort = 0}).equivalent());
  REQUIRE(rows_that_differ(model, pipeline) == 0);
  REQUIRE_THROWS_WITH(planter::encode_based(model), says("cascade"));
}

TEST_CASE("a model's label needs no bits for classes that it never gives") {
  const auto always_b = forest_of_leaves({{0, 1, 0}});
  const auto model = cascade(always_b, {{{}, {"x"}}, {always_b}, {always_b, {"d", "e", "f"}}});
  const auto pipeline = henna::map(model, [](const Model& one) {
    auto own = planter::map(one);
    own.fields[own.outputs[0].field].width = 1;
    return own;
  });
  REQUIRE(pipeline.classes[interpret(pipeline, Row{0}).label] == "b");
  REQUIRE(verify(model, pipeline, {.effort = 0}).equivalent());
}

TEST_CASE("the verifier passes no cascade that a fault has changed") {
  Random random(5);
  unsigned changed = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const auto model = random_cascade(seed % 10, 2 + seed % 2);
    auto pipeline = henna::map(model);
    if (seed % 3 != 0) std::swap(pipeline.ingress, pipeline.egress);
    for (int n = 0; n < 3; ++n) spoil(pipeline, random);
    if (seed % 3 != 0) std::swap(pipeline.ingress, pipeline.egress);
    if (rows_that_differ(model, pipeline) == 0) continue;
    ++changed;
    REQUIRE_FALSE(verify(model, pipeline, {.effort = 0}).equivalent());
    const auto verdict = verify(model, pipeline);
    REQUIRE(verdict.status == Verdict::Status::differs);
    const auto& row = verdict.counterexample.value().row;
    REQUIRE(interpret(pipeline, row).label != model.predict(row).label);
  }
  REQUIRE(changed > 15);
}

TEST_CASE("a majority beats the sum, and certainty breaks a tie") {
  const auto label = [](const Model& model) { return model.predict(Row{0}).label; };
  const auto majority = forest_of_leaves({{0.4, 0.3, 0.3}, {0.4, 0.3, 0.3}, {0, 1, 0}});
  REQUIRE(label(majority) == 1);
  REQUIRE(label(henna::by_vote(majority)) == 0);

  const auto tied = forest_of_leaves({{0.55, 0.45, 0}, {0.45, 0.55, 0}, {0.2, 0.2, 0.6}});
  REQUIRE(label(tied) == 0);
  REQUIRE(label(henna::by_vote(tied)) == 2);

  const auto tables = planter::encode_based(tied, {.decision = planter::Decision::certainty});
  REQUIRE(interpret(tables, Row{0}).label == 2);
  REQUIRE(tables.approximate);
  REQUIRE(verify(tied, tables).status == Verdict::Status::differs);
  REQUIRE(verify(henna::by_vote(tied), planter::map(henna::by_vote(tied))).equivalent());

  REQUIRE_THROWS_WITH(henna::by_vote(split_on("a", 1, {"x", "y"})), says("adds scores"));
  REQUIRE_THROWS_WITH(henna::by_vote(random_cascade(1)), says("not a cascade"));
}
