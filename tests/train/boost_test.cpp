#include <innet/train/boost.hpp>
#include <innet/train/boost/bins.hpp>
#include <innet/train/flows.hpp>
#include <innet/train/flows/fields.hpp>

#include "support/catch.hpp"

using namespace innet;

namespace {
namespace boosting {

namespace training = detail::training;

/// Six captures, whose class shows in whether `flow.len.1` is above 300. The other fields are
/// noise.
FlowDataset openings(std::uint64_t seed) {
  training::Random random(seed);
  detail::Matrix rows(240, 3);
  std::vector<std::string> labels;
  std::vector<RowOrigin> origins;
  for (std::uint32_t r = 0; r < 240; ++r) {
    const std::uint32_t capture = r / 40;
    rows.row(r) << double(random.below(60'000)), double(random.below(1'500)),
        double(capture % 2 * 300 + 100 + random.below(3));
    labels.emplace_back(capture % 2 == 0 ? "short" : "long");
    origins.push_back({capture, r, r});
  }
  return {{detail::schema_from_names({"flow.bytes", "ip.len", "flow.len.1"}), rows, labels},
          origins};
}

TEST_CASE("a common value has a bin of its own, and the bins keep the values' order") {
  detail::Matrix rows(6'000, 1);
  for (Eigen::Index r = 0; r < rows.rows(); ++r) rows(r, 0) = double(r % 2 == 0 ? 443 : r / 2);
  const Dataset data(detail::schema_from_names({"l4.dstport"}), rows);
  const auto [edges, bins] = training::bin_columns(data, std::vector<float>(6'000, 1)).at(0);
  CHECK((edges.size() > 400 && edges.size() < 512));
  CHECK(std::count(edges.begin(), edges.end(), 442.5) +
            std::count(edges.begin(), edges.end(), 443.5) ==
        2);
  for (std::size_t r = 0; r < data.size(); ++r)
    REQUIRE(std::lower_bound(edges.begin(), edges.end(), data.row(r)[0]) - edges.begin() ==
            bins[r]);
}

TEST_CASE("a smaller boosted model is the first trees of a larger one") {
  const Dataset data = openings(1).rows;
  const Model small = train::boosting(data, {.trees = 2}, {.seed = 5});
  auto cut = train::boosting(data, {.trees = 4}, {.seed = 5}).as<TreeEnsemble<double>>();
  cut.trees.resize(2);
  for (std::size_t r = 0; r < data.size(); ++r)
    REQUIRE(cut.sums(data.row(r)) == small.as<TreeEnsemble<double>>().sums(data.row(r)));
}

TEST_CASE("a narrowed field saturates above every threshold, and is no wider than that takes") {
  const Feature wide = detail::schema_from_names({"flow.len.1"}).features[0];
  for (int halves = 0; halves < 1'100; ++halves) {
    const double threshold = halves / 2.0;
    const double highest = training::narrowed_above(wide, threshold).type.highest();
    REQUIRE((highest > threshold && (highest - 1) / 2 <= threshold));
  }
  const Feature header = detail::schema_from_names({"ip.len"}).features[0];
  CHECK(training::narrowed_above(header, 3).type == header.type);
}

TEST_CASE("the search for flows keeps the one field that tells, in the smallest model") {
  const auto found = train::best_for_flows(openings(2), {.max_trees = 4});
  CHECK(found.validation.whole == 1);
  REQUIRE(found.model.schema().features.size() == 1);
  CHECK(found.model.schema().features[0].name == "flow.len.1");
  const auto& form = found.model.as<TreeEnsemble<double>>();
  CHECK(form.trees.size() == 1);
  CHECK(form.probabilities(std::vector{100.0}).at(1) > 0.9);  // One tree alone would say 0.65.
}

TEST_CASE("rows of flows need an origin and a weight each") {
  FlowDataset data = openings(3);
  data.origins[7].weight = 0;
  CHECK_THROWS_AS(train::best_for_flows(data), Error);
  data.origins.resize(7);
  CHECK_THROWS_AS(train::best_for_flows(data), Error);
}

}  // namespace boosting
}  // namespace
