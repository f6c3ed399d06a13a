#include <filesystem>
#include <sstream>

#include <innet/io/model.hpp>

#include "fuzz/model_checks.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

using namespace innet;
using namespace support;

// Each file is a real library's model of `a > 4 and b in {1, 5, 6, 8}`, for a and b from 0 to 9.
// innet-v1.json stands for the files that users have stored: never write it again.
namespace {

constexpr std::array files{"xgboost.json",  "xgboost.ubj",   "lightgbm.txt",
                           "innet-v1.json", "catboost.json", "lightgbm.onnx"};

std::string file(const std::string& name) { return read_source("tests/io/files/" + name); }

void check_answers(const Model& model) {
  for (int a = 0; a < 10; ++a) {
    for (int b = 0; b < 10; ++b) {
      const bool expected = a > 4 && (b == 1 || b == 5 || b == 6 || b == 8);
      REQUIRE(model.predict(Row{1.0 * a, 1.0 * b}).label == (expected ? 1 : 0));
    }
  }
}

struct Fault {
  std::string from;
  std::string to;
  std::string message;
};

void check_refused(const std::string& name, const std::vector<Fault>& faults) {
  for (const auto& [from, to, message] : faults) {
    REQUIRE_THROWS_WITH(parse_model(replaced(file(name), from, to), {}), says(message));
  }
}

}  // namespace

TEST_CASE("every format loads and predicts") {
  for (const std::string name : files)
    check_answers(load_model(source_path("tests/io/files/" + name)));
}

TEST_CASE("the forms of older and other writers load the same") {
  check_answers(parse_model(replaced(file("xgboost.json"), "[1E-45,", "[NaN,"), {}));
  check_answers(parse_model(replaced(file("xgboost.json"), "[1E-45,", "[-Infinity,"), {}));
  check_answers(parse_model(replaced(file("xgboost.json"), "[2.075E-1]", "2.075E-1"), {}));
  check_answers(parse_model(detail::join(detail::split(file("lightgbm.txt"), '\n'), "\r\n"), {}));
}

TEST_CASE("a file cut at any byte is refused, or else lost only what does not matter") {
  for (const std::string name : files) {
    const auto whole = file(name);
    std::size_t refused = 0;
    for (std::size_t size = 0; size < whole.size(); ++size) {
      try {
        check_answers(parse_model(whole.substr(0, size), {}));
      } catch (const Error& error) {
        ++refused;
        if (size > 4) REQUIRE_THAT(error.what(), says("truncated"));
      }
    }
    REQUIRE(refused > whole.size() * 9 / 10);
  }
}

TEST_CASE("a file with a byte changed is refused with an Error, or loads as some model") {
  Random random(1);
  for (const std::string name : files) {
    int refused = 0;
    for (int round = 0; round < 500; ++round) {
      auto bytes = file(name);
      bytes[random.below(std::min<std::size_t>(bytes.size(), 1800))] =
          "0129-.\xff"[random.below(7)];
      try {
        const auto model = parse_model(bytes, {});
        REQUIRE(model.predict(Row(model.schema().features.size(), 5)).label < 2);
      } catch (const Error&) {
        ++refused;
      }
    }
    REQUIRE(refused > 100);
  }
}

TEST_CASE("a malformed or unsupported XGBoost model is refused by name") {
  check_refused(
      "xgboost.json",
      {{"\"left_children\":[1,3,", "\"left_children\":[1,0,",
        "tree 0: node 0 is reached twice: there is a cycle"},
       {"\"left_children\":[1,3,", "\"left_children\":[1,99,", "refers to node 99"},
       {"\"left_children\":[1,3,", "\"left_children\":[1,",
        "trees[0].left_children has 4 elements, not 5"},
       {"\"split_indices\":[1,0", "\"split_indices\":[1,7", "tests feature 7"},
       {"1E-45,5E0", "1E-45,NaN", "threshold that is not a number"},
       {R"("num_trees":"2")", R"("num_trees":"3")", "num_trees is 3, but the file holds 2"},
       {R"("num_nodes":"5")", R"("num_nodes":"999999999")", "past the limit of 131071 nodes"},
       {R"("num_feature":"2","num_target")", R"("num_feature":"99999","num_target")",
        "limit of 16384 features"},
       {R"("num_target":"1")", R"("num_target":"2")", "multi-label"},
       {"\"tree_info\":[0,0]", "\"tree_info\":[0,1]", "do not match the model's 1 scores"},
       {"binary:logistic", "my:loss", "objective \"my:loss\" is not supported"},
       {"\"gbtree\"", "\"gblinear\"", "booster \"gblinear\" is not supported"},
       {"[2.075E-1]", "[2E0]", "base score"},
       {"\"attributes\":{}", R"("attributes":{"best_iteration":"2"})", "best_iteration is 2"},
       {"\"attributes\":{}", R"("attributes":{"scikit_learn":"{\"missing\": []}"})",
        "missing must hold"},
       {"\"attributes\":{}", R"("attributes":{},"attributes":{})", "given twice"}});
}

TEST_CASE("a malformed or unsupported LightGBM model is refused by name") {
  check_refused("lightgbm.txt",
                {{"left_child=1 -1", "left_child=1 0", "cycle"},
                 {"left_child=1 -1", "left_child=2 -1", "tree 0: there is no split 2"},
                 {"left_child=1 -1", "left_child=1 -9", "refers to node 10"},
                 {"num_leaves=3", "num_leaves=4", "split_feature has 2 values, not 3"},
                 {"threshold=0 4.5", "threshold=1 4.5", "no set of categories 1"},
                 {"threshold=0 4.5", "threshold=0 4,5", "not a number"},
                 {"is_linear=0", "is_linear=1", "linear leaves"},
                 {"tree_sizes=", "tree_sizes=1 ", "lists 3 trees"},
                 {"version=v4", "version=v5", "version \"v5\""},
                 {"objective=binary", "objective=new", "objective \"new\""},
                 {"feature_names=a b", "feature_names=a", "2 features, but 1 feature names"},
                 {"pandas_categorical:null", "pandas_categorical:[[3,4],[5]]", "which features"}});
}

TEST_CASE("a malformed or unsupported CatBoost model is refused by name") {
  const auto levels = detail::join(std::vector<std::string>(40, "{}"), ",");
  check_refused(
      "catboost.json",
      {{"Logloss", "Newloss", "the loss \"Newloss\" is not supported"},
       {R"("features_info":{)", R"("features_info":{"text_features":[{}],)", "text_features"},
       {R"("features_info":{)", R"("features_info":{"embedding_features":[{}],)",
        "embedding_features"},
       {R"("flat_feature_index":1)", R"("flat_feature_index":0)", "and so is another"},
       {R"("flat_feature_index":1)", R"("flat_feature_index":2)", "lacks feature 1"},
       {R"("flat_feature_index":1)", R"("flat_feature_index":99999)", "limit of 16384"},
       {R"("borders":[)", R"("borders":[99,)", "is out of order"},
       {R"("borders":[)", R"("borders":[-99,)", "is not the test"},
       {R"("split_index":)", R"("split_index":99,"was":)", "is not the test"},
       {R"("splits":[)", R"("splits":[)" + levels + ",", "nodes in one tree"},
       {R"("leaf_values":[)", R"("leaf_values":[0,)", "elements, not"},
       {R"("model_info":{)", R"("model_info":{"binclass_probability_threshold":"2",)",
        "not a probability"}});
}

TEST_CASE("the fuzzers' models predict the same once they are saved and loaded") {
  for (const std::string folder : {"catboost", "onnx"}) {
    for (const auto& seed :
         std::filesystem::directory_iterator(source_path("tests/fuzz/seeds/" + folder))) {
      INFO(seed.path());
      const auto model = load_model(seed.path());
      std::ostringstream saved;
      save_model(saved, model);
      const auto again = parse_model(saved.str());
      REQUIRE(again.schema().features.size() == model.schema().features.size());
      REQUIRE(again.classes() == model.classes());
      REQUIRE(again.notes() == model.notes());
      REQUIRE(again.has_probabilities() == model.has_probabilities());
      REQUIRE(fuzz::answers(again) == fuzz::answers(model));
    }
  }
}

TEST_CASE("a malformed or newer innet model is refused by name") {
  check_refused("innet-v1.json", {{"\"version\":1", "\"version\":4", "has version 4"},
                                  {"\"notes\"", "\"weights\"", "unknown member \"weights\""},
                                  {"\"divide\",2", "\"divide\",-2", "scaler has the factor"},
                                  {"\"argmax\"", "\"above\"", "2 classes do not match"},
                                  {"[1.0,0.0]", "[1.0]", "do not match"},
                                  {"[1.0,0.0]", "[1.0,null]", "has the value nan"}});
}

TEST_CASE("what is not a model is refused with a way forward") {
  REQUIRE_THROWS_WITH(parse_model("\x80\x04\x95", {}), says("export_sklearn.py"));
  REQUIRE_THROWS_WITH(parse_model(R"({"tree_info":[]})", {}), says("save_model"));
  REQUIRE_THROWS_WITH(parse_model("{\"a\":" + std::string(100'000, '['), {}), says("nesting"));
  REQUIRE_THROWS_WITH(parse_model("{i\1a" + std::string(100'000, '['), {}), says("nesting"));
  const auto unmarked = std::string(160, '\0') + '\6' + std::string(7, '\0') + "gbtree";
  for (const auto& bytes : {unmarked, std::string("binf")}) {
    REQUIRE_THROWS_WITH(parse_model(bytes, {}), says("XGBoost's old binary format"));
  }
  REQUIRE_THROWS_WITH(load_model("/no/such/model"), says("/no/such/model: cannot be read"));
}

TEST_CASE("a schema must fit the model") {
  const auto load = [](const Schema& schema) { return parse_model(file("xgboost.json"), schema); };
  REQUIRE(load({{{"A"}, {"b"}}}).notes().empty());
  REQUIRE_THROWS_WITH(load({{{"a"}, {"c"}}}), says(R"(add "stands_for": "b")"));
  REQUIRE(load({{{"a"}, {.name = "c", .stands_for = "b"}}}).schema().features[1].name == "c");
  REQUIRE_THROWS_WITH(load({{{"a"}, {.name = "b", .stands_for = "c"}}}), says(R"(is "c")"));
  REQUIRE_THROWS_WITH(load({{{"a"}}}), says("the model has 2 features, but the schema has 1"));
  REQUIRE_THROWS_WITH(load({{{"b"}, {"a"}}}), says("in the model's order"));
  REQUIRE_THROWS_WITH(load({{{"a"}, {"b", FeatureType("u8"), "ip.tll"}}}),
                      says("not a known packet field"));
}

TEST_CASE("with no schema, a feature named like a packet field gets its type") {
  const auto model = parse_model(replaced(file("xgboost.json"), "[\"a\",", "[\"ip.ttl\","), {});
  const auto& features = model.schema().features;
  REQUIRE(features[0].type.name() == "u8");
  REQUIRE(features[0].field == "ip.ttl");
  REQUIRE(features[1].type.name() == "f32");
}
