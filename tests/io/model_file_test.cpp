#include <filesystem>
#include <functional>
#include <random>
#include <sstream>

#include <innet/io/model.hpp>

#include "support/cascades.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

using namespace innet;
using namespace support;

// The innet-v2 files stand for those that users have stored: never change them.
namespace {

constexpr std::array stored_kinds{"trees",      "linear",  "bayes",  "kmeans",
                                  "neighbours", "network", "cascade"};

std::string stored_text(std::string_view kind) {
  return read_source(detail::concat("tests/io/files/innet-v2-", kind, ".json"));
}

Model stored_model(std::string_view kind) { return parse_model(stored_text(kind), {}); }

std::string saved_text(const Model& model) {
  std::ostringstream out;
  save_model(out, model);
  return out.str();
}

Model saved_and_loaded(const Model& model, const std::optional<Schema>& schema = {}) {
  return parse_model(saved_text(model), schema);
}

std::vector<Row> pairs_of_digits() {
  auto rows = all_rows(schema_of({"u4", "u4"}));
  std::erase_if(rows, [](const Row& row) { return row[0] > 9 || row[1] > 9; });
  return rows;
}

void check_survives_saving(const Model& model, const std::vector<Row>& rows) {
  const auto again = saved_and_loaded(model);
  REQUIRE(again.classes() == model.classes());
  REQUIRE(again.notes() == model.notes());
  REQUIRE(saved_text(again) == saved_text(model));
  for (const Row& row : rows) REQUIRE(agree(again.predict(row), model.predict(row)));
}

}  // namespace

TEST_CASE("a stored file of each kind loads and predicts") {
  const auto check = [](std::string_view kind, const std::function<int(double, double)>& label) {
    const auto model = stored_model(kind);
    for (const Row& row : pairs_of_digits()) {
      CAPTURE(kind, row);
      REQUIRE(static_cast<int>(model.predict(row).label) == label(row[0], row[1]));
    }
  };
  check("trees", [](double a, double /*b*/) { return a > 4; });  // A float loses the other leaf.
  check("bayes", [](double a, double b) { return std::hypot(a - 5, b - 5) > 2.243; });
  check("kmeans", [](double a, double b) { return std::max(a, b) <= 4 ? 0 : a >= b ? 1 : 2; });
  check("neighbours",
        [](double a, double b) { return 1 / (9 - a + b) + 1 / (9 + a - b) > 1 / (a + b); });
  check("network", [](double a, double b) { return (a > 4) != (b > 4); });
  check("cascade", [](double b, double a) { return b > 7 ? 0 : a > 4 ? 1 : 2; });
  REQUIRE(stored_model("linear").predict(Row{2, 5}).values == Row{11, 1.5});
  REQUIRE(stored_model("linear").predict(Row{8, 4}).values == Row{4, 0});
  REQUIRE(stored_model("kmeans").classes().at(2) == "\xe9");
}

TEST_CASE("a model from any file is saved, and loads as the same model") {
  for (const auto* kind : stored_kinds)
    check_survives_saving(stored_model(kind), pairs_of_digits());
  for (const std::string name : {"xgboost.json", "xgboost.ubj", "lightgbm.txt", "innet-v1.json"}) {
    check_survives_saving(load_model(source_path("tests/io/files/" + name)), pairs_of_digits());
  }
  REQUIRE_THAT(saved_text(stored_model("linear")), says(R"("scale":3.0)"));
}

TEST_CASE("random trees, in floats and in doubles, survive saving") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    auto shape = shape_for(seed);
    shape.types = {"f32", "u32", "i8"};
    check_survives_saving(random_model(seed, shape), hard_rows(random_ensemble(seed, shape), 100));
  }
}

TEST_CASE("cascades of several levels survive saving, and take another schema") {
  const auto model = random_cascade(1, 3);
  check_survives_saving(model, varied_rows(model.schema(), 50));
  const auto wider = saved_and_loaded(model, schema_of({"u8", "i8", "u2"}));
  REQUIRE(wider.schema().features[1].type.name() == "i8");
  for (const Row& row : varied_rows(model.schema(), 50))
    REQUIRE(wider.predict(row).label == model.predict(row).label);
}

TEST_CASE("infinite thresholds and pruned nodes survive saving") {
  const double most = std::numeric_limits<float>::max();
  for (const double threshold : {-HUGE_VAL, HUGE_VAL}) {
    auto form = stump({"f32"}, threshold);
    form.trees[0].nodes.emplace_back().values = {std::nan("")};
    check_survives_saving(Model(form), {{-HUGE_VAL}, {-most}, {most}, {HUGE_VAL}, {std::nan("")}});
  }
}

TEST_CASE("names are saved byte for byte") {
  auto form = stump({"u8", "u8", "u8"}, 1);
  const std::vector<std::string> names{"caf\xe9", "caf\xe8", "\"NaN\\\n caf\xc3\xa9"};
  for (std::size_t f = 0; f < names.size(); ++f) form.schema.features[f].name = names[f];
  form.classes = {"\xff", std::string(1, '\0')};
  const Model model(form, {"\xc3"});
  check_survives_saving(model, {{1, 0, 0}, {2, 0, 0}});
  const auto schema = saved_and_loaded(model).schema();
  for (std::size_t f = 0; f < names.size(); ++f) REQUIRE(schema.features[f].name == names[f]);
}

TEST_CASE("the stored schema is used unless one that fits is given") {
  const auto model = saved_and_loaded(stored_model("trees"));
  const auto& features = model.schema().features;
  REQUIRE(features[0].type.name() == "u8");
  REQUIRE(features[0].field == "ip.ttl");
  REQUIRE_THROWS_WITH(model.predict(Row{0, 10}), says("outside its range, -0.5 to 9"));
  REQUIRE(model.schema().named);
  REQUIRE_FALSE(saved_and_loaded(stored_model("kmeans")).schema().named);

  REQUIRE(saved_and_loaded(model, Schema{{{"a"}, {"b"}}}).predict(Row{300, 10}).label == 1);
  REQUIRE_THROWS_WITH(saved_and_loaded(model, Schema{{{"b"}, {"a"}}}), says("model's order"));
  REQUIRE_THROWS_WITH(saved_and_loaded(model, Schema{{{"a"}}}), says("the schema has 1"));
}

TEST_CASE("notes about a schema do not pile up, and go when it does") {
  auto model = load_model(source_path("tests/io/files/lightgbm.txt"));
  REQUIRE(model.notes().empty());
  std::string before = "b";
  for (const std::string name : {"c", "d", "e"}) {
    model = saved_and_loaded(model, Schema{{{"a"}, {.name = name, .stands_for = before}}});
    before = name;
    REQUIRE(model.notes().size() == 1);
    REQUIRE_THAT(model.notes()[0], says("rounded first"));
  }
  const FeatureType byte("u8");
  REQUIRE(saved_and_loaded(model, Schema{{{"a", byte}, {"e", byte}}}).notes().empty());
  REQUIRE(saved_and_loaded(Model(stump({"f32"}, 1)), schema_of({"f32"})).notes().empty());
  REQUIRE(saved_and_loaded(Model(stump({"u32"}, 1)), schema_of({"f32"})).notes().size() == 1);
}

TEST_CASE("a malformed file of any kind is refused with the place") {
  const std::vector<std::array<std::string, 4>> faults{
      {"linear", R"("linear")", R"("cubic")", R"(kind is "cubic", not one of trees, linear)"},
      {"linear", "[-1, 0.5]", "[-1]", "weights[1] has 1 elements, not 2"},
      {"linear", "[-1, 0.5]", "[-1, null]", "the weights hold NaN"},
      {"linear", "[-1, 0.5]", R"([-1, "2"])", "weights[1] must hold numbers"},
      {"linear", "[0, 2]", "[0]", "the weights are 2 by 2, not 1 by 2"},
      {"linear", R"("values")", R"("pairwise")", "0 classes do not match its 2 scores"},
      {"linear", R"("scale")", R"("trees")", R"(unknown member "trees")"},
      {"linear", R"(["above", 4])", R"(["above"])", "input_steps[1][0] has no element 1"},
      {"bayes", "[4, 4]", "[4, 0]", "a variance is 0"},
      {"bayes", "[-0.5, -1]", "[-0.5]", "the priors are 1 by 1, not 2 by 1"},
      {"kmeans", ", [0, 8]]", "]", "the centres are 2 by 2, not 3 by 2"},
      {"kmeans", "[233]", "[256]", "classes[2] must hold whole numbers within range"},
      {"kmeans", R"(, {"name": "f1", "type": "u4"})", "", "2 features, but the schema has 1"},
      {"neighbours", "[0, 1, 1]", "[0, 1]", "labels has 2 elements, not 3"},
      {"neighbours", "[0, 1, 1]", "[0, 1, 2]", "the label 2, but there are 2 classes"},
      {"neighbours", R"("k": 3)", R"("k": 4)", "k is 4, but there are 3 points"},
      {"network", "[[4], [4]]", "[[4]]", "thresholds has 1 elements, not 2"},
      {"network", "[[4], [4]]", "[[4], [4, 5]]", "layers[0].weights[0] has 2 elements, not 3"},
      {"network", "[1, 1]]", "[1, 2]]", "layer 1: a weight is neither 0 nor 1"},
      {"network", "[-1, 0]", "[-1]", "layer 1: the weights are 2 by 2, not 1 by 2"},
      {"cascade", R"(["corner"])", R"(["inside"])", R"(and again in group "high")"},
      {"cascade", R"(["corner",)", R"(["edge", "corner",)", R"(class "edge" is in no group)"},
      {"cascade", "[[0], [9]]", "[[0]]", "the centres are 1 by 1, not 2 by 1"},
      {"trees", R"("float")", R"("half")", R"(sums is "half")"},
      {"trees", "[2]]", "[1e39]]", "leaf 2 has the value inf"},
      {"trees", R"(, "max": 9)", "", R"(schema.features[1] lacks "max")"},
      {"trees", R"("max": 9)", R"("max": -1)", "its min is above its max"}};
  for (const auto& [kind, from, to, message] : faults) {
    REQUIRE_THROWS_WITH(parse_model(replaced(stored_text(kind), from, to), {}), says(message));
  }
}

TEST_CASE("a stored file with a digit changed is refused with an Error, or is some model") {
  for (const auto* kind : stored_kinds) {
    const auto whole = stored_text(kind);
    int refused = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      if (whole[at] < '0' || whole[at] > '9') continue;
      for (const auto* other : {"0", "7", "1e99", "[]"}) {
        try {
          const auto model = parse_model(std::string(whole).replace(at, 1, other), {});
          check_survives_saving(model, {{0, 0}});
        } catch (const Error&) {
          ++refused;
        }
      }
    }
    REQUIRE(refused > 10);
  }
}

TEST_CASE("a model is saved whole or not at all") {
  namespace fs = std::filesystem;
  const auto folder = fs::temp_directory_path() / detail::concat("innet-", std::random_device()());
  fs::create_directory(folder);
  const auto model = stored_model("kmeans");
  save_model(folder / "model", stored_model("bayes"));
  fs::permissions(folder / "model", fs::perms::owner_all);
  fs::create_symlink("model", folder / "link");
  std::ifstream reader(folder / "model");
  save_model(folder / "link", model);
  REQUIRE(load_model(folder / "model").classes() == model.classes());
  REQUIRE(fs::status(folder / "model").permissions() == fs::perms::owner_all);
  REQUIRE(nlohmann::json::parse(reader).at("kind") == "gaussian_bayes");

  REQUIRE_THROWS_WITH(save_model(folder, model), says("cannot be written: Is a directory"));
  REQUIRE_THROWS_WITH(save_model(folder / "no" / "model", model), says("no/model: cannot be"));
  REQUIRE_THROWS_WITH(save_model(folder / std::string(300, 'x'), model), says("too long"));
  REQUIRE(fs::remove_all(folder) == 3);

  std::ofstream closed;
  REQUIRE_THROWS_WITH(save_model(closed, model), says("cannot be written"));
}
