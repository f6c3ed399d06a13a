#include <atomic>
#include <future>
#include <thread>

#include <innet/engine/live.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"

namespace {
namespace live_engine_tests {

using namespace innet;
using Labels = std::vector<std::uint32_t>;

TEST_CASE("each call sees one whole pipeline while another thread replaces it") {
  std::vector<Pipeline> pipelines;
  std::vector<Labels> expected(3);
  std::vector<float> values;
  const auto rows = support::all_rows(support::schema_of(support::Shape().types));
  for (const auto& row : rows) {
    for (const double value : row) values.push_back(static_cast<float>(value));
  }
  for (unsigned m = 0; m < expected.size(); ++m) {
    const Model model = support::random_model(m, {.trees = 1 + 3 * m, .scores = 3 + m});
    pipelines.push_back(planter::encode_based(model));
    for (const auto& row : rows) expected[m].push_back(interpret(pipelines[m], row).label);
  }

  LiveEngine engine(pipelines[0]);
  std::atomic<std::size_t> calls = 0;
  std::atomic<bool> done = false;
  const auto read = [&] {
    std::array<std::size_t, 4> seen{};  // The last counts mixes.
    for (Labels labels(rows.size()); !done; ++calls) {
      engine.classify(values, labels);
      ++seen.at(static_cast<std::size_t>(std::find(expected.begin(), expected.end(), labels) -
                                         expected.begin()));
    }
    return seen;
  };
  std::array readers{std::async(std::launch::async, read), std::async(std::launch::async, read)};
  for (std::size_t turn = 1; turn <= 30; ++turn) {
    engine.replace(pipelines[turn % 3]);
    CHECK(engine.classify(rows[turn * 60]) == expected[turn % 3][turn * 60]);
    // One of three calls must have begun since.
    for (const auto before = calls.load(); calls < before + 3;) std::this_thread::yield();
  }
  done = true;
  const auto first = readers[0].get();
  const auto second = readers[1].get();
  for (std::size_t m = 0; m < 3; ++m) CHECK(first.at(m) + second.at(m) >= 10);
  CHECK(first[3] + second[3] == 0);
}

TEST_CASE("a snapshot outlives a replacement, and a refused one changes nothing") {
  const auto stump = [](const char* type, double threshold) {
    return planter::encode_based(Model(support::stump({type}, threshold)));
  };
  const std::array row{5.0};
  LiveEngine engine(stump("u8", 3));
  const Engine before = engine.snapshot();
  engine.replace(stump("u8", 9));
  CHECK(before.classify(row) == 1);

  Pipeline malformed = stump("u8", 3);
  malformed.outputs.clear();
  CHECK_THROWS_WITH(engine.replace(malformed), says("malformed"));
  CHECK_THROWS_WITH(engine.replace(stump("u9", 3)), says("other features"));
  CHECK(engine.classify(row) == 0);
}

TEST_CASE("a regressor is replaced only by one with as many outputs") {
  const auto regressor = [](unsigned seed, unsigned scores) {
    return planter::encode_based(
        support::random_model(seed, {.rule = support::TreeRule::values, .scores = scores}));
  };
  LiveEngine engine(regressor(1, 2));
  engine.replace(regressor(2, 2));
  CHECK_THROWS_WITH(engine.replace(regressor(3, 3)), says("outputs"));
  const std::array row{1.0, -1.0, 0.0, 4.0};
  std::vector<double> values(2);
  engine.regress(row, values);
  CHECK(values == interpret(regressor(2, 2), row).values);
}

}  // namespace live_engine_tests
}  // namespace
