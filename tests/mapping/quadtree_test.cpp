#include <innet/mapping/planter.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/other_models.hpp"

using namespace innet;
using namespace support;

namespace {

double agreement_on(const Model& model, const Pipeline& pipeline, const std::vector<Row>& rows) {
  const auto same = std::count_if(rows.begin(), rows.end(), [&](const Row& row) {
    return interpret(pipeline, row).label == model.predict(row).label;
  });
  return static_cast<double>(same) / static_cast<double>(rows.size());
}

}  // namespace

TEST_CASE("the nearest neighbours are those of a linear scan") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Random random(seed);
    const detail::Matrix points = random_matrix(random, 200, 3, 0, 6).array().floor();  // Many tie.
    const auto metric = seed % 2 == 0 ? Metric::euclidean : Metric::manhattan;
    const Eigen::RowVector3d point = random_matrix(random, 1, 3, -1, 7).array().floor();
    std::vector<detail::KdTree::Found> expected;
    for (std::uint32_t p = 0; p < points.rows(); ++p) {
      const Eigen::RowVector3d offset = points.row(p) - point;
      expected.emplace_back(seed % 2 == 0 ? offset.squaredNorm() : offset.lpNorm<1>(), p);
    }
    std::sort(expected.begin(), expected.end());
    expected.resize(1 + 3 * seed);
    auto found = detail::KdTree(points).nearest(points, {point.begin(), point.end()},
                                                expected.size(), metric);
    std::sort(found.begin(), found.end());
    CHECK(found == expected);
  }
}

TEST_CASE("a quadtree is exact where the budget allows, and otherwise is counted") {
  const Types types{"u5", "i5"};
  for (const auto& model : {Model(random_kmeans(1, types)), Model(random_neighbours(2, types))}) {
    CHECK(verify(model, planter::encode_based(model, {.max_entries = 1024})).status ==
          Verdict::Status::exact);
    double before = 0;
    for (const std::size_t budget : {0U, 4U, 12U}) {
      const auto pipeline = planter::encode_based(model, {.max_entries = budget});
      CHECK(entry_count(pipeline) <= budget);
      const double agreement = agreement_on(model, pipeline, all_rows(model.schema()));
      CHECK(agreement > std::exchange(before, agreement) * 1.02);
      CHECK(verify(model, pipeline).counterexample.value().count ==
            std::lround(1024 * (1 - agreement)));
    }
  }
}

TEST_CASE("a quadtree is finest where the sample lies") {
  auto form = random_kmeans(3, {"u16", "f32"});
  form.input_steps = {};
  form.centres << 1000, 0, 1020, 30, 1040, -10, 60000, 0;
  const Model model(form);
  Random random(1);
  std::vector<double> sample;
  std::vector<Row> unseen;
  while (unseen.size() < 500) {
    const auto draw = [&] { return Row{980.0 + random.below(80), random.between(-40, 60)}; };
    for (const double value : draw()) sample.push_back(value);
    unseen.push_back(draw());
  }
  const auto guided = planter::encode_based(model, {.max_entries = 100, .sample = sample});
  CHECK(agreement_on(model, guided, unseen) > 0.95);
  CHECK(agreement_on(model, planter::encode_based(model, {.max_entries = 100}), unseen) <
        agreement_on(model, guided, unseen));

  const auto verdict = verify(model, guided, {.sample = sample});
  std::vector<Row> seen;
  for (std::size_t i = 0; i < sample.size(); i += 2) seen.push_back({sample[i], sample[i + 1]});
  CHECK(verdict.sample.value().tried == 500);
  CHECK(std::cmp_equal(verdict.sample->different,
                       std::lround(500 * (1 - agreement_on(model, guided, seen)))));
  CHECK(verdict.drawn.value().tried == 10'000);

  CHECK_THROWS_WITH(interpret(guided, Row{1, std::nan("")}), says("missing"));
  sample[3] = std::nan("");
  CHECK_THROWS_WITH(planter::encode_based(model, {.sample = sample}), says("row 1 of the sample"));
  sample.pop_back();
  CHECK_THROWS_WITH(planter::encode_based(model, {.sample = sample}), says("not whole rows"));
  CHECK_THROWS_WITH(planter::encode_based(model, {.epsilon = 1}),
                    says("a quadtree has no epsilon"));
}
