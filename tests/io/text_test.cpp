#include <arpa/inet.h>

#include <random>
#include <sstream>

#include <innet/io/rows/sure_values.hpp>
#include <innet/io/text/csv.hpp>

#include "support/catch.hpp"
#include "support/short_cuts.hpp"

namespace text_test {

using namespace innet;
using namespace innet::detail;

std::string draw_text(std::mt19937_64& random, std::string_view letters, std::size_t most) {
  std::string text(random() % (most + 1), ' ');
  for (char& c : text) c = letters[random() % letters.size()];
  return text;
}

std::string draw_address(std::mt19937_64& random) {
  const auto part = [&] { return random() % 3 == 0 ? random() % 12 : random() % 256; };
  return concat(part(), '.', part(), '.', part(), '.', part());
}

/// As Python, NumPy, printf and tshark write one.
std::string draw_number(std::mt19937_64& random) {
  const double value = std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())),
                                  -45 - static_cast<int>(random() % 25));
  std::array<char, 64> text{};
  const auto printed = [&](std::chars_format format, int places) {
    return std::string(text.data(),
                       std::to_chars(text.begin(), text.end(), value, format, places).ptr);
  };
  switch (random() % 5) {
    case 0:
      return concat(value);
    case 1:
      return printed(std::chars_format::scientific, 18);
    case 2:
      return printed(std::chars_format::fixed, static_cast<int>(random() % 13));
    case 3:
      return concat(random() >> (12 + random() % 52));
    default:
      return draw_address(random);
  }
}

TEST_CASE("a short cut gives the very number that from_chars does, or declines") {
  std::mt19937_64 random(1);
  constexpr int rounds = 30'000;
  constexpr std::string_view letters = "0123456789.-+e,/: \xb0";
  int taken = 0;
  for (int round = 0; round < rounds; ++round) {
    const auto number = draw_number(random);
    auto damaged = number;
    damaged.replace(random() % number.size(), random() % 3, draw_text(random, letters, 2));
    const char filler = letters[random() % letters.size()];
    for (const auto& cell : {number, damaged, draw_text(random, "0099.-", 34)}) {
      if (!support::short_cuts_on(cell, filler).is_right) FAIL(cell);
    }
    taken += support::short_cuts_on(number, filler).is_taken ? 1 : 0;
  }
  // Each of the first three is half way between two doubles.
  for (const auto* cell : {"9007199254740993", "9007199254740993.0", "4503599627370496.5", "-0",
                           ".", "-.", "-", "-0.000000000000000000e+00", "18446744073709551.616"}) {
    CHECK(support::short_cuts_on(cell, '7').is_right);
  }
#ifdef __x86_64__
  CHECK(taken > rounds * 95 / 100);
#endif
}

TEST_CASE("a dotted address is what inet_pton takes") {
  std::mt19937_64 random(2);
  for (int round = 0; round < 10'000; ++round) {
    auto text = draw_address(random);
    text.replace(random() % text.size(), random() % 2, draw_text(random, "0256.-a ", 1));
    in_addr theirs{};
    const bool is_address = inet_pton(AF_INET, text.c_str(), &theirs) == 1;
    const auto own = dotted_address(text);
    if (own.has_value() != is_address || own.value_or(0) != ntohl(theirs.s_addr) * is_address)
      FAIL(text);
  }
  CHECK(dotted_address("192.0.2.1") == 0xc0000201);
}

TEST_CASE("a line is split alike in place and as any other text") {
  std::mt19937_64 random(3);
  CsvCells quick;
  CsvCells usual;
  for (int round = 0; round < 3'000; ++round) {
    const auto letters = std::string_view("12,,;\t \xc3!\"").substr(0, 4 + random() % 7);
    auto text = draw_text(random, letters, round % 2 == 0 ? 200 : 3);
    while (round % 2 == 1 && random() % 6 != 0)
      append(text, ",\"", draw_text(random, letters.substr(random() % 4), 2), '"');
    std::istringstream in(text + "\n1,2");
    LineReader lines(in);
    PaddedText line;
    REQUIRE(lines.next(line));
    const char separator = ",;\t "[random() % 4];
    const auto state = split_cells(std::string_view(line), separator, usual);
    REQUIRE(split_cells(line, separator, quick) == state);
    REQUIRE(quick == usual);
  }
}

/// Has only a few bytes ready at a time, as a pipe may.
class Trickle : public std::streambuf {
 public:
  Trickle(std::string text, std::size_t step) : text_(std::move(text)), step_(step) {}

 private:
  int_type underflow() override {
    if (given_ == text_.size()) return traits_type::eof();
    char* const first = &text_[given_];
    given_ = std::min(given_ + step_, text_.size());
    setg(first, first, text_.data() + given_);
    return traits_type::to_int_type(*first);
  }

  std::string text_;
  std::size_t step_;
  std::size_t given_ = 0;
};

TEST_CASE("lines end alike, however their bytes come") {
  const std::string wide(130, 'x');
  for (std::size_t step = 1; step < 150; ++step) {
    Trickle bytes(concat(byte_order_mark, "a\r\n\r\nb\rc\n", wide, "\r\r\nd"), step);
    std::istream in(&bytes);
    LineReader lines(in);
    std::string all;
    while (lines.append_to(all)) all += '|';
    REQUIRE(all == concat("a||b|c|", wide, "||d|"));
  }
}

TEST_CASE("a feature takes every value that is sure") {
  const std::vector<Feature> features{{"a", FeatureType("u8")},
                                      {"b", FeatureType("i16").or_missing()},
                                      {"c", FeatureType("u32"), "", {{3, 9}}},
                                      {"d", FeatureType("f32")},
                                      {"e", FeatureType("f32"), "", {{0, 0.1}}},
                                      {"f", FeatureType("f64"), "", {{-2.5, 1e300}}},
                                      {"g", FeatureType::q3_13(0, 9)}};
  for (const Feature& feature : features) {
    int sure = 0;
    for (const double size : {0.0, 0.1, 0.11, 2.0, 2.5, 3.0, 9.0, 10.0, 255.0, 256.0, 32768.0,
                              3.4e38, 3.5e38, HUGE_VAL, std::nan("")}) {
      for (const double value : {size, -size}) {
        if (!SureValues(feature).has(value)) continue;
        CHECK(valid_key(feature, value));
        ++sure;
      }
    }
    CHECK(sure >= 2);
    for (const std::uint64_t count :
         {0ULL, 1ULL, 2ULL, 3ULL, 9ULL, 10ULL, 255ULL, 256ULL, 32768ULL})
      CHECK(SureValues(feature).has_count(count) == SureValues(feature).has(double(count)));
    CHECK_FALSE(SureValues(feature).has_count(digits::declined));
  }
}

}  // namespace text_test
