#include <sstream>

#include <innet/codegen/p4.hpp>
#include <innet/codegen/p4_policy.hpp>
#include <innet/mapping/planter.hpp>

#include "support/catch.hpp"
#include "support/golden.hpp"
#include "support/models.hpp"

using namespace innet;
using namespace support;

namespace {

/// A feature for each kind of fold, one of them from a host, and one from a header.
Pipeline stateful_pipeline() {
  auto ensemble = random_ensemble(
      3, {.types = {"u4", "u16", "u8", "u1", "u10", "u16"}, .trees = 1, .depth = 1});
  const std::array fields{"flow.packets", "flow.len.min",  "flow.gap",
                          "flow.reverse", "host.len.prev", "ip.len"};
  for (std::size_t f = 0; f < fields.size(); ++f) ensemble.schema.features[f].field = fields[f];
  ensemble.schema.state = {.flow_slots = 1'024, .host_slots = 64, .ways = 2};
  return planter::encode_based(Model(ensemble));
}

const P4PolicyProgram two_of_three_labels{{{"web", "scan"}, true, true}, 3, "ids"};

}  // namespace

TEST_CASE("P4 with state and a policy matches the golden file") {
  std::ostringstream out;
  emit_p4(out, stateful_pipeline(), {.policy = Policy{.other = {.drop = true, .stick = true}}});
  const auto program = out.str();
  const auto controls = program.substr(0, program.find("header request_t"));
  check_golden("state_and_policy_excerpt.p4",
               controls + program.substr(program.find("control DescribePacket")));
}

TEST_CASE("a change of policy sticks flows before it changes labels, and lets flows go after") {
  const Policy policy{.classes = {{"scan", {.drop = true, .mirror = 7U, .stick = true}}},
                      .other = {.forward = 2U, .dscp = 0, .limit = 50},
                      .unsure = {.controller = true},
                      .unlabelled = {.mirror = 0U},
                      .unsure_below = 0.8};
  const std::string label = "table_modify ids_policy_label set_ids_policy_label ";
  const std::string stuck = "table_modify ids_policy_stuck set_ids_policy_stuck ";
  const std::string unsure = " 0 511 64 0 0 100";
  const std::vector<std::string> lines{"mirroring_add 1000 0",
                                       "mirroring_add 1007 7",
                                       stuck + "1 => 1 511 64 0 1007 1",
                                       label + "0 => 0 2 0 50 0 0 0 80" + unsure,
                                       label + "1 => 1 511 64 0 1007 0 1 80" + unsure,
                                       label + "2 => 0 2 0 50 0 0 0 80" + unsure,
                                       label + "3 => 0 511 64 0 1000 0 0 0" + unsure,
                                       stuck + "0 => 0 2 0 50 0 0",
                                       stuck + "2 => 0 2 0 50 0 0"};
  REQUIRE(bmv2_commands(change_policy(two_of_three_labels, policy), "ids") ==
          detail::join(lines, "\n") + "\n");
}

TEST_CASE("a first policy is inserted in the order of the handles that later changes use") {
  const auto writes = install_policy(two_of_three_labels, {.classes = {{"scan", {.stick = true}}}});
  REQUIRE(writes.steps.size() == 2);
  for (const auto& step : writes.steps) {
    REQUIRE(step.size() == step[0].entry.table->capacity);
    for (std::size_t i = 0; i < step.size(); ++i) {
      REQUIRE(step[i].entry.handle == i);
      REQUIRE(step[i].entry.matches.at(0).low == i);
    }
  }
}

TEST_CASE("a policy that the P4 cannot follow is refused before anything is written") {
  std::ostringstream out;
  const auto refuses = [&](const Policy& policy, const char* cause) {
    for (const auto emit : {emit_p4, emit_p4_control}) {
      REQUIRE_THROWS_WITH(emit(out, stateful_pipeline(), {.policy = policy}), says(cause));
    }
    REQUIRE_THROWS_WITH(emit_bmv2_commands(out, stateful_pipeline(), {.policy = policy}),
                        says(cause));
  };
  refuses({.other = {.forward = 511U}}, "other: v1model's ports are the numbers from 0 to 510");
  refuses({.unlabelled = {.mirror = Port("eth0")}}, "not \"eth0\"");
  refuses({.classes = {{"nobody", {}}}}, "has no class \"nobody\"");
  refuses({.unsure_below = 0.5}, "needs a confidence");
  REQUIRE(out.str().empty());
}
