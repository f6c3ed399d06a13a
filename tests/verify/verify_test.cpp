#include <innet/mapping/planter.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"

using namespace innet;
using namespace support;
using Counted = Counterexample::Counted;
using Status = Verdict::Status;

namespace {

/// Each changes one thing at random, and returns false if it found nothing to change.
using Mutation = bool (*)(Pipeline&, Random&);

Table* some_table(Pipeline& pipeline, Random& random) {
  auto* table = std::get_if<Table>(&pipeline.ingress[random.below(pipeline.ingress.size())]);
  return table != nullptr && table->entries.size() > 1 ? table : nullptr;
}

bool flip_mask_bit(Pipeline& pipeline, Random& random) {
  Table* table = some_table(pipeline, random);
  if (table == nullptr || table->keys[0].kind != MatchKind::ternary) return false;
  auto& matches = table->entries[random.below(table->entries.size())].matches;
  Match& match = matches[random.below(matches.size())];
  match.mask ^=
      std::uint64_t{1} << random.below(pipeline.fields[table->keys[match.key].field].width);
  match.high = match.low &= match.mask;
  return true;
}

bool swap_priority(Pipeline& pipeline, Random& random) {
  Table* table = some_table(pipeline, random);
  if (table == nullptr) return false;
  std::swap(table->entries[random.below(table->entries.size() - 1)], table->entries.back());
  return true;
}

bool drop_entry(Pipeline& pipeline, Random& random) {
  Table* table = some_table(pipeline, random);
  if (table == nullptr) return false;
  table->entries.erase(table->entries.begin() + random.below(table->entries.size()));
  return true;
}

bool narrow_accumulator(Pipeline& pipeline, Random& random) {
  Field& field = pipeline.fields[random.below(pipeline.fields.size())];
  if ((!field.name.starts_with("sum") && field.name != "best") || field.width < 3) return false;
  field.width -= 1 + random.below(2);
  return true;
}

/// Matches a code table's first key by ranges in place of its patterns.
bool match_by_range(Pipeline& pipeline, Random& random) {
  Table* table = some_table(pipeline, random);
  if (table == nullptr || !table->name.starts_with("tree")) return false;
  table->keys[0].kind = MatchKind::range;
  const auto all = detail::low_bits(pipeline.fields[table->keys[0].field].width);
  for (Entry& entry : table->entries) {
    if (entry.matches[0].key == 0) entry.matches[0] = {0, all, entry.matches[0].low, all};
  }
  return true;
}

bool change_step(Pipeline& pipeline, Random& random) {
  auto* alu = std::get_if<Alu>(&pipeline.ingress[random.below(pipeline.ingress.size())]);
  if (alu == nullptr) return false;
  if (alu->op == Alu::Op::add) alu->b = Operand::constant(0);
  if (alu->op == Alu::Op::less) std::swap(alu->a, alu->b);
  if (alu->op == Alu::Op::select) std::swap(alu->b, alu->c);
  return true;
}

/// Compares the verdict on many mutants with a count over every input, one by one.
void check_catches(Mutation mutate) {
  int caught = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const auto model = random_model(seed, shape_for(seed));
    auto pipeline =
        planter::encode_based(model, {seed % 7 < 5 ? MatchKind::ternary : MatchKind::range});
    Random random(seed);
    for (int tries = 0; tries < 100 && !mutate(pipeline, random);) ++tries;

    const auto is_wrong = [&](const Row& row) {
      return !agree(model.predict(row), interpret(pipeline, row), 1e-5);
    };
    const auto rows = all_rows(model.schema());
    const auto wrong = std::count_if(rows.begin(), rows.end(), is_wrong);
    const auto verdict = verify(model, pipeline);
    REQUIRE(verdict.equivalent() == (wrong == 0));
    if (wrong == 0) continue;
    ++caught;
    REQUIRE(verdict.counterexample->counted == Counted::answers);
    REQUIRE(verdict.counterexample->count == wrong);
    REQUIRE(is_wrong(verdict.counterexample->row));
  }
  REQUIRE(caught >= 25);
}

Table& table_named(Pipeline& pipeline, const std::string& name) {
  for (Step& step : pipeline.ingress) {
    if (auto* table = std::get_if<Table>(&step); table != nullptr && table->name == name)
      return *table;
  }
  throw Error("no table " + name);
}

}  // namespace

TEST_CASE("the verifier catches a flipped mask bit") { check_catches(flip_mask_bit); }
TEST_CASE("the verifier catches a swapped priority") { check_catches(swap_priority); }
TEST_CASE("the verifier catches a dropped entry") { check_catches(drop_entry); }
TEST_CASE("the verifier catches a too-narrow accumulator") { check_catches(narrow_accumulator); }
TEST_CASE("the verifier follows ranges in a code table") { check_catches(match_by_range); }
TEST_CASE("the verifier catches a wrong ALU step") { check_catches(change_step); }

TEST_CASE("every mapping of a random model is proved, with no enumeration for sums") {
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    auto shape = shape_for(seed);
    shape.types = {"f32", "u32", "i12", "u1"};
    shape.denominator = seed % 7 < 3 ? 3 + seed % 7 : 0;
    const auto model = random_model(seed, shape);
    for (const auto match : {MatchKind::range, MatchKind::ternary}) {
      const auto pipeline = planter::encode_based(model, {match});
      const auto verdict = verify(model, pipeline, {.effort = 0});
      REQUIRE(verdict.equivalent());
      REQUIRE(verdict.epsilon <= 5e-6);
      REQUIRE(verdict.domain_bits == 77);
    }
    if (model.classes().empty()) continue;
    const auto labels = planter::encode_based(model, {.decision = planter::Decision::labels});
    REQUIRE(verify(model, labels).status == Status::exact);
  }
}

TEST_CASE("sums are proved at any magnitude") {
  for (const double scale : {0.0, 1e-30, 1e-9, 1e9, 1e30}) {
    for (unsigned seed = 0; seed < 16; ++seed) {
      CAPTURE(scale, seed);
      auto ensemble = random_ensemble(seed, shape_for(seed));
      for (auto& tree : ensemble.trees) {
        for (auto& node : tree.nodes) {
          for (double& value : node.values) value = value * scale + (seed < 8 ? 0 : 1e7);
        }
      }
      ensemble.divisor = 3;
      const Model model(ensemble);
      REQUIRE(verify(model, planter::encode_based(model), {.effort = 0}).equivalent());
    }
  }
}

TEST_CASE("the proved epsilon is a bound, and a claim below it is not accepted") {
  const auto model = random_model(1, {.rule = TreeRule::values, .trees = 8});
  auto pipeline = planter::encode_based(model, {.epsilon = 0.05});
  const double epsilon = verify(model, pipeline).epsilon;
  const auto rows = all_rows(model.schema());
  const auto all_within = [&](double bound) {
    return std::all_of(rows.begin(), rows.end(), [&](const Row& row) {
      return agree(model.predict(row), interpret(pipeline, row), bound);
    });
  };
  REQUIRE(all_within(epsilon));
  REQUIRE_FALSE(all_within(epsilon / 4));
  pipeline.epsilon = epsilon / 4;
  REQUIRE(verify(model, pipeline).status == Status::differs);
}

TEST_CASE("one wrong key in 2^96 inputs is found and counted") {
  const Model model(stump({"u32", "u32", "f32"}, 3e9));
  auto pipeline = planter::encode_based(model);
  table_named(pipeline, "feature_0").entries.at(0).matches.at(0).low += 1;

  const auto verdict = verify(model, pipeline);
  REQUIRE(verdict.counterexample.value().row[0] == 3'000'000'001);
  REQUIRE(verdict.counterexample->count.str() == "18446744073709551616");
  REQUIRE_THAT(describe(verdict, pipeline), says("\"x0\"=3000000001"));
  REQUIRE_THAT(describe(verdict, pipeline), says("model: \"high\"\ntables: \"low\""));
}

TEST_CASE("in a model too large to enumerate, the faulty table is named and counted") {
  const Shape shape{
      .types = {"u4", "u4", "u4"}, .rule = TreeRule::above, .trees = 30, .bushy = true};
  const auto model = random_model(1, shape);
  const auto intact = planter::encode_based(model);
  auto pipeline = intact;
  auto& entries = table_named(pipeline, "tree_7").entries;
  entries.erase(entries.begin());
  const auto score = table_named(pipeline, "tree_7").outputs[0];
  const auto differs = [&](const Row& row) {
    return detail::final_fields(pipeline, row)[score] != detail::final_fields(intact, row)[score];
  };

  const auto verdict = verify(model, pipeline, {.effort = 0});
  const auto rows = all_rows(model.schema());
  REQUIRE(verdict.status == Status::differs);
  REQUIRE(verdict.reason == "table tree_7 differs from its tree");
  REQUIRE(verdict.counterexample->counted == Counted::table_scores);
  REQUIRE(verdict.counterexample->count == std::count_if(rows.begin(), rows.end(), differs));
  REQUIRE(differs(verdict.counterexample->row));
}

TEST_CASE("an overflow that cannot be ruled out is never called equivalent") {
  const auto model = random_model(1, {.trees = 20});
  auto pipeline = planter::encode_based(model);
  for (Field& field : pipeline.fields) field.width -= field.name == "sum_1" ? 1U : 0U;
  const auto verdict = verify(model, pipeline, {.effort = 0});
  REQUIRE(verdict.status == Status::unproved);
  REQUIRE_THAT(verdict.reason, says("sum_1 can overflow"));
}

TEST_CASE("the share of inputs that votes change is exact") {
  const auto model = random_model(2, {.trees = 5});
  const auto pipeline = planter::encode_based(model, {.decision = planter::Decision::votes});
  const auto rows = all_rows(model.schema());
  const auto changed = std::count_if(rows.begin(), rows.end(), [&](const Row& row) {
    return model.predict(row).label != interpret(pipeline, row).label;
  });
  REQUIRE(verify(model, pipeline).counterexample.value().count == changed);
}

TEST_CASE("another model's tables differ, and what cannot be compared is refused") {
  const auto model = random_model(1, {});
  REQUIRE(verify(model, planter::encode_based(random_model(2, {.trees = 2}))).status ==
          Status::differs);
  REQUIRE_THROWS_WITH(verify(model, planter::encode_based(random_model(1, {.types = {"u8"}}))),
                      says("different features"));
  auto pipeline = planter::encode_based(model);
  table_named(pipeline, "tree_0").default_action = 1000;
  REQUIRE_THROWS_WITH(verify(model, pipeline), says("malformed pipeline: table tree_0"));
}
