#include <sstream>

#include <innet/io/rules.hpp>
#include <innet/io/trace.hpp>

#include "support/catch.hpp"

using namespace innet;

namespace {

RuleFile rules_in(const std::string& text, const RuleOptions& options = {}) {
  std::istringstream in(text);
  return read_rules(in, options);
}

/// Rules that all match one header, with more columns. `cells` has those of each line.
std::string with_columns(const std::string& names, const std::vector<std::string>& cells) {
  auto text = detail::concat("src,dst,sport,dport,proto,", names, '\n');
  for (const auto& own : cells) text += detail::concat("::/0,::/0,1:2,3:4,6/255,", own, '\n');
  return text;
}

std::vector<std::int32_t> order_of(const RuleFile& file) {
  std::vector<std::int32_t> order;
  order.reserve(file.rules.size());
  for (std::size_t r = 0; r < file.rules.size(); ++r) {
    order.push_back(file.position(static_cast<std::int32_t>(r)));
  }
  return order;
}

std::vector<std::uint32_t> headers_in(const std::string& text) {
  std::istringstream in(text);
  TraceReader reader(in);
  std::vector<std::uint32_t> words;
  while (const auto header = reader.next()) header->append_to(words);
  return words;
}

bool holds(const RuleFile& file, const std::vector<ValueRange>& expected) {
  return file.rules.size() == 1 &&
         std::equal(expected.begin(), expected.end(), file.rules[0].begin(), file.rules[0].end());
}

}  // namespace

TEST_CASE("A rule reads the same in every spelling") {
  for (const auto* text : {
           "@10.1.0.0/16\t192.0.2.7/32\t0 : 65535\t80 : 88\t0x06/0xFF\n",
           "@10.1.0.0/16\t192.0.2.7/32\t0 : 65535\t80 : 88\t0x06/0xFF\t0x0000/0x0000\t\r\n",
           "\xEF\xBB\xBF# A comment\r\r  @10.1.0.0/16  192.0.2.7/32 0:65535 80 :88 6/255 # web",
           "10.1.0.0/16,192.0.2.7/32,0: 0xffff,80 : 88,0X6/0xff,,\n,,,\n",
           "\"@10.1.0.0/16\";\"192.0.2.7/32\";\"0 : 65535\";\"80 : 88\";\"0x06/0xFF\"\n",
           "@ 10.1.0.0/16 192.0.2.7/32 0 : 65535 80 : 88 0x06/0xFF",
       }) {
    CAPTURE(text);
    const auto file = rules_in(text);
    CHECK(holds(
        file, {{0x0a010000, 0x0a01ffff}, {0xc0000207, 0xc0000207}, {0, 65'535}, {80, 88}, {6, 6}}));
    CHECK(file.notes.empty());
    CHECK(detail::classbench::looks_like_rules(
        std::string_view(text).substr(*text == '\xEF' ? 3 : 0)));
  }
  CHECK(rules_in("# Nothing\n\n").rules.size() == 0);
  CHECK(rules_in("").rules.size() == 0);
  CHECK(detail::classbench::looks_like_rules("Our rules\n::/0 ::/0 0 : 1 0 : 1 0/0"));
  CHECK_FALSE(detail::classbench::looks_like_rules("tree\nversion=v4\n"));
}

TEST_CASE("What a rule file has beside its rules is noted") {
  const std::vector<ValueRange> expected{
      {0x0a000000, 0x0affffff}, {0, 0xffffffff}, {1, 2}, {3, 4}, {6, 6}};
  for (const auto& [text, note] : std::vector<std::pair<std::string, std::string>>{
           {"Office\nSaved 2024-01-05 10:30\n10.0.0.0/8 0.0.0.0/0 1:2 3:4 6/255",
            "line 1 and 1 more: taken as a title, and not read"},
           {"10.0.0.0/8 0.0.0.0/0 1:2 3:4 6/255 allow ssh from 2 of the offices to all of the "
            "hosts",
            "line 1: the text after the rule is taken as a comment"},
           {"flags dst src sport dport proto\n1/1 0.0.0.0/0 10.0.0.0/8 1 : 2 3 : 4 6/255",
            "line 2: the flags column is not matched, since a five-tuple has no flags"},
       }) {
    CAPTURE(text);
    const auto file = rules_in(text);
    CHECK(holds(file, expected));
    CHECK(file.notes == std::vector{note});
    CHECK(detail::classbench::looks_like_rules(text));
  }
}

TEST_CASE("A line that may be a rule, or may reorder the columns, is no title") {
  const std::string rule = "10.0.0.0/8,0.0.0.0/0,1:2,3:4,6/255\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"Office\n", "line 1: it is no rule"},
           {detail::concat("any,0.0.0.0/0,1:2,3:4,6/255\n", rule), "line 1: \"any\" is not"},
           {detail::concat("deny tcp 10.0.0.0/8 any eq 22\n", rule), "line 1: "},
           {detail::concat("deny ip any any\n", rule), "line 1: "},
           {detail::concat("to,from,in,out,kind\n", rule), "line 1: it is no rule"},
           {detail::concat("dst,src,sport,dport\nOffice\n", rule), "does not name ip.proto;"},
           {detail::concat(rule, "Office\n", rule), "line 2: a rule is"},
           {detail::concat("id,src,dst,sport,dport,proto\n#1,", rule), "a comment or a rule"},
           {"src,dst,sport,dport,proto,flags\n::/0,::/0,1:2,3:4,,0/0", "\"proto\" is empty"},
           {"@::/0 ::/0 1:2 3:4 6/255 and @::/0 ::/0 1:2 3:4 6/255", "line 1: a rule is"},
       }) {
    CAPTURE(text);
    CHECK_THROWS_WITH(rules_in(text), says(cause));
  }
}

TEST_CASE("IPv6 rules are read, and stray bits and flags are each noted once") {
  const auto file = rules_in("\n@2001:db8::1/32 ::/0 1 : 1 2 : 2 0/0 0x1000/0x1000\n");
  const Uint128 start = Uint128{0x20010db8} << 96U;
  CHECK(holds(file,
              {{start, start | ~Uint128{0} >> 32U}, {0, ~Uint128{0}}, {1, 1}, {2, 2}, {0, 255}}));
  CHECK(file.lines == std::vector<std::size_t>{2});
  CHECK(file.notes ==
        std::vector<std::string>{
            "line 2: bits beyond a prefix or mask are set, and were taken as 0",
            "line 2: the flags column is not matched, since a five-tuple has no flags"});

  const std::string flagged = "@1.0.0.0/8 2.0.0.0/8 1 : 1 2 : 2 0/0 0x0000/0x0200\n";
  CHECK_THAT(rules_in(flagged + flagged).notes.at(0), says("line 1 and 1 more: the flags column"));
}

TEST_CASE("Each TCP flag that a rule tests becomes a field") {
  const auto flagged = [](std::string_view end) {
    return with_tcp_flags(rules_in(detail::concat("@1.0.0.0/8 2.0.0.0/8 1:1 2:2 ", end)));
  };
  for (const auto* end : {"6/255 0x0200/0x1200", "6/255 0x02/0x12", "0/0 0x0200/0x1200 deny"}) {
    const auto file = flagged(end);
    REQUIRE(tcp_flags_in(file.rules) == 0x12);
    CHECK(file.rules.fields()[5].name == "tcp.flags.syn");
    CHECK((file.rules[0][5] == ValueRange{1, 1} && file.rules[0][6] == ValueRange{0, 0}));
    CHECK(file.notes.empty());
  }
  CHECK(flagged("1/255 0x0303/0xffff").rules.header_words() == 5);
  CHECK_THAT(flagged("1/255 0x0303/0xffff").notes.at(0), says("the rule is not for TCP"));
  CHECK_THROWS_WITH(flagged("6/255 0x002/0xfff"), says("line 1: the flags are in both bytes"));

  std::vector<std::uint32_t> words;
  FiveTuple{4, 1, 2, 3, 4, 6, 0x18}.append_to(words, 0x12);
  CHECK(words == std::vector<std::uint32_t>{1, 2, 3, 4, 6, 0, 1});
  CHECK_THROWS_WITH(FiveTuple{}.append_to(words, 0x12), says("the header has none"));
}

TEST_CASE("Other columns order the rules, and leave some out") {
  using Order = std::vector<std::int32_t>;
  for (const auto* name : {"priority", "Prio", "Rule Priority", "precedence", "weight"}) {
    const auto text = with_columns(name, {"20", "-5", "20", "100"});
    CHECK(order_of(rules_in(text, {Priority::low})) == Order{1, 0, 2, 3});
    CHECK(order_of(rules_in(text, {Priority::high})) == Order{3, 0, 2, 1});
    CHECK(order_of(rules_in(text, {.ignored = {name}})) == Order{0, 1, 2, 3});
    CHECK_THROWS_WITH(rules_in(text), says("lines 2 and 3: column "));
  }
  for (const auto& [text, order] : std::vector<std::pair<std::string, Order>>{
           {with_columns("seq", {"20", "10"}), {1, 0}},
           {with_columns("priority,Rule No.", {"7,2", "7,1"}), {1, 0}},
           {with_columns("priority,disabled", {"1,TRUE", "2,"}), {1}},
           {with_columns("status", {"Disabled", "active", "off"}), {1}},
           {with_columns("priority", {"2"}) + "::/0,::/0,1:2,5:6,6/255,1", {1, 0}},
           {with_columns("Rule ID,Hit count,vlan,negate", {"9,0,any,no", "8,5,,"}), {0, 1}},
       }) {
    CAPTURE(text);
    CHECK(order_of(rules_in(text)) == order);
    CHECK(rules_in(text).notes.empty());
  }
}

TEST_CASE("What may change a rule's meaning is refused, and not skipped") {
  const std::string rule = "@::/0 ::/0 1:2 3:4 6/255 ";
  std::vector<std::string> many(5'000, "1");
  many.back() = "2";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {with_columns("vlan_id", {"*", "7"}), "line 3: column \"vlan_id\": \"7\" may be a cond"},
           {with_columns("negate_src", {"yes"}), "give --ignore \"negate_src\""},
           {with_columns("priority", {"high"}), "\"high\" is not a whole number"},
           {with_columns("priority", {""}), "is not a whole number"},
           {with_columns("priority,weight", {"1,2"}), "both \"priority\" and \"weight\""},
           {with_columns("priority", many), "lines 2 and 5001"},
           {with_columns("enabled", {""}), "does not say whether the rule is enabled"},
           {with_columns("tcp_flags", {"SYN"}), "\"SYN\" is not of the form"},
           {detail::concat(rule, "permit established"), "\"established\" after the rule"},
           {detail::concat(rule, "deny (disabled)"), "\"(disabled)\" after the rule"},
           {detail::concat(rule, "0/0 NOT"), "\"NOT\" after the rule"},
           {detail::concat(rule, "permit 10"), "\"10\" after the rule"},
           {detail::concat(rule, "priority=10"), "\"priority=10\" after the rule"},
           {detail::concat("any any any any tcp deny\n", rule), "line 1: "},
           {detail::concat("iptables -A INPUT -j DROP\n", rule), "line 1: "},
       }) {
    CAPTURE(text.substr(0, 200));
    CHECK_THROWS_WITH(rules_in(text), says(cause));
  }
  CHECK_THROWS_WITH(rules_in(rule, {Priority::high}), says("these have none"));
}

TEST_CASE("A bad rule is refused with its line") {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"@1.0.0.0/8 2.0.0.0/8 9 : 8 2 : 2 0/0", "the port range 9 : 8 is inverted"},
           {"@1.0.0.0/33 2.0.0.0/8 1 : 1 2 : 2 0/0",
            "the prefix \"1.0.0.0/33\" is longer than its 32"},
           {"@::/0 ::/129 1 : 1 2 : 2 0/0", "the prefix \"::/129\" is longer than its 128"},
           {"@1.0.0.0/-1 2.0.0.0/8 1 : 1 2 : 2 0/0", "the prefix length \"-1\""},
           {"@1.0.0.0 2.0.0.0/8 1 : 1 2 : 2 0/0", "\"1.0.0.0\" is not of the form"},
           {"@10/8 2.0.0.0/8 1 : 1 2 : 2 0/0", "\"10\" is not an IPv4 or IPv6 address"},
           {"@1.0.0.256/8 2.0.0.0/8 1 : 1 2 : 2 0/0", "\"1.0.0.256\" is not an IPv4 address"},
           {"@1.0.0.0/8 ::/0 1 : 1 2 : 2 0/0", "one address is IPv4"},
           {"@::/0 ::/0 1 : 1 2 : 2 0/0", "this rule is for IPv6"},
           {"@1.0.0.0/8 2.0.0.0/8 1 : 65536 2 : 2 0/0", "the port \"65536\""},
           {"@1.0.0.0/8 2.0.0.0/8 1 : 1 2 : 2 0x100/0xFF", "the protocol \"0x100\""},
           {"@1.0.0.0/8 2.0.0.0/8 1 : 1 2 : 2 6/8", "the mask in \"6/8\" is not a prefix"},
           {"@1.0.0.0/8 2.0.0.0/8 1 : 1 2 : 2 6/255 7", "\"7\" is not of the form"},
           {"@1.0.0.0/8 2.0.0.0/8 1 : 1,024 2 : 2 0/0", "a rule is @SOURCE"},
           {"@1.0.0.0/8 2.0.0.0/8 1 : 1 2 : 2", "a rule is @SOURCE"},
           {"#REF!,2.0.0.0/8,1 : 1,2 : 2,0/0", "\"#REF!\" is not of the form"},
           {"@1.0.0.0/8,2.0.0.0/8,1:1,2:2,,0x0000/0x0000", "\"0x0000/0x0000\" has the four digits"},
           {std::string("@\0", 2), "this is not UTF-8"},
       }) {
    CHECK_THROWS_WITH(rules_in(detail::concat("@0.0.0.0/0 0.0.0.0/0 0 : 0 0 : 0 0/0\n\n", line)),
                      says(detail::concat("line 3: ", cause)));
  }
}

TEST_CASE("A header reads the same in every spelling") {
  for (const auto* text : {
           "167772161\t3221225991\t1024\t80\t6\t4294967295\t17\n",
           "# DPDK's\n\n0x0a000001 0xC0000207 1024 80 6 0\r\n",
           "\xEF\xBB\xBF 10.0.0.1 , 192.0.2.7,\"1024\",80,6,\n",
           "10.0.0.1;192.0.2.7;1024;80;0x06",
           "10.0.0.1,192.0.2.7,1024,80,6,SYN|ACK",
           "10.0.0.1 192.0.2.7 1024 80 6 SYN|ACK",
           "ip.src ip.dst l4.srcport l4.dstport ip.proto\n10.0.0.1,192.0.2.7,1024,80,6",
           "a,src,dst,sport,dport,proto,b\n\t10.0.0.1\t192.0.2.7\t1024\t80\t6\t7 days",
           "source,ip.src,dst,sport,dport,proto\n3,10.0.0.1,192.0.2.7,1024,80,6",
           "Monday's trace\n\n167772161.0|3.221225991e+09|1024.0|8.0E+01|6.00",
           "Trace,2024\nproto,dport,sport,dst,src,note\n6,80,1024,192.0.2.7,10.0.0.1,\"a # b\"",
           "IP.proto,l4.dstport,note,l4.srcport,ip.dst,ip.src\n6,80,,1024,192.0.2.7,167772161\n",
           ("\tip.src\tmy id\tip.dst\tl4.srcport\tl4.dstport\tip.proto\n"
            "0\t167772161\t#1\t3221225991\t1024\t80\t6"),
           "id,ip.src,ip.dst,l4.srcport,l4.dstport,ip.proto,\n#1,10.0.0.1,192.0.2.7,1024,80,6,\n",
           "ip.src ip.dst l4.srcport l4.dstport ip.proto\n10.0.0.1 192.0.2.7 1024 80 6",
       }) {
    CAPTURE(text);
    CHECK(headers_in(text) == std::vector<std::uint32_t>{0x0a000001, 0xc0000207, 1'024, 80, 6});
  }
  CHECK(headers_in("fe80::1 ::2 3 4 5 0") ==
        std::vector<std::uint32_t>{0xfe800000, 0, 0, 1, 0, 0, 0, 2, 3, 4, 5});
}

TEST_CASE("A bad header is refused with its line") {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1 2 3 4", "line 1: a header is"},
           {"1,2,3,4,5\n#N/A,2,3,4,5", "line 2: the address \"#N/A\""},
           {"ip.src,ip.dst,l4.srcport,l4.dstport,ip.proto\n0,0,1,2,6",
            "line 2: both addresses are 0"},
           {"ip.src,ip.dst,l4.srcport,l4.dstport,ip.proto,ip.version\n0,0,1,2,6,6", "ipv6.src.0"},
           {"1 2 3 4 5 6 7 8", "line 1: a header is"},
           {"1 2 3 4 5\n1 2 3 4 5 6", "line 2: there are 6 columns"},
           {"4294967296 2 3 4 5", "line 1: the address"},
           {"1 2 65536 4 5", "line 1: the port"},
           {"1 2 5.000 4 5", "line 1: the port \"5.000\""},
           {"3.32526E+09 2 3 4 5", "line 1: the address"},
           {"NaN 2 3 4 5\n1 2 3 4 5", "line 1: the address \"NaN\""},
           {"to from in out kind\n1 2 3 4 5", "line 1: it is no five-tuple"},
           {"source,src_ip,dst,sport,dport,proto\n3,1,2,3,4,5",
            "line 1: both \"source\" and \"src_ip\" could be ip.src"},
           {"1 2 3 4 256", "line 1: the protocol"},
           {"1 ::2 3 4 5", "line 1: one address is IPv4"},
           {"1,2,,4,5,6", "line 1: the port \"\""},
           {"1\t2\t\t4\t5\t6", "line 1: a tab at the start"},
           {"\t2\t3\t4\t5\t6", "line 1: a tab at the start"},
           {"1\t2\t1,024\t4\t5", "line 1: the port \"1,024\""},
           {"1 2 1,024 4 5", "line 1: a header is"},
           {"from,to,in,out,kind\n1,2,3,4,5", "line 1: it is no five-tuple, and as a header"},
       }) {
    CAPTURE(text);
    CHECK_THROWS_WITH(headers_in(text), says(cause));
  }
}

TEST_CASE("tshark's trace has a five-tuple for each packet, or is refused") {
  const std::string header =
      "ip.src;ip.dst;ip.proto;ipv6.src;ipv6.dst;ipv6.nxt;tcp.srcport;tcp.dstport;udp.srcport;"
      "udp.dstport\n";
  using Words = std::vector<std::uint32_t>;
  CHECK(headers_in(header + "0.0.0.1;0.0.0.2;6;;;;3;4;;") == Words{1, 2, 3, 4, 6});
  CHECK(headers_in(header + "0.0.0.1;0.0.0.2;1;;;;;;53;53") == Words{1, 2, 0, 0, 1});
  CHECK(headers_in(header + ";;;::1;::2;17;;;3;4") == Words{0, 0, 0, 1, 0, 0, 0, 2, 3, 4, 17});

  std::istringstream in(header + ";;;;;;;;;\n0.0.0.1;0.0.0.2;17;;;;;;;");
  TraceReader reader(in);
  CHECK(reader.next().value().ip_version == 0);
  CHECK(reader.next().value().protocol == 17);
  CHECK_THAT(reader.notes().at(0), says("line 2: there are no addresses"));
  CHECK_THAT(reader.notes().at(1), says("line 3: an empty port is taken as 0"));

  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"0.0.0.1,0.0.0.2;0.0.0.2,0.0.0.1;1,17;;;;;;53;53", "-E occurrence=f"},
           {"0.0.0.1;0.0.0.2;41;::1;::2;6;3;4;;", "either may be the outer"},
           {";;;::1;::2;0;;;3;4", "ipv6.nxt is an extension header"},
           {"0;0;0;;;;0;0;0;0", "both addresses are 0"},
       }) {
    CHECK_THROWS_WITH(headers_in(header + line), says(cause));
  }
  CHECK_THROWS_WITH(headers_in("ip.src,ip.dst,ip.proto,tcp.srcport,tcp.dstport\n1,2,17,,"),
                    says("its port may be in udp.srcport"));

  // An ICMP error that quotes an echo, with commas both between the cells and within them.
  const std::string commas =
      "ip.proto,ip.src,ip.dst,tcp.srcport,tcp.dstport,udp.srcport,udp.dstport\n";
  CHECK(headers_in(commas + "1,0.0.0.1,0.0.0.2,,,,") == Words{1, 2, 0, 0, 1});
  CHECK_THROWS_WITH(headers_in(commas + "1,1,0.0.0.1,0.0.0.2,0.0.0.2,0.0.0.3,,,,"),
                    says("-E occurrence=f"));
}
