#include <bitset>

#include <innet/core/covers.hpp>
#include <innet/schema/schema.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"

// In a unity build, a global `using` would make detail::cuda ambiguous with CCCL's ::cuda.
namespace core_test {

using namespace innet;
using namespace innet::detail;

namespace {

IntervalSet set_of(std::bitset<16> bits) {
  IntervalSet set;
  for (unsigned key = 0; key < 16; ++key) {
    if (bits[key]) set.append(key, key + 1);
  }
  return set;
}

std::uint32_t value_at(const Cover& cover, std::uint64_t key) {
  for (const auto& range : cover.ranges) {
    if (range.first <= key && key <= range.last) return range.value;
  }
  return cover.otherwise;
}

/// The fewest prefixes for `values` under an inherited value, by trying every choice.
std::size_t fewest_prefixes(std::span<const std::uint32_t> values, std::uint32_t inherited) {
  if (values.size() == 1) return values[0] == inherited ? 0 : 1;
  auto fewest = values.size();
  for (std::uint32_t own = 0; own < 3; ++own) {
    const auto half = values.size() / 2;
    fewest =
        std::min(fewest, (own == inherited ? 0 : 1) + fewest_prefixes(values.first(half), own) +
                             fewest_prefixes(values.last(half), own));
  }
  return fewest;
}

}  // namespace

TEST_CASE("interval sets behave as sets") {
  support::Random random(1);
  for (int round = 0; round < 500; ++round) {
    const std::bitset<16> a(random.below(1U << 16U) & (round % 2 == 0 ? 0x0330U : 0xffffU));
    const std::bitset<16> b(random.below(1U << 16U));
    REQUIRE((set_of(a) & set_of(b)).edges() == set_of(a & b).edges());
    REQUIRE((set_of(a) | set_of(b)).edges() == set_of(a | b).edges());
    REQUIRE((set_of(a) - set_of(b)).edges() == set_of(a & ~b).edges());
    REQUIRE(set_of(a).intersects(set_of(b)) == (a & b).any());
  }
}

TEST_CASE("covers give every key its value, and prefix covers are the smallest") {
  support::Random random(2);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::uint32_t> values;
    std::vector<Run> runs;
    for (std::uint64_t key = 0; key < 32; ++key) {
      values.push_back(key > 0 && random.below(2) == 0 ? values.back() : random.below(3));
      if (key == 0 || values[key] != runs.back().value) runs.push_back({key, values[key]});
    }
    const auto prefixes = prefix_cover(runs, 5);
    const auto ranges = range_cover(runs, 5);
    for (std::uint64_t key = 0; key < 32; ++key) {
      REQUIRE(value_at(prefixes, key) == values[key]);
      REQUIRE(value_at(ranges, key) == values[key]);
    }
    REQUIRE(prefixes.ranges.size() ==
            std::min({fewest_prefixes(values, 0), fewest_prefixes(values, 1),
                      fewest_prefixes(values, 2)}));
    REQUIRE(ranges.ranges.size() < runs.size());
  }
}

TEST_CASE("a cover of the nearest edges finds every key's run, with one comparison") {
  support::Random random(3);
  for (int round = 0; round < 200; ++round) {
    std::vector<Run> runs{{0, 0}};
    for (std::uint64_t key = 1; key < 256; ++key) {
      if (random.below(round % 2 == 0 ? 3 : 40) == 0) runs.push_back({key, to_index(runs.size())});
    }
    const auto cover = nearest_edge_cover(runs, 8);
    for (std::uint64_t key = 0; key < 256; ++key) {
      const auto near = value_at(cover, key);
      REQUIRE((key < runs.at(near).first ? near - 1 : near) == run_at(runs, key).value);
    }
    REQUIRE(cover.ranges.size() <= prefix_cover(runs, 8).ranges.size());
  }
}

TEST_CASE("a value that comes back reuses its range") {
  REQUIRE(range_cover({{0, 0}, {2, 1}, {4, 2}, {6, 1}, {8, 0}}, 4).ranges.size() == 2);
}

TEST_CASE("keys sort as values do") {
  const FeatureType f32("f32");
  const std::vector<double> ascending{-HUGE_VAL, -0x1p127, -1, -0x1p-149, -0.0,
                                      0.0,       0x1p-149, 1,  HUGE_VAL};
  for (std::size_t i = 1; i < ascending.size(); ++i) {
    REQUIRE(f32.key(ascending[i - 1]).value() < f32.key(ascending[i]).value());
    REQUIRE(f32.value(f32.key(ascending[i]).value()) == ascending[i]);
  }
  REQUIRE(std::isnan(f32.value(f32.key(NAN).value())));
  REQUIRE(FeatureType("i8").key(-128) == 0U);
  REQUIRE(FeatureType("i32").key(2147483647) == 0xffff'ffffU);
  REQUIRE(FeatureType("u32").key(4294967295) == 0xffff'ffffU);
}

TEST_CASE("a value outside its type has no key") {
  for (const double value : std::vector<double>{-1, 256, 0.5, NAN, INFINITY, 1e300}) {
    REQUIRE_FALSE(FeatureType("u8").key(value));
  }
  REQUIRE_FALSE(FeatureType("i8").key(128));
  REQUIRE_FALSE(FeatureType("f32").key(1e39));
  for (const auto* name : {"", "u0", "u33", "i1", "f16", "u64", "int", "u8x", "u-8"}) {
    REQUIRE_THROWS_WITH(FeatureType(name), says("is not supported"));
  }
}

TEST_CASE("quoted text stays on one line and within its quotation marks") {
  REQUIRE(quote("a\"b\\\nc") == R"("a\x22b\x5c\x0ac")");
  const std::string right_to_left{'\xe2', '\x80', '\xae'};
  const std::string isolate{'\xe2', '\x81', '\xa6'};
  REQUIRE(quote(right_to_left + isolate + "é…") == R"("\xe2\x80\xae\xe2\x81\xa6é…")");
  REQUIRE(quote(std::string(1000, 'x')).size() < 100);
}

}  // namespace core_test
