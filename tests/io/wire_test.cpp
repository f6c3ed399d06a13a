#include <cmath>

#include <innet/io/wire_frames.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/models.hpp"

using namespace innet;
using namespace support;

namespace {

wire::Bytes bytes_from_hex(std::string_view text) {
  wire::Bytes bytes;
  for (auto part : detail::split(text, ' ')) {
    for (; !part.empty(); part.remove_prefix(2)) {
      bytes.push_back(detail::parse_number<std::uint8_t>(part.substr(0, 2), 16).value());
    }
  }
  return bytes;
}

wire::Bytes copy_of(wire::View view) { return {view.begin(), view.end()}; }

/// Whether `decode` refuses every shorter start of `bytes`. Each is a copy, so that ASan sees its
/// end.
template <class Decode>
bool refuses_every_cut(wire::View bytes, const Decode& decode) {
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    if (decode(copy_of(bytes.first(size)))) return false;
  }
  return decode(bytes).has_value();
}

}  // namespace

TEST_CASE("a request holds each feature big-endian, in whole bytes") {
  auto schema = schema_of({"u1", "u12", "i7", "i20", "i32", "u32", "f32"});
  schema.features.push_back({"q", FeatureType::q3_13(10, 20)});
  const Row row{1, 0xabc, -2, -524'288, -1, 4'294'967'295, -1.5, 12.5};
  const auto bytes = bytes_from_hex("01 0abc fe f80000 ffffffff ffffffff bfc00000 0800");
  REQUIRE(wire::encode_request(schema, row) == bytes);
  REQUIRE(
      refuses_every_cut(bytes, [&](wire::View cut) { return wire::decode_request(schema, cut); }));

  const auto rest = bytes_from_hex("0102");
  const auto longer = wire::encode_request(schema, row, rest);
  const auto request = wire::decode_request(schema, longer).value();
  REQUIRE(request.row == row);
  REQUIRE(copy_of(request.rest) == rest);

  const auto real = schema_of({"f32"});
  REQUIRE(
      std::isnan(wire::decode_request(real, wire::encode_request(real, Row{NAN})).value().row[0]));
  REQUIRE_THROWS_WITH(wire::encode_request(schema_of({"u4"}), Row{16}), says("outside its type"));
  REQUIRE_THROWS_WITH(wire::encode_request(schema, Row{1}), says("the row has 1 values"));
}

TEST_CASE("of all pairs of bytes, only a feature's own values are a request") {
  const std::vector<std::tuple<Feature, double, double, int>> cases{
      {{"x", FeatureType("u9")}, 0, 511, 512},
      {{"x", FeatureType("i10")}, -512, 511, 1024},
      {{"x", FeatureType("i16"), "", {{-3, 300}}}, -3, 300, 304},
      {{"x", FeatureType::q3_13(-1, 7)}, -1, 7, 8193}};
  for (const auto& [feature, least, most, count] : cases) {
    const Schema schema{{feature}};
    Row values;
    for (unsigned bits = 0; bits < 65'536; ++bits) {
      const wire::Bytes bytes{static_cast<std::uint8_t>(bits >> 8U),
                              static_cast<std::uint8_t>(bits)};
      const auto request = wire::decode_request(schema, bytes);
      if (request && wire::encode_request(schema, request->row) != bytes) FAIL(bits);
      if (request) values.push_back(request->row[0]);
    }
    REQUIRE(std::ssize(values) == count);
    REQUIRE(*std::min_element(values.begin(), values.end()) == least);
    REQUIRE(*std::max_element(values.begin(), values.end()) == most);
  }
}

TEST_CASE("a reply holds a label, or a regressor's scores") {
  const auto bytes = wire::encode_reply(0x0102, bytes_from_hex("ee"));
  REQUIRE(bytes == bytes_from_hex("00000102 ee"));
  REQUIRE(wire::decode_reply(bytes).value().prediction.label == 0x0102);
  REQUIRE(refuses_every_cut(wire::encode_reply(7),
                            [](wire::View cut) { return wire::decode_reply(cut); }));

  auto pipeline = every_step();
  pipeline.outputs = {{0, 0.5, -1}, {1}};
  const auto decode = [&](wire::View payload) { return wire::decode_reply(pipeline, payload); };
  const auto scores = bytes_from_hex("0000000000000fff 000000000000007f");
  REQUIRE(decode(scores).value().prediction.values == Row{2046.5, 127});
  REQUIRE(refuses_every_cut(scores, decode));
  REQUIRE(!decode(bytes_from_hex("0000000000001000 0000000000000000")));

  pipeline.classes = {"a", "b"};
  REQUIRE(decode(wire::encode_reply(1)).value().prediction.label == 1);
  REQUIRE(!decode(wire::encode_reply(2)));
}

TEST_CASE("frames carry a payload there and back") {
  const auto payload = bytes_from_hex("abcd");
  const auto frame = wire::request_frame({0x0200'0000'00aa, 0xc000'0201, 40'000},
                                         {0x0200'0000'00bb, 0xc000'0202}, payload);
  REQUIRE(frame == bytes_from_hex("0200000000bb 0200000000aa 4d49"
                                  " 4500001e 00010000 4011f6ca c0000201 c0000202"
                                  " 9c40138d 000a0000 abcd"));
  REQUIRE(copy_of(wire::request_payload(frame).value()) == payload);
  REQUIRE(refuses_every_cut(frame, wire::request_payload));

  const auto reply = wire::reply_frame(frame, wire::encode_reply(3)).value();
  REQUIRE(copy_of(wire::reply_payload(reply).value()) == wire::encode_reply(3));
  REQUIRE(refuses_every_cut(reply, wire::reply_payload));
  REQUIRE(!wire::request_payload(reply));
  REQUIRE(!wire::reply_payload(frame));
  REQUIRE(!wire::reply_frame(reply, payload));

  // The IP version, its header length, its total length, and the UDP length both ways.
  for (const auto& [at, byte] :
       {std::pair{14U, 0x65}, {14U, 0x44}, {17U, 29}, {16U, 5}, {39U, 7}, {39U, 11}}) {
    auto bad = frame;
    bad[at] = static_cast<std::uint8_t>(byte);
    REQUIRE(!wire::request_payload(bad));
  }
  REQUIRE_THROWS_WITH(wire::request_frame({}, {}, wire::Bytes(65'508)), says("does not fit UDP"));
  REQUIRE(!wire::reply_frame(frame, wire::Bytes(65'508)));
}
