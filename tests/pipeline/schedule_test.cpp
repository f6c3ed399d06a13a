#include <map>
#include <set>

#include <innet/mapping/henna.hpp>
#include <innet/pipeline/estimate.hpp>
#include <innet/pipeline/graph.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/pipeline/stages/frame.hpp>
#include <innet/pipeline/stages/schedule.hpp>

#include "support/cascades.hpp"
#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/pipelines.hpp"

using namespace innet;
using namespace support;

namespace {

using detail::low_bits;
using detail::stages::Instruction;
using detail::stages::Unit;

/// Runs a schedule as a chip does: all of a stage reads what the stage before left.
class ScheduledRun {
 public:
  ScheduledRun(const detail::Schedule& schedule, const std::vector<std::uint64_t>& keys)
      : schedule_(schedule), variables_(schedule.storage.variables.size()) {
    std::copy(keys.begin(), keys.end(), variables_.begin());
    for (const auto& units : schedule.units) {
      std::map<std::size_t, std::vector<const Unit*>> by_stage;
      for (const Unit& unit : units) by_stage[unit.last()].push_back(&unit);
      for (const auto& [stage, own] : by_stage) {
        auto next = variables_;
        for (const Unit* unit : own) run(*unit, next);
        variables_ = std::move(next);
      }
    }
  }

  std::uint64_t read(std::uint64_t id) const {
    const auto& value = schedule_.values[id];
    return variables_[schedule_.storage.of_value[value.base]] >> value.first &
           low_bits(value.width);
  }

 private:
  using Op = Instruction::Op;

  void run(const Unit& unit, std::vector<std::uint64_t>& next) const {
    std::vector<std::uint64_t> data(unit.instructions.size());
    if (unit.table != nullptr)
      data = detail::look_up(*unit.table, [&](auto id) { return read(id); });
    for (std::size_t i = 0; i < data.size(); ++i) {
      const auto& [op, target, a, b, c] = unit.instructions[i];
      const auto of = [&](const Operand& x) { return x.is_field ? read(x.value) : x.value; };
      const auto width = schedule_.values[target].stored_width;
      auto& variable = next[schedule_.storage.of_value[target]];
      // A move writes only the bits that its source has.
      const auto move = [&](const Operand& x, std::uint64_t from, std::uint64_t to) {
        const auto bits = x.is_field ? schedule_.values[x.value].width : 64;
        if (from >= bits || to >= width) return std::uint64_t{0};
        return (variable & ~(low_bits(bits) >> from << to)) | of(x) >> from << to;
      };
      const std::map<Op, std::uint64_t> plain{{Op::add, of(a) + of(b)},
                                              {Op::subtract, of(a) - of(b)},
                                              {Op::bit_and, of(a) & of(b)},
                                              {Op::xnor, ~(of(a) ^ of(b))},
                                              {Op::set, data[i]},
                                              {Op::max, std::max(of(a), of(b))},
                                              {Op::accumulate, of(a) + data[i]}};
      variable = low_bits(width) & (op == Op::choose      ? move(of(a) != 0 ? b : c, 0, 0)
                                    : op == Op::move_up   ? move(a, 0, b.value)
                                    : op == Op::move_down ? move(a, b.value, 0)
                                                          : plain.at(op));
    }
  }

  const detail::Schedule& schedule_;
  std::vector<std::uint64_t> variables_;
};

/// No unit reads or writes a variable that another writes in one of its stages, and no action reads
/// what an earlier instruction of its own wrote. The compiler would otherwise add a stage, or
/// refuse.
void require_independent_units(const detail::Schedule& schedule) {
  const auto variable = [&](FieldId id) {
    return schedule.storage.of_value[schedule.values[id].base];
  };
  for (const auto& units : schedule.units) {
    std::map<std::pair<std::size_t, std::uint32_t>, const Unit*> writers;
    for (const Unit& unit : units) {
      std::set<std::uint32_t> written;
      for (const Instruction& instruction : unit.instructions) {
        for (const FieldId id : instruction.reads()) REQUIRE(!written.contains(variable(id)));
        written.insert(variable(instruction.target));
        for (auto s = unit.first(); s <= unit.last(); ++s)
          REQUIRE(writers.try_emplace({s, variable(instruction.target)}, &unit).second);
      }
    }
    for (const Unit& unit : units) {
      auto reads = unit.table ? detail::stages::reads_of(unit.table) : std::vector<FieldId>();
      for (const Instruction& own : unit.instructions) {
        for (const FieldId id : own.reads()) reads.push_back(id);
      }
      for (const FieldId id : reads) {
        const auto writer = writers.find({unit.first(), variable(id)});
        REQUIRE((writer == writers.end() || writer->second == &unit));
      }
    }
  }
}

void require_faithful_schedule(const Pipeline& source, const Profile& profile, unsigned seed) {
  const auto lowered = detail::lower_to_stages(source, 64);
  const auto schedule = detail::make_schedule(lowered, profile, detail::frame_of(source, {}));
  require_independent_units(schedule);
  for (const auto& row : probing_rows(source, 12, seed)) {
    auto keys = detail::final_fields(source, row);
    const auto expected = keys;
    keys.resize(source.schema.features.size());
    const ScheduledRun run(schedule, keys);
    for (std::size_t i = 0; i < source.outputs.size(); ++i)
      REQUIRE(run.read(lowered.outputs[i].field) == expected[source.outputs[i].field]);
  }
}

/// Each of `tables` adds a number of up to `bits` to each class's score, and the greatest wins.
Pipeline scored_classes(std::size_t tables, std::size_t classes, unsigned bits,
                        std::size_t finalists = 6) {
  Graph graph(schema_of(Types(tables, "u2")));
  std::mt19937_64 random(tables);
  std::vector<std::vector<Operand>> terms(classes, {Operand::constant(9)});
  for (FieldId t = 0; t < tables; ++t) {
    Table table{detail::concat("t", t), {{t, MatchKind::exact}}};
    for (std::uint32_t key = 0; key < 4; ++key) {
      table.entries.push_back({{{0, 3, key, key}}, key});
      auto& action = table.actions.emplace_back(classes);
      for (auto& value : action) value = random() & low_bits(bits);
    }
    const auto columns = graph.look_up(std::move(table));
    for (std::size_t k = 0; k < classes; ++k) terms[k].push_back(Operand::field(columns[k]));
  }
  std::vector<ValueId> scores(classes);
  for (std::size_t k = 0; k < classes; ++k) {
    scores[k] = graph.sum(detail::concat("sum_", k), terms[k]);
    graph.classes.push_back(detail::concat(k));
  }
  graph.outputs = {{graph.argmax("label", scores)}};
  std::get<Graph::Argmax>(graph.ingress.back()).finalists = finalists;
  return lower(std::move(graph));
}

}  // namespace

TEST_CASE("a schedule answers as its pipeline does, a stage at a time") {
  Profile narrow = Profile().share(0.2);  // So that steps wait for room, and not only for inputs.
  narrow.stages = 200;
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    const auto& profile = seed % 2 == 0 ? Profile() : narrow;
    require_faithful_schedule(seed == 0 ? every_step() : PipelineMaker(seed).run(), profile, seed);
    if (seed >= 24) continue;
    require_faithful_schedule(henna::map(random_cascade(seed)), profile, seed);
    require_faithful_schedule(
        scored_classes(1 + seed % 11, 2 + seed % 7, 3 + seed * 7 % 50, seed % 5 * std::size_t{2}),
        profile, seed);
  }
}

TEST_CASE("a sum has as many running totals as its group of containers allows") {
  const auto taken = [](const Pipeline& pipeline) {
    const auto fit = estimate_fit(pipeline, Profile::tofino1());
    REQUIRE(fit.fits());
    return std::pair(fit.total(Resource::stages).used, fit.total(Resource::container_group).used);
  };
  // The keys, 3 tables in each of 3 stages, 2 stages to add the lanes, the comparisons, the label
  // and the result.
  REQUIRE(taken(scored_classes(9, 5, 20)) == std::pair<std::size_t, std::size_t>(9, 15));
  // A score of over 32 bits takes a pair of containers, so 3 classes have 2 lanes.
  REQUIRE(taken(scored_classes(8, 3, 40)) == std::pair<std::size_t, std::size_t>(9, 12));
}

TEST_CASE("scores that no group of containers can hold are refused") {
  const auto fit = estimate_fit(scored_classes(2, 7, 20, 7), Profile::tofino2());
  REQUIRE(fit.total(Resource::container_group).used == 22);  // 21 comparisons, and one more.
  REQUIRE(!fit.fits());
  REQUIRE(estimate_fit(scored_classes(2, 7, 20, 4), Profile::tofino2()).fits());
}
