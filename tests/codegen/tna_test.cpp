#include <map>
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

/// The statements of each action `computeN` of a control, by N, as words.
std::multimap<std::size_t, std::vector<std::string>> instructions_in(const std::string& control) {
  std::multimap<std::size_t, std::vector<std::string>> found;
  std::istringstream lines(control);
  std::size_t stage = 0;
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view start = "    action compute";
    if (line.starts_with(start)) {
      stage = std::stoul(line.substr(start.size()));
    } else if (line == "    }") {
      stage = 0;
    } else if (stage != 0) {
      std::istringstream words(line);
      auto& own = found.emplace(stage, std::vector<std::string>())->second;
      for (std::string word; words >> word;) own.push_back(word);
    }
  }
  return found;
}

/// The pipeline's name for a field that is written as in `~(meta.v_sum[3:0]`.
std::string field_in_word(const std::string& word) {
  const auto at = word.find(".v_");
  if (at == std::string::npos) return "";
  return word.substr(at + 3, word.find_first_of("[);") - at - 3);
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

TEST_CASE("a TNA action has one operation for a field, in the stage that the estimate gives it") {
  Profile narrow = Profile::tofino1();
  narrow.tables = 2;  // So that steps wait for room, and not only for their inputs.
  std::size_t checked = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    INFO("seed " << seed);
    const auto pipeline = PipelineMaker(seed).run();
    const auto fit = estimate_fit(pipeline, narrow);
    std::map<std::string, std::pair<bool, std::size_t>> placed;  // Egress follows all ingress.
    for (std::size_t s = 0; s < fit.stages.size(); ++s) {
      for (const auto& item : fit.stages[s].items) {
        if (!item.is_table) placed[item.name] = {item.in_egress, s};
      }
    }
    for (const auto& [stage, words] :
         instructions_in(tna_text(emit_tna, pipeline, {"x", narrow}))) {
      REQUIRE((words.size() == 3 || words.size() == 5));
      const auto place = placed.at(field_in_word(words[0]));
      REQUIRE(place.second == stage);
      if (words.size() == 5) REQUIRE(words[3].find_first_not_of("+-&^") == std::string::npos);
      for (std::size_t i = 2; i < words.size(); i += 2) {
        const auto source = placed.find(field_in_word(words[i]));
        REQUIRE((source == placed.end() || source->second < place));
      }
      ++checked;
    }
  }
  REQUIRE(checked > 300);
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
