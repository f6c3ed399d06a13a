#include <limits>
#include <sstream>

#include <innet/codegen/p4.hpp>
#include <innet/control/update.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/mapping/henna.hpp>
#include <innet/models/cascade.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"
#include "support/pipelines.hpp"

namespace {
namespace hitless_tests {

using namespace innet;
using control::SwitchTables;
using control::TableEntry;
using Fields = std::vector<std::uint64_t>;

struct Failure {};

/// A switch that notes which of some models serves after each write. Packets go through it while it
/// is written to: each write lets one in, and every seventh moves those inside on by a table.
class WatchedSwitch {
 public:
  WatchedSwitch(SwitchTables tables, const std::vector<Pipeline>& models,
                std::vector<support::Row> rows)
      : tables_(std::move(tables)), now_(tables_.pipeline()), rows_(std::move(rows)) {
    for (const Pipeline& model : models) expected_.push_back(answers(model));
    look();
  }

  std::uint64_t insert(const TableEntry& entry) {
    write([&] {
      tables_.insert({entry.table, entry.matches, entry.priority, entry.parameters, false, writes});
    });
    return writes - 1;
  }
  void modify(const TableEntry& entry) {
    write([&] { tables_.modify(entry); });
  }
  void remove(const TableEntry& entry) {
    const auto own = tables_.entries(entry.table->name);
    const auto found =
        std::lower_bound(own.begin(), own.end(), entry, detail::updates::ByIdentity());
    if (found == own.end() || found->handle != entry.handle) ++wrong_handles;
    write([&] { tables_.remove(entry); });
  }

  void drain() {
    while (!inside_.empty()) advance();
  }

  std::size_t entries() const { return entry_count(now_); }

  std::size_t writes = 0;
  std::size_t fail_at = std::numeric_limits<std::size_t>::max();
  bool fail_once_made = false;  ///< As when the answer is lost.
  std::string history;          ///< A digit for each model that has served in turn, or ? for none.
  std::size_t mixed_packets = 0;
  std::size_t wrong_handles = 0;

 private:
  struct Packet {
    std::size_t row;
    Fields fields;
    std::size_t step = 0;
  };

  static Fields outputs(const Pipeline& pipeline, const Fields& fields) {
    Fields values;
    for (const Output& output : pipeline.outputs) values.push_back(fields[output.field]);
    return values;
  }

  std::vector<Fields> answers(const Pipeline& pipeline) const {
    std::vector<Fields> all;
    all.reserve(rows_.size());
    for (const auto& row : rows_)
      all.push_back(outputs(pipeline, detail::final_fields(pipeline, row)));
    return all;
  }

  void look() {
    const auto found = std::find(expected_.begin(), expected_.end(), answers(now_));
    const char model =
        found == expected_.end() ? '?' : static_cast<char>('0' + (found - expected_.begin()));
    if (!history.ends_with(model)) history += model;
  }

  void advance() {
    const auto steps = detail::steps_of(now_);
    for (auto& [row, fields, step] : inside_) {
      do {
        detail::run_step(now_.fields, *steps[step], fields.data());
      } while (++step < steps.size() && std::holds_alternative<Alu>(*steps[step]));
    }
    std::erase_if(inside_, [&](const Packet& packet) {
      if (packet.step < steps.size()) return false;
      const auto gives = [&](const auto& all) {
        return all[packet.row] == outputs(now_, packet.fields);
      };
      if (std::none_of(expected_.begin(), expected_.end(), gives)) ++mixed_packets;
      return true;
    });
  }

  template <class Make>
  void write(const Make& make) {
    const bool fails = writes == fail_at;
    if (!fails || fail_once_made) make();
    now_ = tables_.pipeline();
    look();
    const auto row = writes++ % rows_.size();
    auto fields = detail::final_fields(now_, rows_[row]);
    std::fill(fields.begin() + std::ssize(rows_[row]), fields.end(), 0);
    inside_.push_back({row, std::move(fields)});
    if (writes % 7 == 0) advance();
    if (fails) throw Failure();
  }

  SwitchTables tables_;
  Pipeline now_;
  std::vector<support::Row> rows_;
  std::vector<std::vector<Fields>> expected_;  ///< For each model, and each row.
  std::vector<Packet> inside_;
};

/// A controller's record, and a switch that serves the first of the models.
struct Bench {
  explicit Bench(std::vector<Pipeline> all)
      : models(std::move(all)),
        held(control::versioned(models[0])),
        device(held, models, support::probing_rows(models[0], 24, 1)) {}

  void update(std::size_t model) {
    control::update(held, models[model], device, [&] { device.drain(); });
  }

  void check_serves(std::size_t model, const std::string& history) {
    device.drain();
    CHECK(device.history == history);
    CHECK(device.mixed_packets == 0);
    CHECK(device.wrong_handles == 0);
    CHECK(device.entries() ==
          entry_count(SwitchTables(control::versioned(models[model])).pipeline()));
  }

  std::vector<Pipeline> models;
  SwitchTables held;
  WatchedSwitch device;
};

/// Three forests of one program.
std::vector<Pipeline> three_models(support::TreeRule rule) {
  support::Shape shape{.types = {"u4", "i3"}, .rule = rule, .trees = 2, .depth = 3, .bushy = true};
  Headroom room{.trees = 3, .leaves = 9, .intervals = 20, .code_bits = {8}};
  if (rule == support::TreeRule::values) room.scores = {-5, 5};
  const auto program = reserve_program(support::random_model(1, shape), room);
  std::vector<Pipeline> models;
  for (unsigned seed = 1; seed <= 3; ++seed) {
    shape.trees = 2 + (seed + 1) % 2;
    models.push_back(map_into(program, support::random_model(seed, shape)));
  }
  return models;
}

TEST_CASE("an update that fails at any write leaves one whole model, and resumes or is undone") {
  for (const auto rule : {support::TreeRule::argmax, support::TreeRule::values}) {
    const Bench start(three_models(rule));
    const auto plan = control::plan_update(start.held, start.models[1]);
    const auto flip = plan.install.size();
    const auto all = flip + 1 + plan.remove.size();
    REQUIRE(std::min(flip, plan.remove.size()) > 10);

    for (std::size_t failing = 0; failing < all; ++failing) {
      CAPTURE(rule, failing);
      Bench failed = start;
      failed.device.fail_at = failing;
      REQUIRE_THROWS_AS(failed.update(1), Failure);
      const bool flipped = failing > flip;
      CHECK(failed.device.history == (flipped ? "01" : "0"));

      Bench resumed = failed;
      resumed.update(1);
      resumed.check_serves(1, "01");
      CHECK(resumed.device.writes <= all + 3);  // Only the flip is ever written again.

      Bench undone = failed;
      undone.update(0);
      undone.check_serves(0, flipped ? "010" : "0");

      failed.update(2);
      failed.check_serves(2, flipped ? "012" : "02");
    }
  }
}

TEST_CASE("a flip that was made, but seemed to fail, mixes no models") {
  for (std::size_t next = 0; next < 3; ++next) {
    Bench bench(three_models(support::TreeRule::values));
    bench.device.fail_at = control::plan_update(bench.held, bench.models[1]).install.size();
    bench.device.fail_once_made = true;
    REQUIRE_THROWS_AS(bench.update(1), Failure);
    bench.update(next);
    bench.check_serves(next, std::array{"010", "01", "0102"}.at(next));
  }
}

TEST_CASE("models follow one another, and an update to the one that serves only flips") {
  Bench bench(three_models(support::TreeRule::argmax));
  for (const unsigned model : {1U, 2U, 0U, 1U}) bench.update(model);
  const auto writes = bench.device.writes;
  bench.update(1);
  CHECK(bench.device.writes == writes + 1);
  bench.check_serves(1, "01201");
}

TEST_CASE("models do mix in an update in place, or with no drain") {
  Bench in_place(three_models(support::TreeRule::values));
  Bench hasty = in_place;
  control::send(control::diff(in_place.held, in_place.models[1]), in_place.device, in_place.held);
  CHECK(in_place.device.history == "0?1");

  for (unsigned i = 1; i < 10; ++i)
    control::update(hasty.held, hasty.models[i % 3], hasty.device, [] {});
  CHECK(hasty.device.mixed_packets > 0);
}

TEST_CASE("any pipeline can be versioned, and given other entries and defaults") {
  const Model stump(support::stump({"u4"}, 7));
  const Model inner(support::stump({"u4"}, 3));
  std::vector<Pipeline> pipelines{henna::map(cascade(stump, {{inner}, {.classes = {"other"}}}))};
  REQUIRE(!pipelines[0].egress.empty());
  for (unsigned seed = 0; seed < 10; ++seed)
    pipelines.push_back(support::PipelineMaker(seed).run(12));

  std::size_t changed = 0;
  for (const Pipeline& first : pipelines) {
    Pipeline next = first;
    detail::for_each_table(next, [](Table& table) {
      std::rotate(table.actions.begin(), table.actions.begin() + 1, table.actions.end());
      std::reverse(table.entries.begin(), table.entries.end());
    });
    Bench bench({first, next});
    const bool differs =
        WatchedSwitch(SwitchTables(next), bench.models, support::probing_rows(first, 24, 1))
            .history == "1";
    bench.update(1);
    bench.check_serves(1, differs ? "01" : "0");
    changed += differs ? 1 : 0;
    CHECK((differs || &first != pipelines.data()));
  }
  CHECK(changed > 5);
}

TEST_CASE("in P4, egress has the version that ingress gave the packet") {
  const Model stump(support::stump({"u4"}, 7));
  std::ostringstream out;
  emit_p4(out, control::versioned(henna::map(cascade(stump, {{stump}, {.classes = {"other"}}}))));
  const auto text = out.str();
  const auto egress = text.find("control innet_egress");
  REQUIRE(egress != std::string::npos);
  CHECK(text.rfind("innet_version.apply();") < text.find("bridge.v_version = v_version;"));
  CHECK(text.find("bridge.v_version = v_version;") < egress);
  CHECK(text.find("v_version = bridge.v_version;", egress) < text.find(".apply();", egress));
}

TEST_CASE("an update needs a versioned program with room") {
  auto models = three_models(support::TreeRule::argmax);
  CHECK_THROWS_WITH(control::plan_update(SwitchTables(models[0]), models[1]), says("versioned"));
  CHECK_THROWS_WITH(control::versioned(control::versioned(models[0])), says("already"));
  detail::for_each_table(models[0], [](Table& table) { table.capacity = 0; });
  CHECK_THROWS_WITH(control::plan_update(SwitchTables(control::versioned(models[0])), models[1]),
                    says("and has room for"));
}

}  // namespace hitless_tests
}  // namespace
