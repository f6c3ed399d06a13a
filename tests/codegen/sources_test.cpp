#include <sstream>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/tna/sources.hpp>
#include <innet/codegen/v1model/sources.hpp>

#include "support/catch.hpp"

TEST_CASE("a target's source is filled with values, lines and the chosen sides of its ifs") {
  constexpr std::string_view source = R"(int INNET_NAME_size = INNET_SIZE_2;
#if INNET_YES
#if defined(OWN)
    // INNET_LINES: a remark.
#else
#if !INNET_YES
never INNET_UNKNOWN
#else
INNET_TEXT
#endif
#endif
#else
#ifdef OWN
never
#endif
#endif
)";
  std::ostringstream text;
  innet::detail::Writer out(text);
  const auto lines = [&] {
    out.open("if (x)");
    out.line("y;");
    out.close();
  };
  out.fill(source, {{"NAME", "own"},
                    {"SIZE_2", 12},
                    {"YES", true},
                    {"TEXT", "INNET_NAME stays"},
                    {"LINES", lines}});
  CHECK(text.str() == R"(int own_size = 12;
#if defined(OWN)
    if (x) {
        y;
    }
#else
INNET_NAME stays
#endif
)");
  CHECK_THROWS_WITH(out.fill("INNET_NAMES\n", {{"NAME", 1}}), says("no value for INNET_NAMES"));
  CHECK_THROWS_WITH(out.fill("f() { /* INNET_LINES */ }\n", {{"LINES", lines}}),
                    says("a line of its own"));
}

TEST_CASE("a field may lie across the members of a P4 header") {
  using namespace innet::detail;
  const PacketField flags("tcp.all_flags", 12, in::tcp(102, 10));
  CHECK(p4::value_of(flags) ==
        "hdr.tcp.isValid() ? (bit<32>) (hdr.tcp.reserved[1:0] ++ hdr.tcp.flags) : 0");
  std::string copies;
  for (const auto& source : tna::sources_of(flags)) {
    copies += concat(source.bits.text(), " << ", source.shift, ";");
  }
  CHECK(copies == "hdr.tcp.reserved[1:0] << 8;hdr.tcp.flags << 0;");
}

TEST_CASE("both P4 programs find a place at the edge of each header") {
  using namespace innet::detail;
  const auto in_both = [](const Place& place, const std::string& member) {
    CHECK(p4::bits_at(place).ends_with(member));
    CHECK(tna::sources_of({"x", 32, place}).at(0).bits.text().ends_with(member));
  };
  in_both(in::ethernet(88, 8), ".source[7:0]");
  in_both(in::vlan(0, 3), ".vlan[15:13]");
  in_both(in::ipv4(152, 8), ".destination[7:0]");
  in_both(in::ipv6(312, 8), ".destination[7:0]");
  in_both(in::tcp(144, 16), ".urgent_pointer");
  in_both(in::udp(48, 16), ".checksum");
}
