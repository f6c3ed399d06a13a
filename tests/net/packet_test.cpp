#include <map>
#include <random>

#include <innet/net/packet.hpp>

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace innet;
using detail::concat;
using Bytes = std::vector<std::uint8_t>;
using NamedValues = std::map<std::string_view, std::uint32_t>;

namespace {

Bytes from_hex(std::string text) {
  std::erase(text, ' ');
  Bytes bytes(text.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = detail::parse_number<std::uint8_t>(text.substr(2 * i, 2), 16).value();
  }
  return bytes;
}

/// The fields that are not 0, but for frame.len. The cases here give the values of the first 40, so
/// that a new field needs no change to them. The system tests compare every field with tshark.
NamedValues values_of(const Packet& packet) {
  NamedValues values;
  for (const auto& field : std::span(detail::packet_fields).first(40)) {
    if (const auto value = packet.read(HeaderField(field.name))) values[field.name] = value;
  }
  values.erase("frame.len");
  return values;
}

/// Of two values for a field, the later counts.
NamedValues merged(std::initializer_list<NamedValues> parts) {
  NamedValues all;
  for (const auto& part : parts) {
    for (const auto& [name, value] : part) all[name] = value;
  }
  std::erase_if(all, [](const auto& field) { return field.second == 0; });
  return all;
}

constexpr auto macs = "020000000001 020000000002";
// As far as its last field.
constexpr auto tcp = detail::reads_tcp_end ? "04d2 0050 00000001 00000002 51 92 0200 abcd 0007"
                                           : "04d2 0050 00000001 00000002 51 92 0200";
constexpr auto udp = "0035 14e9 0008 0000";

std::string ipv4(const char* start = "45 b8 0064", const char* fragment = "4000") {
  return concat(start, "1234", fragment, "40 06 0000 c0000201 c6336402");
}

std::string ipv6(const char* length_and_next = "0064 11") {
  return concat("6b8fffff", length_and_next, "03 20010db8 00000000 00000000 00000001",
                "20010db8 00000000 00000000 00000002");
}

/// It ends with the last byte that is read.
struct Case {
  const char* name;
  LinkType link;
  std::string hex;
  NamedValues values;
};

std::vector<Case> cases() {
  const NamedValues in_ipv4{{"ip.version", 4},     {"ip.hdr_len", 20}, {"ip.dsfield", 0xb8},
                            {"ip.len", 100},       {"ip.id", 0x1234},  {"ip.flags.df", 1},
                            {"ip.ttl", 64},        {"ip.proto", 6},    {"ip.src", 0xc0000201},
                            {"ip.dst", 0xc6336402}};
  const NamedValues in_ipv6{
      {"ip.version", 6}, {"ip.dsfield", 0xb8},       {"ip.len", 140},
      {"ip.ttl", 3},     {"ip.proto", 17},           {"ipv6.src.0", 0x20010db8},
      {"ipv6.src.3", 1}, {"ipv6.dst.0", 0x20010db8}, {"ipv6.dst.3", 2}};
  const NamedValues in_tcp{{"l4.srcport", 1234},  {"l4.dstport", 80},
                           {"tcp.srcport", 1234}, {"tcp.dstport", 80},
                           {"tcp.hdr_len", 20},   {"tcp.flags", 0x92},
                           {"tcp.flags.syn", 1},  {"tcp.flags.ack", 1},
                           {"tcp.flags.cwr", 1},  {"tcp.window_size_value", 512}};
  const NamedValues in_udp{{"l4.srcport", 53},
                           {"l4.dstport", 5353},
                           {"udp.srcport", 53},
                           {"udp.dstport", 5353},
                           {"udp.length", 8}};
  const auto v4 = concat(ipv4(), tcp);
  const auto v6 = concat(ipv6(), udp);
  const auto of_v4 = merged({in_ipv4, in_tcp});
  const auto of_v6 = merged({in_ipv6, in_udp});
  const auto type = [](std::uint32_t value) { return NamedValues{{"eth.type", value}}; };
  constexpr auto ethernet = LinkType::ethernet;
  constexpr auto raw = LinkType::raw_ip;
  return {
      {"IPv4", ethernet, concat(macs, "0800", v4), merged({of_v4, type(0x0800)})},
      {"IPv6", ethernet, concat(macs, "86dd", v6), merged({of_v6, type(0x86dd)})},
      {"a request", ethernet, concat(macs, "4d49", v4), merged({of_v4, type(0x4d49)})},
      {"ARP", ethernet, concat(macs, "0806"), type(0x0806)},
      {"VLANs", ethernet,
       concat(macs, "88a8 0001 9100 e002 8100 0003 8100 0004 8100 0005 0800", v4),
       merged({of_v4, type(0x88a8), {{"vlan.id", 2}}})},
      {"a priority tag", ethernet, concat(macs, "8100 e000 8100 0003 86dd", v6),
       merged({of_v6, type(0x8100)})},
      {"MPLS", ethernet, concat(macs, "8847 00064040 000c8140", v4), merged({of_v4, type(0x8847)})},
      {"a pseudowire", ethernet, concat(macs, "8847 000c8140 00000000", macs, "8100 0009 0800", v4),
       merged({of_v4, type(0x8847), {{"vlan.id", 9}}})},
      {"SNAP", ethernet, concat(macs, "006c aaaa03 000000 0800", v4), of_v4},
      {"PPPoE", ethernet, concat(macs, "8864 1100 0001 008e 0057", v6),
       merged({of_v6, type(0x8864)})},
      {"NSH", ethernet, concat(macs, "894f 0fc3 02 01 000001ff 00000000", v4),
       merged({of_v4, type(0x894f)})},
      {"cooked", LinkType::linux_cooked, concat("0000 0001 0006 0200000000010000 0800", v4), of_v4},
      {"cooked v2", LinkType::linux_cooked_v2,
       concat("86dd 0000 00000002 0001 00 06 0200000000010000", v6), of_v6},
      {"little-endian loopback", LinkType::loopback, concat("02000000", v4), of_v4},
      {"big-endian loopback", LinkType::loopback, concat("0000001e", v6), of_v6},
      {"options", raw, concat(ipv4("47 b8 0064"), "01010101 01010101", tcp),
       merged({of_v4, {{"ip.hdr_len", 28}}})},
      {"segmentation offload", raw, concat(ipv4("45 b8 0000"), tcp),
       merged({of_v4, {{"ip.len", 70'000}}})},
      {"a first fragment", raw, concat(ipv4("45 b8 0064", "6000"), tcp),
       merged({of_v4, {{"ip.flags.mf", 1}}})},
      {"extension headers", raw,
       concat(ipv6("0064 00"), "2b00 000000000000", "3c01 000000000000 0000000000000000",
              "2c00 000000000000", "33ff 0001 00000001", "1101 000000000000 00000000", udp),
       of_v6},
      {"a jumbogram", raw, concat(ipv6("0000 00"), "1100 c204 00010000", udp),
       merged({of_v6, {{"ip.len", 70'000}}})},
      {"radiotap", LinkType::radiotap,
       concat("0000 0900 02000000 20", "8801 0000", macs, "020000000003 0000 0000 0000",
              "aaaa03 000000 0800", v4),
       of_v4},
      {"PPP", LinkType::ppp, concat("ff03 0057", v6), of_v6},
      {"Cisco HDLC", LinkType::cisco_hdlc, concat("0f00 0800", v4), of_v4},
  };
}

}  // namespace

TEST_CASE("each encapsulation gives its fields") {
  for (const auto& [name, link, hex, values] : cases()) {
    INFO(name);
    const Bytes bytes = from_hex(hex);
    const Packet packet(link, bytes, 70'000);
    CHECK(values_of(packet) == values);
    CHECK(packet.read(HeaderField("frame.len")) == 70'000);
    CHECK_FALSE(packet.headers_cut_short());
  }
}

TEST_CASE("a truncated packet gives each field's value or 0") {
  for (const auto& test : cases()) {
    const Bytes whole = from_hex(test.hex);
    const Packet uncut(test.link, whole, 70'000);
    for (std::ptrdiff_t size = 0; size < std::ssize(whole); ++size) {
      CAPTURE(test.name, size);
      const Bytes bytes(whole.begin(), whole.begin() + size);
      const Packet packet(test.link, bytes, 70'000);
      for (const auto& field : detail::packet_fields) {
        const HeaderField own(field.name);
        REQUIRE((packet.is_cut_off(own) ||
                 (packet.read(own) == uncut.read(own) && packet.has(own) == uncut.has(own))));
      }
      auto values = values_of(packet);
      values.erase("ip.proto");  // It may be that of an extension header.
      REQUIRE(std::includes(test.values.begin(), test.values.end(), values.begin(), values.end()));
      REQUIRE(packet.headers_cut_short());
      REQUIRE_FALSE(Packet(test.link, bytes, bytes.size()).headers_cut_short());
    }
  }
}

TEST_CASE("what only looks like a transport header is not read") {
  for (const auto& hex : {
           concat(ipv4("45 b8 0064", "0001"), tcp),  // Later fragments.
           concat(ipv6("0064 2c"), "1100 0008 00000001", udp),
           concat(ipv4("45 b8 0014"), tcp),  // Trailers.
           concat(ipv6("0008 3c"), "1100 000000000000", udp),
           concat(ipv4("44 b8 0064"), tcp),  // Bad lengths.
           concat(ipv4("45 b8 0008"), tcp),
           concat(ipv4("4f b8 0064"), tcp),
           concat(ipv6("0064 3c"), "11ff 000000000000", udp),
       }) {
    CAPTURE(hex);
    const Bytes bytes = from_hex(hex);
    const Packet packet(LinkType::raw_ip, bytes, bytes.size());
    CHECK(packet.protocol() == (packet.ip_version() == 4 ? 6 : 17));
    CHECK(packet.source_port() == 0);
    CHECK(packet.read(HeaderField("tcp.flags")) == 0);
    CHECK_FALSE(packet.headers_cut_short());
  }
}

TEST_CASE("a header of the wrong version is not IP") {
  for (const auto& hex : {concat(macs, "0800", ipv6()), concat(macs, "86dd", ipv4(), tcp, udp)}) {
    const Bytes bytes = from_hex(hex);
    CHECK(values_of(Packet(LinkType::ethernet, bytes, bytes.size())).size() == 1);
  }
}

TEST_CASE("a packet is a view that does not allocate") {
  const Bytes v4 = from_hex(concat(ipv4(), tcp));
  const Bytes v6 = from_hex(concat(ipv6(), udp));
  const auto before = support::allocations();
  const Packet four(LinkType::raw_ip, v4, v4.size());
  const Packet six(LinkType::raw_ip, v6, v6.size());
  const auto window = four.read(HeaderField("tcp.window_size_value"));
  const auto after = support::allocations();
  CHECK(after == before);
  CHECK(window == 512);
  CHECK(four.source_address().data() == &v4[12]);
  CHECK(four.destination_address().data() == &v4[16]);
  CHECK(six.source_address().data() == &v6[8]);
  CHECK(six.destination_address().data() == &v6[24]);
}

TEST_CASE("random bytes give consistent fields") {
  std::mt19937 random(1);
  const auto seeds = cases();
  for (int round = 0; round < 5'000; ++round) {
    const Case& seed = seeds[random() % seeds.size()];
    Bytes changed = from_hex(seed.hex);
    for (auto changes = round % 4 == 0 ? 200 : random() % 6; changes > 0; --changes) {
      changed[random() % changed.size()] = static_cast<std::uint8_t>(random());
    }
    changed.resize(changed.size() - 8 + random() % 32);
    const Bytes bytes = changed;  // With no spare capacity, for the sanitizer.
    const Packet packet(seed.link, bytes, random() % 200);
    auto values = values_of(packet);
    const auto version = packet.ip_version();
    const std::size_t address_size = version == 4 ? 4 : version == 6 ? 16 : 0;
    CAPTURE(round);
    REQUIRE((version == values["ip.version"] && packet.protocol() == values["ip.proto"] &&
             packet.source_port() == values["l4.srcport"] &&
             packet.destination_port() == values["l4.dstport"] &&
             packet.source_address().size() == address_size &&
             packet.destination_address().size() == address_size));
  }
}

TEST_CASE("a packet has the fields of its own headers") {
  const auto has = [](const std::string& hex, std::string_view field) {
    const Bytes bytes = from_hex(hex);
    return Packet(LinkType::raw_ip, bytes, bytes.size()).has(HeaderField(field));
  };
  for (const auto* field : {"ip.src", "tcp.srcport", "tcp.flags.fin"}) {
    CHECK(has(concat(ipv4(), tcp), field));
    CHECK_FALSE(has(concat(ipv6(), udp), field));
  }
  CHECK(has(concat(ipv6(), udp), "l4.dstport"));
  CHECK_FALSE(has(concat(ipv4("45 b8 0064", "0001"), tcp), "l4.dstport"));
}

TEST_CASE("an unknown field is refused") {
  CHECK_THROWS_WITH(HeaderField("ip.size"), says("\"ip.size\"") && says("udp.length"));
}

TEST_CASE("a place can be any bits of a header") {
  namespace in = detail::in;
  using detail::host::bits_at;
  const Bytes bytes = from_hex(concat(macs, "8100 b007 86dd", ipv6("0064 06"), tcp));
  detail::PacketHeaders headers;
  detail::HeaderParser(LinkType::ethernet, bytes, 200, headers).run();
  CHECK(bits_at<in::ethernet(48, 24)>(headers) == 0x020000);
  CHECK(bits_at<in::vlan(0, 3)>(headers) == 5);
  CHECK(bits_at<in::ipv6(12, 20)>(headers) == 0xfffff);
  CHECK(bits_at<in::tcp(64, 32)>(headers) == 2);
  CHECK(bits_at<in::tcp(100, 12)>(headers) == 0x192);
  CHECK(bits_at<in::udp(0, 16)>(headers) == 0);
}

TEST_CASE("a descriptor that no parser could follow is refused") {
  namespace in = detail::in;
  using detail::PacketField;
  CHECK_THROWS_WITH(in::ipv4(152, 16), says("within one part"));
  CHECK_THROWS_WITH(in::tcp(24, 16), says("within one part"));
  CHECK_THROWS_WITH(in::ipv6(4, 32), says("within four bytes"));
  CHECK_THROWS_WITH(PacketField("x", 4, in::ipv4(4, 4).shifted_left(2)), says("must hold"));
  CHECK_THROWS_WITH(PacketField("x", 8, in::tcp(0, 8), in::udp(0, 8)), says("of two places"));
}

TEST_CASE("the manual lists each packet field once, with its type") {
  const auto page = support::read_source("docs/reference/packets.md");
  const auto start = page.find("| Fields | Type |");
  const auto table = page.substr(start, page.find("\n\n", start) - start);
  std::vector<std::string> listed;
  for (const auto row : detail::split(table, '\n')) {
    if (!row.starts_with("| `")) continue;
    const auto cells = detail::split(row, '|');
    for (const auto name : detail::split(cells[0], ',')) {
      listed.push_back(concat(name, " ", cells[1]));
    }
  }
  for (const auto& field : detail::packet_fields) {
    const auto entry = concat("`", field.name, "` u", field.width);
    CAPTURE(entry);
    CHECK(std::erase(listed, entry) == 1);
  }
  CHECK(detail::join(listed, ", ").empty());
}
