#include <innet/control/diff.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"
#include "support/pipelines.hpp"

namespace {
namespace diff_tests {

using namespace innet;
using control::SwitchTables;
using Counts = std::array<std::size_t, 3>;  // Of inserts, changes and removals.

/// One table on a u16, whose entries are {low, high, value}.
Pipeline ranges(const std::vector<std::array<std::uint64_t, 3>>& entries,
                MatchKind kind = MatchKind::range, std::size_t capacity = 100) {
  auto pipeline = detail::start_pipeline(support::schema_of({"u16"}));
  Table table{"t", {{0, kind}}, {detail::add_field(pipeline, "y", 8)}, {{0}}, {}, 0, capacity};
  for (const auto& [low, high, value] : entries) {
    table.entries.push_back({{{0, 0xffff, low, high}}, detail::to_index(table.actions.size())});
    table.actions.push_back({value});
  }
  pipeline.outputs = {{1}};
  pipeline.ingress.emplace_back(std::move(table));
  return pipeline;
}

/// Makes the writes, and checks that they leave the answers of `next` and nothing more to do.
Counts change_to(SwitchTables& held, const Pipeline& next) {
  Counts counts{};
  for (const auto& write : control::diff(held, next)) {
    control::send(write, held);
    ++counts.at(static_cast<std::size_t>(write.kind));
  }
  const Pipeline now = held.pipeline();
  const auto rows = support::probing_rows(next, 60, 1);
  CHECK(std::all_of(rows.begin(), rows.end(), [&](const auto& row) {
    return interpret(now, row).values == interpret(next, row).values;
  }));
  CHECK(control::diff(held, next).empty());
  return counts;
}

TEST_CASE("a diff has one write for each entry that differs") {
  SwitchTables held(ranges({{5, 6, 1}, {0, 9, 2}, {0, 99, 3}}));
  CHECK(change_to(held, ranges({{5, 6, 1}, {0, 9, 2}, {0, 99, 3}})) == Counts{0, 0, 0});
  CHECK(change_to(held, ranges({{5, 5, 4}, {5, 6, 1}, {0, 9, 2}, {0, 99, 3}})) == Counts{1, 0, 0});
  CHECK(change_to(held, ranges({{5, 5, 4}, {0, 9, 7}, {0, 99, 3}})) == Counts{0, 1, 1});
  // A priority is part of an entry's identity, so the one entry that moves is written again.
  CHECK(change_to(held, ranges({{0, 99, 3}, {5, 5, 4}, {0, 9, 7}})) == Counts{1, 0, 1});

  auto other_default = held.pipeline();
  std::get<Table>(other_default.ingress[0]).actions[0] = {9};
  CHECK(change_to(held, other_default) == Counts{0, 1, 0});
}

TEST_CASE("entries that do not overlap change places at no cost") {
  for (const auto kind : {MatchKind::range, MatchKind::ternary, MatchKind::exact}) {
    SwitchTables held(ranges({{1, 1, 1}, {2, 2, 2}, {3, 3, 3}, {4, 4, 4}}, kind));
    CHECK(change_to(held, ranges({{4, 4, 4}, {3, 3, 3}, {2, 2, 2}, {1, 1, 1}}, kind)) == Counts{});
  }
}

TEST_CASE("a full table is emptied before it is filled, and one too small is refused") {
  SwitchTables held(ranges({{1, 1, 1}, {2, 2, 2}}, MatchKind::exact, 0));
  CHECK(change_to(held, ranges({{3, 3, 1}, {4, 4, 2}}, MatchKind::exact)) == Counts{2, 0, 2});
  CHECK_THROWS_WITH(
      control::diff(held, ranges({{1, 1, 1}, {2, 2, 2}, {3, 3, 3}}, MatchKind::exact)),
      says("table t needs 3 entries, and has room for 2"));
}

TEST_CASE("inserts at one place go on once the priorities there are used up") {
  std::vector<std::array<std::uint64_t, 3>> entries{{0, 0, 1}, {0, 1000, 2}};
  SwitchTables held(ranges(entries));
  std::size_t removals = 0;
  for (std::uint64_t high = 1; high < 70; ++high) {
    entries.insert(entries.end() - 1, {0, high, high});
    removals += change_to(held, ranges(entries))[2];
    if (high == 25) CHECK(removals == 0);
  }
  CHECK(removals > 0);
}

TEST_CASE("random tables get their new entries, in the least writes if their order is kept") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const SwitchTables all(support::PipelineMaker(seed).run());
    std::array<Pipeline, 2> parts{all.pipeline(), all.pipeline()};
    support::Random random(seed);
    Counts expected{};
    for (const auto section : {&Pipeline::ingress, &Pipeline::egress}) {
      for (std::size_t s = 0; s < (parts[0].*section).size(); ++s) {
        auto* const before = std::get_if<Table>(&(parts[0].*section)[s]);
        if (before == nullptr) continue;
        auto& after = std::get<Table>((parts[1].*section)[s]);
        after.entries.clear();
        for (const Entry& entry : std::exchange(before->entries, {})) {
          const auto fate = random.below(6);
          if (fate != 0) before->entries.push_back(entry);
          if (fate != 2) after.entries.push_back(entry);
          if (fate == 1 && after.outputs.empty()) continue;
          if (fate == 1) after.actions[entry.action][0] ^= 1U;
          if (fate < 3) ++expected.at(fate);
        }
      }
    }
    SwitchTables held(parts[0]);
    CHECK(change_to(held, parts[1]) == expected);

    detail::for_each_table(parts[0], [&](Table& table) {
      for (Entry& entry : table.entries)
        std::swap(entry, table.entries[random.below(table.entries.size())]);
    });
    change_to(held, parts[0]);
  }
}

TEST_CASE("a diff refuses tables of another program") {
  const SwitchTables held(planter::encode_based(support::random_model(1, {})));
  CHECK_THROWS_WITH(control::diff(held, planter::encode_based(support::random_model(2, {}))),
                    says("need another program"));
  CHECK_THROWS_WITH(control::diff(SwitchTables(ranges({})), ranges({}, MatchKind::ternary)),
                    says("the steps"));
}

TEST_CASE("the record of a switch refuses what a switch would") {
  SwitchTables held(ranges({{1, 1, 1}}, MatchKind::exact, 2));
  const auto there = held.entries("t").at(0);
  CHECK_THROWS_WITH(held.insert(there), says("there already"));
  auto entry = there;
  entry.matches[0].low = entry.matches[0].high = 2;
  CHECK_THROWS_WITH(held.modify(entry), says("no such entry"));
  CHECK_THROWS_WITH(held.remove(entry), says("no such entry"));
  CHECK_THROWS_WITH(held.remove(held.default_entry("t")), says("only be modified"));
  CHECK_THROWS_WITH(held.insert({entry.table, entry.matches, 1, {1}}), says("the priority 1"));
  CHECK_THROWS_WITH(held.insert({entry.table, {}, 0, {1}}), says("does not suit"));
  CHECK_THROWS_WITH(held.modify({entry.table, there.matches, 0, {256}}), says("does not suit"));
  CHECK_THROWS_WITH(held.entries("u"), says("no table \"u\""));
  held.insert(entry);
  entry.matches[0].low = entry.matches[0].high = 3;
  CHECK_THROWS_WITH(held.insert(entry), says("full"));
  CHECK(held.entries("t").size() == 2);
}

}  // namespace diff_tests
}  // namespace
