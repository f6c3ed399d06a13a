#include <array>
#include <sstream>

#include <innet/driver/compile.hpp>
#include <innet/io/model.hpp>
#include <innet/mapping/henna.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/models/builder.hpp>
#include <innet/models/cascade.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"

namespace builder_test {

using namespace innet;

TreeBuilder<float> two_classes(const char* type = "u8") {
  TreeEnsemble<float> form;
  form.schema = {{{"x", FeatureType(type)}}};
  form.classes = {"no", "yes"};
  form.rule = TreeRule::above;
  form.bias = {0};
  return TreeBuilder(form);
}

/// "yes" from `first` on.
Model from(double first, const char* type = "u8") {
  auto builder = two_classes(type);
  builder.start_tree();
  builder.leaf(7, {1});
  builder.split(0, 0, LeftIf::below, first, {.left = 2, .right = 7, .missing_left = true});
  builder.leaf(2, {-1});
  return builder.build();
}

std::uint32_t label_of(const Model& model, double x) { return model.predict(std::array{x}).label; }

/// A form that the library does not know.
struct AtLeast : ModelBase {
  static constexpr std::string_view name = "a bound";

  double bound = 0;
  std::uint32_t above = 1;

  AtLeast(const Model& like, double own)
      : ModelBase{like.schema(), {}, like.classes()}, bound(own) {}

  Prediction predict(std::span<const double> row) const {
    return {inputs(row)[0] >= bound ? above : 0};
  }
  void validate() const {
    if (bound < 0) throw Error("the bound is negative");
  }
};

static_assert(ModelForm<AtLeast> && !ModelForm<ModelBase> && !ModelForm<TreeEnsemble<long double>>);

TEST_CASE("a built model is mapped, proved and read back") {
  const Model model = from(10);
  CHECK(label_of(model, 9) == 0);
  CHECK(label_of(model, 10) == 1);
  CHECK(verify(model, planter::map(model)).status == Verdict::Status::exact);

  CHECK(model.is<LinearModel, TreeEnsemble<float>>());
  CHECK_FALSE(model.is<TreeEnsemble<double>, AtLeast>());
  CHECK_THROWS_WITH(model.as<KMeans>(), says("the model is a tree model"));

  TreeBuilder more(model.as<TreeEnsemble<float>>());
  more.start_tree();
  more.category_split(0, 0, {200, 3, 3}, {.left = 1, .right = 2});
  more.leaf(1, {2});
  more.leaf(2, {0});
  const Model grown = more.build();
  for (int x = 0; x < 256; ++x) CHECK(label_of(grown, x) == (x == 3 || x >= 10 ? 1 : 0));
}

TEST_CASE("no number is below minus infinity") {
  const Model model = from(-HUGE_VAL, "f32");
  CHECK(label_of(model, -HUGE_VAL) == 1);
  CHECK(label_of(model, NAN) == 0);
}

TEST_CASE("a loaded model is read, changed and checked again") {
  auto form = load_model(INNET_SOURCE_DIR "/tests/io/files/innet-v2-linear.json").as<LinearModel>();
  form.weights(0, 0) = 7;
  CHECK(Model(form).as<LinearModel>().weights(0, 0) == 7);
  form.weights(0, 0) = NAN;
  CHECK_THROWS_WITH(Model(form), says("the weights hold NaN"));
  form.input_steps.emplace_back();
  CHECK_THROWS_WITH(Model(form), says("there are input steps for"));
}

TEST_CASE("the builder's errors name the tree and the node") {
  auto builder = two_classes();
  CHECK_THROWS_WITH(builder.leaf(0, {1}), says("node 0 comes before start_tree"));
  builder.start_tree();
  builder.leaf(0, {1});
  builder.start_tree();
  CHECK_THROWS_WITH(builder.build(), says("tree 1: node 0 is the root, and was not added"));
  builder.split(0, 0, LeftIf::at_most, 5, {1, 2});
  builder.leaf(1, {1});
  CHECK_THROWS_WITH(builder.build(), says("tree 1: node 0 has the child 2, which was not added"));
  CHECK_THROWS_WITH(builder.leaf(1, {1}), says("tree 1: node 1 is added twice"));
  CHECK_THROWS_WITH(builder.leaf(2, {}), says("tree 1: node 2 is a leaf with no values"));
  CHECK_THROWS_WITH(builder.leaf(UINT32_MAX, {1}), says("past the limit"));
  CHECK_THROWS_WITH(builder.category_split(2, 0, {NAN}, {3, 4}), says("node 2 has a category"));

  const auto with_split = [builder](std::uint32_t feature, double threshold, Children children,
                                    const std::vector<float>& values) {
    auto own = builder;
    own.split(2, feature, LeftIf::below, threshold, children);
    own.leaf(3, {1});
    own.leaf(4, values);
    return own.build();
  };
  CHECK_NOTHROW(with_split(0, 9, {3, 4}, {1}));
  CHECK_THROWS_WITH(with_split(1, 9, {3, 4}, {1}), says("tree 1: node 2 tests feature 1"));
  CHECK_THROWS_WITH(with_split(0, NAN, {3, 4}, {1}), says("tree 1: node 2 has a threshold"));
  CHECK_THROWS_WITH(with_split(0, 9, {3, 0}, {1}), says("tree 1: node 0 is reached twice"));
  CHECK_THROWS_WITH(with_split(0, 9, {3, 4}, {1, 2}), says("tree 1: the values of leaf 4"));
  builder.leaf(2, {1});
  builder.leaf(9, {1});
  CHECK_THROWS_WITH(builder.build(), says("tree 1: node 9 is not reached from the root"));
}

TEST_CASE("a cascade that is made by hand is checked") {
  CHECK_THROWS_AS(Model(Cascade{}), Error);
  const auto good =
      cascade(from(10), {{from(5), {"a", "b"}}, {from(20), {"c", "d"}}}).as<Cascade>();
  CHECK(label_of(Model(good), 15) == 2);
  const auto changed = [&](void (*change)(Cascade&)) {
    auto form = good;
    change(form);
    return Model(form);
  };
  CHECK_THROWS_WITH(changed([](Cascade& c) { c.labels.pop_back(); }), says("one for each group"));
  CHECK_THROWS_WITH(changed([](Cascade& c) { c.parts[1] = nullptr; }), says("part 1"));
  CHECK_THROWS_WITH(changed([](Cascade& c) { c.columns[2] = {1}; }), says("part 2"));
  CHECK_THROWS_WITH(changed([](Cascade& c) { c.labels[1][0] = 0; }), says("label 0"));
  CHECK_THROWS_WITH(changed([](Cascade& c) { c.labels[1][0] = 4; }), says("label 4"));
}

TEST_CASE("a form from outside the library is verified by trying its inputs") {
  const Model trees = from(10);
  const Pipeline pipeline = planter::map(trees);
  const Model same(AtLeast(trees, 10));
  CHECK(same.as<AtLeast>().bound == 10);
  CHECK(verify(same, pipeline).status == Verdict::Status::exact);

  const auto verdict = verify(Model(AtLeast(trees, 13)), pipeline);
  REQUIRE(verdict.status == Verdict::Status::differs);
  CHECK(verdict.counterexample->count == 3);

  const Model real = from(10, "f32");
  CHECK(verify(Model(AtLeast(real, 10)), planter::map(real)).status == Verdict::Status::unproved);

  const Model joined = cascade(same, {{from(5), {"a", "b"}}, {from(20), {"c", "d"}}});
  const auto map_part = [&](const Model& part) {
    return part.is<AtLeast>() ? pipeline : planter::map(part);
  };
  CHECK(verify(joined, henna::map(joined, map_part)).equivalent());
}

TEST_CASE("a form from outside the library is compiled for every target, if its mapper is right") {
  const Model own(AtLeast(from(10), 10));
  const Model joined = cascade(own, {{from(5), {"a", "b"}}, {from(20), {"c", "d"}}});
  CompileOptions options;
  options.map.mapper = [](const Model&) { return planter::map(from(10)); };
  for (const Target& target : targets()) {
    options.target = target.name;
    CHECK(compile(own, options).verdict->status == Verdict::Status::exact);
    CHECK(compile(joined, options).verdict->equivalent());
  }
  CHECK_THROWS_AS(compile(Model(AtLeast(own, 11)), options), Unproved);
  CHECK_THROWS_WITH(compile(own, {.target = "p4-tna"}), says("the inside of a bound"));
  options.target = "p4-v1model";
  options.headroom.emplace();
  CHECK_THROWS_AS(compile(own, options), Error);
}

TEST_CASE("a form from outside the library is checked, and is neither mapped nor saved") {
  AtLeast form(from(10), 10);
  std::ostringstream out;
  CHECK_THROWS_WITH(save_model(out, Model(form)), says("does not know the inside of a bound"));
  CHECK_THROWS_WITH(planter::map(Model(form)), says("does not know the inside of a bound"));
  form.above = 2;
  CHECK_THROWS_WITH(label_of(Model(form), 10), says("a bound predicts 2, but has 2 classes"));
  form.bound = -1;
  CHECK_THROWS_WITH(Model(form), says("the bound is negative"));
  form.classes.clear();
  CHECK_THROWS_WITH(Model(form), says("must be a classifier"));
}

}  // namespace builder_test
