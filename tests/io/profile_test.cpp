#include <innet/io/profile.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

innet::Profile profile_from(const std::string& text) {
  return innet::detail::read_profile(text, "mine");
}

}  // namespace

TEST_CASE("a profile file changes its base where it says so") {
  const auto profile = innet::load_profile(support::source_path("tests/io/files/profile.json"));
  CHECK(profile.name == "Caf\xc3\xa9 edge");
  CHECK(profile.stages == 8);
  CHECK(profile.tcam_blocks == 12);
  CHECK(profile.sram_blocks == 1200);
  CHECK(profile.range_bits == 0);
  CHECK(profile.tables == 16);

  CHECK(profile_from("{}").stages == 12);
  CHECK(profile_from(R"({"base": "tofino2"})").stages == 20);
  CHECK(profile_from(R"({"base": "tofino2"})").name == "mine");
  CHECK(profile_from(R"({"base": "bmv2", "stages": 4.0})").tables == innet::Profile::unlimited);
}

TEST_CASE("each member of a profile file sets its own amount and no other") {
  const innet::Profile base;
  for (const auto& member : innet::detail::profile_members) {
    const auto profile = profile_from(innet::detail::concat("{\"", member.name, "\": 3}"));
    for (const auto& other : innet::detail::profile_members) {
      CHECK(profile.*other.value == (other.name == member.name ? 3 : base.*other.value));
    }
  }
}

TEST_CASE("a bad profile file is refused with the cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"tcam": 3})", "unknown member \"tcam\"; it takes name, base, description, stages"},
      {R"({"stages": 0})", "stages is 0, but must be a whole number from 1"},
      {R"({"tables": 0})", "tables is 0, but must be a whole number from 1"},
      {R"({"tcam_blocks": -1})", "tcam_blocks is -1, but must be a whole number from 0"},
      {R"({"sram_blocks": 1.5})", "sram_blocks is 1.5, but must be a whole number"},
      {R"({"sram_blocks": 1e30})", "from 0 to 1073741824"},
      {R"({"range_bits": 65})", "range_bits is 65, but must be a whole number from 0 to 64"},
      {R"({"stages": "12"})", "stages must hold numbers"},
      {R"({"stages": null})", "stages is null; give a number"},
      {R"({"stages": true})", "stages must hold numbers"},
      {R"({"stages": 3, "stages": 4})", "\"stages\" is given twice"},
      {R"({"base": "tofino3"})", "base is \"tofino3\", not one of tofino1, tofino2, bmv2"},
      {R"({"name": 3})", "name must hold text"},
      {R"({"name": " "})", "must be one line of text"},
      {R"({"name": "a\nb"})", "must be one line of text"},
      {"[12]", "the document must be an object"},
      {R"({"stages": 1)", "truncated"},
  };
  for (const auto& bad : cases) CHECK_THROWS_WITH(profile_from(bad.first), says(bad.second));
  CHECK_THROWS_WITH(innet::load_profile("absent.json"), says("absent.json: cannot be read"));
  CHECK_THROWS_WITH(innet::load_profile(support::source_path("examples/traffic/schema.json")),
                    says("schema.json: the document has the unknown member \"features\""));
}
