#include <sstream>

#include <innet/codegen/p4.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/pipeline/analysis/steps.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/golden.hpp"
#include "support/models.hpp"
#include "support/two_sections.hpp"

using namespace innet;
using namespace support;

namespace {

using Emitter = void (*)(std::ostream&, const Pipeline&, const P4Options&);

std::string emitted(Emitter emit, const Pipeline& pipeline, const P4Options& options = {}) {
  std::ostringstream out;
  out << std::hex;  // A caller's stream may be in any state.
  emit(out, pipeline, options);
  return out.str();
}

TreeEnsemble<double> small_forest() {
  auto ensemble = random_ensemble(3, {.types = {"u16", "u8", "u1"}, .trees = 2, .depth = 3});
  auto& features = ensemble.schema.features;
  features = {{"length", features[0].type, "ip.len"},
              {"Source Port", features[1].type, "l4.srcport"},
              {"syn", features[2].type, "tcp.flags.syn"}};
  return ensemble;
}

}  // namespace

TEST_CASE("P4 and entries match the golden files") {
  const Model model(small_forest());
  const auto pipeline = planter::encode_based(model);
  check_golden("forest.p4", emitted(emit_p4, pipeline));
  check_golden("forest_range.txt", emitted(emit_bmv2_commands, pipeline));
  check_golden("forest_ternary.txt",
               emitted(emit_bmv2_commands, planter::encode_based(model, {MatchKind::ternary})));
  check_golden("every_step_control.p4", emitted(emit_p4_control, every_step(), {"own"}));
  check_golden("every_step.txt", emitted(emit_bmv2_commands, every_step(), {"own"}));
}

TEST_CASE("the whole program runs egress steps in egress, and the control runs both sections") {
  const auto program = emitted(emit_p4, two_sections());
  const auto controls = program.substr(0, program.find("header request_t"));
  const auto pipes = program.substr(program.find("control IngressPipe"));
  check_golden("two_sections_excerpt.p4", controls + pipes);

  const auto control = emitted(emit_p4_control, two_sections());
  REQUIRE_THAT(control, says("control innet_model(in innet_features_t features, out innet_result"));
  REQUIRE_THAT(control, says("innet_lengths.apply();") && says("innet_decision.apply();"));
}

TEST_CASE("the bridge carries what egress reads before it writes it, and any result from ingress") {
  auto pipeline = two_sections();
  const auto carried = [&] {
    const auto bridged = detail::bridged_fields(pipeline);
    std::vector<std::string> names;
    for (FieldId f = 0; f < bridged.size(); ++f) {
      if (bridged[f]) names.push_back(pipeline.fields[f].name);
    }
    return detail::join(names, " ");
  };
  REQUIRE(carried() == "key_f1 key_f2 first group");
  const FieldId code = 3;
  const FieldId first = 4;
  pipeline.egress = {Alu{Alu::Op::add, first, Operand::field(0), Operand::constant(1)}};
  pipeline.outputs = {{code}, {first}};
  REQUIRE(carried() == "key_f0 code");
  pipeline.egress.clear();
  REQUIRE(carried().empty());
}

TEST_CASE("users' text stays inside comments") {
  auto ensemble = small_forest();
  ensemble.schema.features[0].name = "x\n#include </dev/zero>\r; } \\";
  ensemble.classes[1] = "*/ apply\n";
  const auto text = emitted(emit_p4_control, planter::encode_based(Model(ensemble)));
  REQUIRE_THAT(text,
               says(R"(f0_x_include_dev_zero_;  // u16 "x\x0a#include </dev/zero>\x0d; } \x5c")"));
  REQUIRE_THAT(text, says(R"(// 1: "*/ apply\x0a")"));
}

TEST_CASE("what P4 cannot express is refused before anything is written") {
  auto ensemble = small_forest();
  ensemble.schema.features[0].type = FeatureType("f32");
  std::ostringstream out;
  REQUIRE_THROWS_WITH(emit_p4(out, planter::encode_based(Model(ensemble))), says("is an f32"));
  for (const auto* name : {"", "a b", "1st", "_x"}) {
    REQUIRE_THROWS_WITH(emit_p4_control(out, every_step(), {name}), says("begin with a letter"));
  }
  REQUIRE(out.str().empty());
}
