#include <unistd.h>

#include <filesystem>

#include <innet/driver/train.hpp>
#include <innet/io/model.hpp>
#include <innet/models/dataset.hpp>
#include <innet/pipeline/graph.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace driver_test {

using namespace innet;

Model traffic_model() {
  return load_model(support::source_path("examples/traffic/model.json"),
                    load_schema(support::source_path("examples/traffic/schema.json")));
}

/// Its last column has XGBoost's own labels.
Input traffic_rows() { return Input(support::source_path("examples/traffic/rows.csv")); }

std::string names_in(const Product& product) {
  std::string names;
  for (const auto& file : product.files) names += file.first + ' ';
  return names;
}

TEST_CASE("compile gives the files, the verdict and the report of a model in memory") {
  CompileOptions options{.target = "p4-tna"};
  options.score = [](const Mapped& mapped) { return score(mapped, traffic_rows(), "xgboost"); };
  const Compiled compiled = compile(traffic_model(), options);
  CHECK(names_in(compiled) == "entries.py main.p4 model.p4 report.html report.json ");
  CHECK(compiled.verdict.value().equivalent());
  CHECK(compiled.report.fit.value().profile == "tofino1");
  CHECK(compiled.report.confusion.value().metrics().accuracy == 1);
  const auto entries = "\"entries\": " + std::to_string(entry_count(compiled.pipeline)) + ",";
  CHECK(compiled.files.at("report.json").find(entries) == 4);
}

TEST_CASE("compile takes rules in memory, and counts each as a line") {
  RuleSet rules({{"port", 16}});
  rules.add({Condition::range(0, 1023)});
  rules.add({Condition::range(80, 80)});
  rules.add({Condition::any()});
  const Compiled compiled = compile(rules, {.target = "p4-v1model"});
  CHECK(compiled.summary.ends_with("1 shadowed by earlier ones, on line 2\nnot verified\n"));
  CHECK(interpret(compiled.pipeline, std::vector{80.0}).label == 0);
  CHECK(interpret(compiled.pipeline, std::vector{1024.0}).label == 2);
  CHECK_THROWS_WITH(compile(rules, {.target = "xdp"}),
                    "rules: the field \"port\" is not of the five-tuple, nor one of TCP's flags");
}

TEST_CASE("compile throws the verdict in place of files that are not proved") {
  const MapOptions labels{.decision = planter::Decision::labels};
  try {
    compile(traffic_model(), {.target = "cuda", .map = labels, .effort = 1});
    FAIL("it was proved with no effort");
  } catch (const Unproved& unproved) {
    CHECK(unproved.verdict.status == Verdict::Status::unproved);
  }
}

TEST_CASE("the driver refuses what the command's flags cannot say") {
  const Model model = traffic_model();
  const auto refusal = [&](const CompileOptions& options) -> std::string {
    try {
      compile(model, options);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  const MapOptions fitted{.profile = Profile::tofino1()};
  CHECK(refusal({.target = "p5"}).starts_with("\"p5\" is not a target; use p4-v1model, p4-tna"));
  CHECK(refusal({.target = "cuda", .map = {.sample = {1, 2}}}).starts_with("the sample has 2"));
  CHECK(refusal({.target = "p4-v1model", .map = fitted, .headroom = Headroom()})
            .starts_with("a program with headroom takes no profile"));
  CHECK(refusal({.target = "p4-v1model", .map = fitted, .nested_ifs = true})
            .starts_with("nested ifs have no tables"));
  CHECK_THROWS_AS(train_model("rows.csv", {.kind = "bush"}), Error);

  const Mapped mapped = map_for_host(model);
  std::vector<std::uint32_t> labels;
  std::vector<double> values;
  CHECK_THROWS_AS(Predictor(mapped).classify(std::vector{1.0, 2.0}, labels), Error);
  CHECK_THROWS_AS(Predictor(mapped).regress(std::vector<double>(5), values), Error);
}

TEST_CASE("compile obeys or refuses each option, and ignores none") {
  RuleSet rules({{"port", 16}});
  for (unsigned port = 0; port < 3; ++port) rules.add({Condition::range(port, port)});
  const auto of_rules = [&](const MapOptions& map) {
    return compile(rules, {.target = "p4-v1model", .map = map});
  };
  CHECK(entry_count(of_rules({.max_entries = 3}).pipeline) == 3);
  CHECK_THROWS_WITH(of_rules({.max_entries = 2}), says("past the limit of 2"));
  CHECK_THROWS_WITH(of_rules({.epsilon = 1}), says("for a model"));

  const auto refuses = [](const CompileOptions& options, const char* why) {
    CHECK_THROWS_WITH(compile(traffic_model(), options), says(why));
  };
  refuses({.target = "cuda", .effort = -1}, "effort");
  refuses({.target = "cuda", .map = {.max_combinations = -1}}, "max_combinations");
  refuses({.target = "cuda", .map = {.mapper = [](const Model&) { return Pipeline(); }}},
          "outside");
  refuses({.target = "p4-v1model", .map = {.mapping = Mapping::paths}, .nested_ifs = true}, "ifs");
}

/// Class 1 from 10 on.
struct Step10 : ModelBase {
  static constexpr std::string_view name = "a step";
  Prediction predict(std::span<const double> row) const { return {inputs(row)[0] < 10 ? 0U : 1U}; }
  void validate() const {}
};

TEST_CASE("an outside form answers with no mapper, and its mapper's tables are checked") {
  Step10 form;
  form.schema.features = {{"x", FeatureType("u4")}};
  form.classes = {"low", "high"};
  const Model model(form);
  const Mapped mapped = map_for_host(model);
  std::vector<std::uint32_t> labels;
  Predictor(mapped).classify(std::vector{9.0, 10.0}, labels);
  CHECK(labels == std::vector{0U, 1U});

  const auto nothing = [](const Model&) { return Pipeline(); };
  CHECK_THROWS_WITH(map_model(model, {.mapper = nothing}), says("the mapper's pipeline"));
  CHECK_THROWS_WITH(map_model(model, {.match = MatchKind::ternary, .mapper = nothing}),
                    says("no such options"));

  const auto always_low = [](const Model& own) {
    Graph graph(own.schema());
    graph.classes = own.classes();
    graph.outputs = {
        {graph.compute("label", 1, Alu::Op::less, Operand::field(0), Operand::constant(0))}};
    return lower(std::move(graph));
  };
  const Verdict verdict = verify(map_model(model, {.mapper = always_low}));
  CHECK(verdict.counterexample.value().count == 6);
  CHECK(verdict.reason.empty());
}

TEST_CASE("write_files neither empties a directory nor writes outside it") {
  const auto folder =
      std::filesystem::temp_directory_path() / ("innet-driver-" + std::to_string(getpid()));
  const auto directory = (folder / "out").string();
  write_files({{{"a.txt", "1"}}}, directory);
  CHECK_THROWS_AS(write_files({}, directory), Error);
  CHECK_THROWS_AS(write_files({{{"../b.txt", "2"}}}, directory), Error);
  CHECK(std::filesystem::exists(folder / "out/a.txt"));
  CHECK_FALSE(std::filesystem::exists(folder / "out/b.txt"));
  std::filesystem::remove_all(folder);
}

TEST_CASE("a model is trained, scored and compiled with no file") {
  Eigen::Matrix<double, 40, 1> rows;
  std::vector<std::string> labels;
  for (int r = 0; r < rows.size(); ++r) {
    rows[r] = r % 2 == 0 ? r : 100 + r;
    labels.emplace_back(r % 2 == 0 ? "low" : "high");
  }
  const Dataset data(Schema{{{"x", FeatureType("u8")}}}, rows, labels);
  const auto trained = train_model(data, {.kind = "tree", .target = "cuda", .hold_out = 0.25});
  CHECK(names_in(trained) == "main.cu model.json report.html report.json ");
  CHECK(trained.summary.ends_with("macro F1 1 on 10 held-out rows\n"));
  const Model stored = parse_model(trained.files.at("model.json"));
  CHECK(stored.classes()[stored.predict(std::vector{200.0}).label] == "high");
}

}  // namespace driver_test
