#include <cstdlib>
#include <sstream>

#include <innet/codegen/p4.hpp>
#include <innet/mapping/planter.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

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

/// With INNET_UPDATE_GOLDEN set, rewrites the file first.
void check_golden(const std::string& name, const std::string& text) {
  const auto path = "tests/codegen/golden/" + name;
  if (std::getenv("INNET_UPDATE_GOLDEN") != nullptr) std::ofstream(source_path(path)) << text;
  REQUIRE(text == read_source(path));
}

detail::TreeEnsemble<double> small_forest() {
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
