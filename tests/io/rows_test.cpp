#include <sstream>

#include <innet/io/rows.hpp>

#include "support/catch.hpp"

using namespace innet;
using Values = std::vector<double>;

namespace {

const Schema& two_features() {
  static const Schema schema{{{"Src Port", FeatureType("u32"), "l4.srcport"}, {"rate"}}};
  return schema;
}

Values read(const std::string& text, const Schema& schema = two_features()) {
  std::istringstream in(text);
  RowReader reader(in, schema);
  Values all;
  for (Values some; reader.read(some, 1);) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace

TEST_CASE("a name that LightGBM made of a header with spaces finds its column") {
  const Schema schema{{{"_Flow_Duration"}, {"_b"}}};
  std::istringstream in("b,_b, Flow Duration\n1,2,3\n");
  RowReader reader(in, schema);
  Values row;
  REQUIRE(reader.read(row));
  REQUIRE(row == Values{3, 2});
  REQUIRE_THAT(reader.notes().at(0), says("without the _"));
  REQUIRE_THROWS_WITH(read("a\n1\n", {{{"a"}, {"_a"}}}), says("two features would read one"));
}

TEST_CASE("rows read the same however they were saved") {
  for (const auto* text : {
           "Src Port,rate\n80,0.5\n1,-2\n",
           "Src Port,rate\r\n80,0.5\r\n1,-2",
           "Src Port,rate\n80,0.5\n,\n1,-2\n,\n",
           "Src Port,rate\r80,0.5\r1,-2\r",
           "\xEF\xBB\xBFSrc Port,rate\n\n80,0.5\n  \n1,-2\n\n",
           " SRC_PORT ; Rate \n 80 ; +.5 \n 1.0 ; -2e0 \n",
           "rate\tl4.srcport\n0.5\t0x0050\n-2\tTrue\n",
           "Src Port|rate\n0.0.0.80|0.5\n1|-2\n",
           "\"Src Port\",\"rate\"\n\"80\", \"0.5\"\n\"1\",\"-2\"\n",
           "Flows, March\n\n,rate,Src Port\n0,0.5,80\n1,-2,1\n",
           "note,rate,Src Port\n\"a,\"\"b\"\"\nc\nd\",0.5,80\n5\" disk,-2,1\n",
           "Src Port,rate\n80,0.5,\n1,-2,\n",
           "Src Port,rate,\"long\nnote\"\n80,0.5,\n1,-2,x\n",
       }) {
    CAPTURE(text);
    REQUIRE(read(text) == Values{80, 0.5, 1, -2});
  }
  REQUIRE(read(std::string(50, '\n').append("rate,Src Port\n2,1")) == Values{1, 2});
  REQUIRE(read("rate,Rate\n1,2", {{{"Rate"}, {"rate"}}}) == Values{2, 1});
  REQUIRE(read("rate,Src Port,note\n2,1,\"a\n\"\"\n\"\n4,3,\"\n\"") == Values{1, 2, 3, 4});
}

TEST_CASE("an empty cell and the usual marks are missing values") {
  for (const std::string mark : {"", "\"\"", "NaN", "-nan", "NA", "N/A", "#N/A", "null", "None"}) {
    REQUIRE(std::isnan(read("Src Port,rate\n1," + mark).at(1)));
  }
}

TEST_CASE("where every feature may be missing, an empty row is never dropped in silence") {
  std::istringstream in("a,b\n1,2\n,\n");
  RowReader reader(in, {{{"a"}, {"b"}}});
  Values values;
  reader.read(values);
  REQUIRE(std::isnan(values.at(3)));
  REQUIRE_THAT(reader.notes().at(0), says("first on line 3"));

  const Schema one{{{"a"}}};
  REQUIRE(read("a\n1\n2\n\n", one) == Values{1, 2});
  REQUIRE_THROWS_WITH(read("a\n1\n\n2\n", one), says("line 4: a blank line before it"));
}

TEST_CASE("rows that are wrong or ambiguous are refused, by line and cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the file is empty"},
      {"Src Port,speed\n1,2", "no column for \"rate\""},
      {"80,0.5\n", "no column for \"Src Port\", \"rate\""},
      {"Src Port,rate,rate\n1,2,3", "line 2: two columns are named \"rate\", and they differ"},
      {"Src Port,rate\n1,2\n3\n", "line 3: it has 1 cells, but the header has 2"},
      {"Src Port,rate\n1,2,5\n", "line 2: it has 3 cells"},
      {"Src Port;rate\n1;2,5\n",
       "line 2: feature \"rate\": \"2,5\" is not a number; write decimals"},
      {"Src Port,rate\n1,2\n1,000,\n", "line 3: it has 3 cells"},
      {"Src Port,rate,note\n1,2,\"x\n3,4,\"y\n", "line 2: text follows a closing quotation mark"},
      {"Src Port,rate\n1,2x\n", "\"2x\" is not a number"},
      {"Src Port,rate\n1,\"2\n3,4\n", "line 2: a quotation mark is never closed"},
      {"Src Port,rate\n-1,2\n", "-1 is outside its type, u32 (whole numbers from 0 to 4294967295)"},
      {"Src Port,rate\n1.5,2\n", "1.5 is outside its type"},
      {"Src Port,rate\n,2\n", "the value is missing, which its type, u32, cannot be"},
      {"Src Port,rate\n1,1e39\n", "outside its type, f32"},
      {"1,2\n3,4\nSrc Port,rate\n5,6\n", "line 1: it looks like a row, but is above the header"},
      {std::string("PK\x03\x04\0", 5), "a workbook or a zip file"},
      {std::string("\x1F\x8B\x08\0", 4), "gzip -dc"},
      {std::string(70'000, ','), "past the limit of 65536 columns"},
      {std::string("S\0r\0c\0", 6), "not UTF-8"},
      {"Src Port,rate\n" + std::string(5'000'000, '1'), "past the limit"},
  };
  for (const auto& [text, message] : cases) REQUIRE_THROWS_WITH(read(text), says(message));
  REQUIRE_THROWS_WITH(read("n,z\n1,2\n", {{{"n"}, {"N"}}}),
                      says("two features would read one column"));
}

TEST_CASE("a model without names takes columns in order only where that is safe") {
  const Schema unnamed{{{"f0"}, {"f1"}}, false};
  REQUIRE(read("a,b\n1,2\n", unnamed) == Values{1, 2});
  REQUIRE(read("Flows\n\na;b\n1;2\n", unnamed) == Values{1, 2});
  REQUIRE(read("f1,f0\n1,2\n", unnamed) == Values{2, 1});
  for (const auto* text : {"a,b,label\n1,2,3\n", "5,6\n1,2\n", "0,1\n1,2\n", ",a\n1,2\n"}) {
    REQUIRE_THROWS_WITH(read(text, unnamed), says("give a schema"));
  }
}

TEST_CASE("tshark's columns are read as the packet fields of the same names") {
  const Schema schema{
      {{"port", FeatureType("u16"), "l4.srcport"}, {"flags", FeatureType("u8"), "tcp.flags"}}};
  const std::string header = "tcp.srcport\tudp.srcport\ttcp.flags";
  REQUIRE(read(header + "\n80\t\t0x0112\n\t53\t\n\t\t\n", schema) == Values{80, 0x12, 53, 0, 0, 0});
  REQUIRE(read(header + "\tip.proto\n\t53\t\t1,17\n80\t53\t2\t17\n", schema) ==
          Values{0, 0, 53, 2});
  REQUIRE(read("tcp.srcport,tcp.flags\n80,0x00000018\n", schema) == Values{80, 0x18});

  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {header + "\n80\t53\t2", "it has both tcp.srcport and udp.srcport"},
           {header + "\n80,81\t\t2", "-E occurrence=f"},
           {header + "\n80\t\t274", "274 is outside its type"},
           {"tcp.srcport,tcp.flags\n,0", "its port may be in udp.srcport"},
           {"port,flags\n80,", "the value is missing"},
       }) {
    CHECK_THROWS_WITH(read(text, schema), says(cause));
  }
}

TEST_CASE("a packet's empty cells are never taken in silence") {
  const auto schema = detail::schema_from_names({"ip.ttl", "tcp.flags"});
  std::istringstream in("ip.ttl\ttcp.flags\n64\t\n1\t\n");
  RowReader reader(in, schema);
  Values values;
  reader.read(values);
  REQUIRE(values == Values{64, 0, 1, 0});
  REQUIRE_THAT(reader.notes().at(0),
               says("line 2 and 1 more: an empty packet field is taken as 0"));
  // It may be IPv6, whose hop limit is not 0.
  REQUIRE_THROWS_WITH(read("ip.ttl\ttcp.flags\n\t2\n", schema), says("tshark -Y ip"));
  REQUIRE_THROWS_WITH(read("ip.ttl\ttcp.flags\n\t\n1\t2\n", schema), says("tshark -Y ip"));
  REQUIRE_THROWS_WITH(read("ip.ttl\n1\n\n", {{schema.features[0]}}), says("line 3: it is blank"));
}

TEST_CASE("a cell is the nearest double, as for Python and for the compiler") {
  REQUIRE(detail::parse_cell("0.1") == 0.1);
  REQUIRE(detail::parse_cell("9007199254740993") == 9007199254740992.0);
  REQUIRE(detail::parse_cell("9007199254740993.0000000000000001") == 9007199254740994.0);
  REQUIRE(detail::parse_cell("+2.2250738585072011e-308") == 2.2250738585072011e-308);
  REQUIRE(detail::parse_cell("-Infinity") == -HUGE_VAL);
}

TEST_CASE("an empty cell is 0 where a schema says so, and else missing if it can be") {
  Schema schema{{{"port", FeatureType("f32"), "l4.srcport"}, {"rate"}}};
  schema.features[1].absent = Absent::zero;
  const auto row = read("tcp.srcport,udp.srcport,rate\n,,\n", schema);
  REQUIRE(std::isnan(row.at(0)));
  REQUIRE(row.at(1) == 0);
}

TEST_CASE("a point that may separate thousands needs another that cannot") {
  const Schema schema{{{"a"}, {"b"}}};
  REQUIRE(read("a,b\n1.389,2\n", schema) == Values{1.389, 2});
  REQUIRE(read("a;b\n1.389;2\n1.5;2\n", schema) == Values{1.389, 2, 1.5, 2});
  REQUIRE(read("a\tb\n1.389\t0.250\n", schema) == Values{1.389, 0.25});
  for (const auto* text : {"a;b\n1.389;2\n", "a;b\n1.389;10.0.0.1\n", "a;b\n1.389;0.5\n70;1\n"}) {
    REQUIRE_THROWS_WITH(read(text, schema), says(R"(line 2: feature "a": "1.389" could be)"));
  }
}

TEST_CASE("a header may come again, and then says where the columns are") {
  for (const auto* text : {
           "Src Port,rate\n80,0.5\nSrc Port,rate\n1,-2\n",
           "Src Port,rate\n80,0.5\n\xEF\xBB\xBFrate;x;Src Port\n-2;;1\n",
           "# Src Port,rate\nrate,Src Port\n0.5,80\n-2,1\n",
           "# Src Port rate\n# Src_Port rate\n80 0.5\n  1  -2\n# The end\n",
       }) {
    CAPTURE(text);
    REQUIRE(read(text) == Values{80, 0.5, 1, -2});
  }
  const Schema unnamed{{{"f0"}, {"f1"}}, false};
  REQUIRE(read("a,b\n1,2\na,b\n3,4\n", unnamed) == Values{1, 2, 3, 4});
  REQUIRE(read("# Office flows\na,b\n1,2\n", unnamed) == Values{1, 2});
  REQUIRE_THROWS_WITH(read("a,b\n1,2\nb,a\n3,4\n", unnamed), says("line 3"));
  REQUIRE(read("0,1\n1,0\n", {{{"0"}, {"1"}}}) == Values{1, 0});
}

TEST_CASE("a column holds words or their codes, and never a mixture") {
  Schema schema{{{"a"}}};
  schema.features[0].categories = {"icmp", "tcp", "udp"};
  schema.features[0].unseen = Unseen::other;
  REQUIRE(read("a\nudp\n1\ngre\n", schema) == Values{2, 3, 3});
  REQUIRE(read("a\n2\n0.0\n", schema) == Values{2, 0});
  REQUIRE(std::isnan(read("a\n-1\n", schema).at(0)));
  REQUIRE_THROWS_WITH(read("a\n1\ntcp\n", schema), says("\"tcp\" is not the code"));
  REQUIRE_THROWS_WITH(read("a\n1\n17\n", schema), says("\"17\" is not the code"));
  REQUIRE_THROWS_WITH(read("a\n6\n", schema), says("\"6\" is not one of its categories"));

  schema.features[0].categories = {"443", "80", "other", " other"};
  REQUIRE(read("a\n8080\n443.0\n1\n", schema) == Values{4, 0, 4});
  REQUIRE_THROWS_WITH(read("a\n1\n", schema), says("not their codes"));
  REQUIRE_THROWS_WITH(read("a\nother\n", schema), says("either of two"));
}

TEST_CASE("a class name is written as text") {
  REQUIRE(detail::csv_cell("-1") == "-1");
  REQUIRE(detail::csv_cell("a,\"b\"") == R"("a,""b""")");
  REQUIRE(detail::csv_cell("=1+1") == "'=1+1");
  REQUIRE(detail::csv_cell("'=1+1") == "''=1+1");
  REQUIRE(detail::csv_cell("") == "\"\"");
}
