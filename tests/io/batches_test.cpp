#include <random>

#include "support/catch.hpp"
#include "support/streamed.hpp"

namespace batches_test {

using namespace innet;
using Lines = std::vector<std::string>;

/// Mostly `usual` lines, and now and then an `odd` one.
std::string draw_text(std::mt19937& random, std::string text, const Lines& usual,
                      const Lines& odd) {
  const std::string end = random() % 3 == 0 ? "\r\n" : "\n";
  const auto rarity = 5 + random() % 200;
  for (auto count = random() % 150; count > 0; --count) {
    const Lines& lines = random() % rarity == 0 ? odd : usual;
    text += end + lines[random() % lines.size()];
  }
  return random() % 2 == 0 ? text : text + end;
}

/// `stream(how)` reads one text. Returns how many parts were read by copies of the reader.
std::size_t require_as_on_one_thread(std::mt19937& random, const auto& stream) {
  const auto alone = stream(support::Streaming{}).outcome;
  const auto in_parts = stream(support::Streaming{2, 1 + random() % 60});
  REQUIRE(in_parts.outcome == alone);
  REQUIRE(stream(support::Streaming{3, 0}).outcome == alone);
  return in_parts.parts;
}

TEST_CASE("threads read the same rows, notes and first error as one does") {
  Schema schema{{{"tcp.flags", FeatureType("u8"), "tcp.flags"}, {"rate"}, {"kind"}}};
  schema.features[2].categories = {"tcp", "udp"};
  schema.features[2].unseen = Unseen::other;
  const Lines odd{"",
                  ";;;",
                  "rate;tcp.flags;kind;note",
                  "tcp.flags;rate;kind;note",
                  "1;2;;\"a\n3;4;udp;\n5;6;udp;b\"",
                  "1;2;;\"never closed",
                  "1;2.5;;",
                  "1;2.500;;",
                  "1;2;1;",
                  "1;2;other;",
                  "256;2;;",
                  "1;2;;;",
                  "1;2;;\r3;4;;"};
  std::size_t parts = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    Lines usual{"1;2;;", "17;300;;a b", ";4;;", "255;-1;NA;\"c;d\""};
    if (seed % 2 == 0) usual.insert(usual.end(), {"2;7;tcp;", "3;8;new;"});
    const auto text = draw_text(random, "tcp.flags;rate;kind;note", usual, odd);
    CAPTURE(seed);
    parts += require_as_on_one_thread(
        random, [&](auto how) { return support::streamed_rows(text, schema, how); });
  }
  CHECK(parts > 1'000);
}

TEST_CASE("threads see a blank line in one column, wherever a part ends") {
  for (std::size_t part_bytes = 1; part_bytes < 12; ++part_bytes) {
    CHECK_THAT(
        support::streamed_rows("a\n1\n2\n3\n4\n5\n\n6\n7\n", {{{"a"}}}, {2, part_bytes}).outcome,
        says("1 2 3 4 5 line 8: a blank line before it"));
  }
}

TEST_CASE("threads read the same headers, notes and first error of a trace as one does") {
  std::size_t parts = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto text =
        seed % 2 == 0
            ? draw_text(random, "A title", {"1\t2\t3\t4\t6", "10.0.0.1 4294967295 80 443 17"},
                        {"", "# Some words", "::1 ::2 1 2 6", "1 2 3 4 6 7", "1 2 65536 4 6"})
            : draw_text(random, "ip.src,ip.dst,ip.proto,tcp.srcport,tcp.dstport",
                        {"10.0.0.1,10.0.0.2,6,80,81", "10.0.0.1,10.0.0.3,1,,"},
                        {",,,,", "10.0.0.1,10.0.0.2,6,,", ",,,,", "10.0.0.256,10.0.0.2,6,1,2"});
    CAPTURE(seed);
    parts += require_as_on_one_thread(random,
                                      [&](auto how) { return support::streamed_trace(text, how); });
  }
  CHECK(parts > 500);
}

}  // namespace batches_test
