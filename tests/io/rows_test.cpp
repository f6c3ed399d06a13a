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
      {"Src Port,rate,rate\n1,2,3", "line 1: two columns are named \"rate\""},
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
      {"Src Port,rate\n,2\n", "the value is missing, which only an f32 may be"},
      {"Src Port,rate\n1,1e39\n", "outside its type, f32"},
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
  REQUIRE(read("f1,f0\n1,2\n", unnamed) == Values{2, 1});
  for (const auto* text : {"a,b,label\n1,2,3\n", "5,6\n1,2\n", "0,1\n1,2\n", ",a\n1,2\n"}) {
    REQUIRE_THROWS_WITH(read(text, unnamed), says("give a schema"));
  }
}

TEST_CASE("a class name is written as text") {
  REQUIRE(detail::csv_cell("-1") == "-1");
  REQUIRE(detail::csv_cell("a,\"b\"") == R"("a,""b""")");
  REQUIRE(detail::csv_cell("=1+1") == "'=1+1");
  REQUIRE(detail::csv_cell("") == "\"\"");
}
