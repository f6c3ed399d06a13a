#include <sstream>

#include <innet/codegen/tna.hpp>
#include <innet/pipeline/estimate.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/golden.hpp"
#include "support/pipelines.hpp"
#include "support/two_sections.hpp"

using namespace innet;
using namespace support;

namespace {

template <class Emit>
std::string tna_text(Emit emit, const Pipeline& pipeline, const TnaOptions& options = {}) {
  std::ostringstream out;
  out << std::hex;  // A caller's stream may be in any state.
  emit(out, pipeline, options);
  return out.str();
}

}  // namespace

TEST_CASE("TNA programs and their entries match the golden files") {
  check_golden("two_sections_tna.p4", tna_text(emit_tna, two_sections()));
  check_golden("two_sections_entries.txt", tna_text(emit_bfrt_entries, two_sections(), {"own"}));
  const auto program = tna_text(emit_tna, every_step());
  const auto start = program.find("control Egress(");
  check_golden("every_step_tna_excerpt.p4",
               program.substr(start, program.find("\ncontrol EgressDeparser") - start));
}

TEST_CASE("a TNA program holds each table to the stages that the estimate gives it") {
  Profile narrow = Profile::tofino1();
  narrow.tables = 2;  // So that steps wait for room, and not only for their inputs.
  std::size_t checked = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    INFO("seed " << seed);
    const auto pipeline = PipelineMaker(seed).run();
    const auto fit = estimate_fit(pipeline, narrow);
    const auto program = tna_text(emit_tna, pipeline, {"x", narrow});
    for (std::size_t s = 0; s < fit.stages.size(); ++s) {
      for (const auto& item : fit.stages[s].items) {
        if (!item.is_table) continue;
        const auto end = program.find("table x_" + item.name + " {");
        const auto start = program.rfind('\n', end);
        const auto line = program.substr(start, end - start);
        REQUIRE_THAT(line, says(detail::concat("@stage(", s, ")")) ||
                               says(detail::concat("@stage(", s, ", ", item.entries, ")")));
        ++checked;
      }
    }
  }
  REQUIRE(checked > 100);
  REQUIRE_THAT(tna_text(emit_tna, every_step(), {"x", Profile::bmv2()}),
               !says("@stage(1) table x_"));
}

TEST_CASE("a TNA range key has at most 20 bits, or as few as the profile says") {
  const auto has_range = [](unsigned width, const Profile& profile) {
    auto pipeline = detail::start_pipeline({{{"x", FeatureType(detail::concat("u", width))}}});
    const auto y = detail::add_field(pipeline, "y", 1);
    pipeline.outputs = {{y}};
    const Entry entry{{{0, detail::low_bits(width), 3, 1000}}, 1};
    pipeline.ingress = {Table{"t", {{0, MatchKind::range}}, {y}, {{0}, {1}}, {entry}}};
    const bool in_program =
        tna_text(emit_tna, pipeline, {"a", profile}).find(": range") != std::string::npos;
    REQUIRE_THAT(tna_text(emit_bfrt_entries, pipeline, {"a", profile}),
                 says(in_program ? R"("a_t", ["range"])" : R"("a_t", ["ternary"])"));
    return in_program;
  };
  REQUIRE(has_range(20, Profile::tofino1()));
  REQUIRE_FALSE(has_range(21, Profile::tofino1()));
  REQUIRE_FALSE(has_range(21, Profile::bmv2()));
  REQUIRE_FALSE(has_range(17, {.range_bits = 16}));
}

TEST_CASE("one stage makes the keys of 24 f32s, and none is made that no step reads") {
  const auto stages_for = [](FieldId read) {
    Schema schema;
    for (int f = 0; f < 30; ++f) schema.features.push_back({detail::concat(f), FeatureType("f32")});
    auto pipeline = detail::start_pipeline(schema);
    Table table{"t", {}, {detail::add_field(pipeline, "y", 1)}, {{0}}};
    for (FieldId f = 0; f < read; ++f) table.keys.push_back({f, MatchKind::exact});
    pipeline.outputs = {{table.outputs[0]}};
    pipeline.ingress = {table};
    REQUIRE_THAT(tna_text(emit_tna, pipeline), !says(detail::concat("key_f", read, " = packet")));
    return estimate_fit(pipeline, Profile::bmv2()).stages.size();
  };
  REQUIRE(stages_for(24) == 3);
  REQUIRE(stages_for(25) == 4);
}

TEST_CASE("the TNA program reads every packet field but the frame's length") {
  for (const auto& field : detail::packet_fields) {
    auto pipeline = two_sections();
    pipeline.schema.features[0].field = field.name;
    std::ostringstream out;
    if (field.name == "frame.len") {
      REQUIRE_THROWS_WITH(emit_tna(out, pipeline), says("ingress cannot read frame.len"));
    } else {
      emit_tna(out, pipeline);
    }
    REQUIRE(out.str().empty() == (field.name == "frame.len"));
  }
}

TEST_CASE("users' text stays inside TNA's comments, and out of the script") {
  auto pipeline = two_sections();
  pipeline.schema.features[0].name = "x\n#include <no>\r; } \\";
  pipeline.classes[1] = "\"\"\"*/ apply\n";
  const auto text = tna_text(emit_tna, pipeline);
  REQUIRE_THAT(text, says(R"(packet.advance(16);  // u16 "x\x0a#include <no>\x0d; } \x5c")"));
  REQUIRE_THAT(text, says(R"(// 1: "\x22\x22\x22*/ apply\x0a")"));
  REQUIRE(tna_text(emit_bfrt_entries, pipeline) == tna_text(emit_bfrt_entries, two_sections()));
}

TEST_CASE("a bad name or a malformed pipeline is refused before any TNA is written") {
  std::ostringstream out;
  auto malformed = two_sections();
  malformed.ingress.clear();
  for (const auto emit : {emit_tna, emit_bfrt_entries}) {
    REQUIRE_THROWS_WITH(emit(out, two_sections(), {"a\"b"}), says("begin with a letter"));
    REQUIRE_THROWS_WITH(emit(out, malformed, {}), says("read unwritten"));
  }
  REQUIRE(out.str().empty());
}
