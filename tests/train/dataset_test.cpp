#include <sstream>

#include <innet/io/dataset.hpp>
#include <innet/train/metrics.hpp>

#include "support/catch.hpp"

using namespace innet;

namespace {

using Texts = std::vector<std::string>;

Dataset dataset_of(const std::string& text, const DatasetOptions& options = {}) {
  std::istringstream in(text);
  return read_dataset(in, options);
}

std::string columns_of(const Dataset& data) {
  Texts columns;
  for (const auto& feature : data.schema().features) {
    columns.push_back(detail::concat(feature.name, ':', feature.type.name()));
  }
  return detail::join(columns, " ");
}

std::vector<double> cells_of(const Dataset& data) {
  return {data.rows().data(), data.rows().data() + data.rows().size()};
}

}  // namespace

TEST_CASE("labelled rows read the same however they were saved") {
  for (const auto* text : {
           "a,b,label\n1,0.5,y\n2,-2,x\n",
           "\uFEFFa;b;Label\r\n1;0.5;y\r\n;;\r\n\r\n2;-2;x",
           "Flows, March\nExported,2024\n\n label |a|b\n\"y\"|1|0.5\n x |2|-2\n",
           ",a,b,label\n0,1,0.5,y\n1,2,-2,x\n",
           "a\tb\tlabel\t\n1\t0.5\ty\t\n2\t-2\tx\t\n",
       }) {
    CAPTURE(text);
    const Dataset data = dataset_of(text);
    REQUIRE(columns_of(data) == "a:f32 b:f32");
    REQUIRE(cells_of(data) == std::vector<double>{1, 0.5, 2, -2});
    REQUIRE(data.classes() == Texts{"x", "y"});
    REQUIRE(data.labels() == std::vector<std::uint32_t>{1, 0});
  }
}

TEST_CASE("the header of rows without labels is found under a title") {
  for (const auto* text : {
           "a,b\n1,0.5\n2,-2\n",
           "Flows, March\nExported,2024,by,me\n\na;b\n;\n1;0.5\n2;-2\n;\n",
           "Flows,\n,\na,b\n1,0.5\n2,-2\n",
           "a,b\n1,0.5,\n2,-2,\n",
           "a,label,b\n1,,0.5\n2,x,-2\n",
       }) {
    CAPTURE(text);
    const Dataset data = dataset_of(text, {.labelled = false});
    REQUIRE(columns_of(data) == "a:f32 b:f32");
    REQUIRE(cells_of(data) == std::vector<double>{1, 0.5, 2, -2});
    REQUIRE(data.labels().empty());
  }
  REQUIRE_THROWS_WITH(dataset_of("1,2\n3,4\n", {.labelled = false}), says("no header"));
  // A title that looks just like a header and a row is refused, not misread.
  REQUIRE_THROWS_WITH(dataset_of("Flows,\nYear,2024\na,b\n1,2\n", {.labelled = false}),
                      says("Year"));
}

TEST_CASE("without a schema, no whole number is rounded") {
  const std::string text =
      "small,signed,large,real,gap,ip.ttl,label\n"
      "1,-1,16777217,0.5,16777217,64,a\n"
      "200,70000,4294967295,1,,1,b\n";
  REQUIRE(columns_of(dataset_of(text)) ==
          "small:f32 signed:f32 large:u32 real:f32 gap:f64 ip.ttl:u8");
  const Dataset data = dataset_of(text, {.integers = true});
  REQUIRE(columns_of(data) == "small:u16 signed:i32 large:u32 real:f32 gap:f64 ip.ttl:u8");
  REQUIRE(data.row(0)[2] == 16777217);
  REQUIRE(columns_of(dataset_of("time,label\n16777217,a\n")) == "time:i32");
  REQUIRE(data.row(0)[4] == 16777217);
}

TEST_CASE("a packet field is one in any letter case, and labels that differ so are noted") {
  const Dataset data = dataset_of("IP.TTL,Label\n64,dns\n1,DNS\n");
  REQUIRE(columns_of(data) == "ip.ttl:u8");
  REQUIRE(data.classes() == Texts{"DNS", "dns"});
  REQUIRE_THAT(data.notes().at(0), says("differ only in letter case"));
}

TEST_CASE("points that may separate thousands are refused") {
  REQUIRE_THROWS_WITH(dataset_of("port;label\n80;a\n5.353;b\n"), says("thousands"));
  REQUIRE(dataset_of("rate;label\n0.125;a\n5.353;b\n").notes().empty());
  REQUIRE(dataset_of("rate,label\n80,a\n5.353,b\n").notes().empty());
}

TEST_CASE("rows that cannot be trained on are refused with the place and the remedy") {
  const std::string text = "a,group,label\n1,x,p\n2,y,q\n";
  REQUIRE_THROWS_WITH(dataset_of(text), says("line 2: feature \"group\"") && says("--ignore"));
  REQUIRE(columns_of(dataset_of(text, {.ignored = {"Group"}})) == "a:f32");
  REQUIRE(columns_of(dataset_of(text, {.features = {"a"}})) == "a:f32");
  REQUIRE_THROWS_WITH(dataset_of(text, {.ignored = {"b"}}), says("no column \"b\" to ignore"));
  REQUIRE_THROWS_WITH(dataset_of(text, {.label = "kind"}), says("no column \"kind\""));
  REQUIRE_THROWS_WITH(dataset_of(text, {.label = "kind", .features = {"a"}}), says("--label"));
  REQUIRE_THROWS_WITH(dataset_of(text, {.label = "a", .features = {"a"}}), says("both the label"));
  REQUIRE_THROWS_WITH(dataset_of("a,label\n1,x\n2,\n"), says("line 3: the label is missing"));
  REQUIRE_THROWS_WITH(dataset_of("a,label,label\n1,x,y\n"), says("two columns are named"));
  REQUIRE_THROWS_WITH(dataset_of("a,label\n"), says("no rows"));
  REQUIRE_THROWS_WITH(dataset_of("a,b,label\n"), says("no rows"));
  REQUIRE_THROWS_WITH(dataset_of(""), says("empty"));
}

TEST_CASE("a model without names takes the columns beside the label in order") {
  std::istringstream in("x,kind,y\n1,\"a,\"\"b\"\"\",2\n");
  RowReader reader(in, {{{"f0"}, {"f1"}}, false}, "kind");
  std::vector<double> values;
  REQUIRE(reader.read(values));
  REQUIRE(values == std::vector<double>{1, 2});
  REQUIRE(reader.labels() == Texts{"a,\"b\""});
}

TEST_CASE("classes sort by value if all are numbers, and a number has one class") {
  const Schema schema{{{"x"}}};
  const Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(4, 1);
  const Dataset numbers(schema, rows, Texts{"10", "9.0", "-1", "9"});
  REQUIRE(numbers.classes() == Texts{"-1", "9", "10"});
  REQUIRE(numbers.labels() == std::vector<std::uint32_t>{2, 1, 0, 1});
  REQUIRE_THAT(numbers.notes().at(0), says("\"9.0\" and \"9\""));
  REQUIRE(Dataset(schema, rows, {"b", "9", "10", "B"}).classes() == Texts{"10", "9", "B", "b"});
  REQUIRE(Dataset(schema, rows, Eigen::Vector4i(3, 20, 3, 1)).classes() == Texts{"1", "3", "20"});
  REQUIRE(Dataset(schema, rows.topRows(2), Texts{"9007199254740992", "9007199254740993"})
              .classes()
              .size() == 2);
  REQUIRE_THROWS_WITH(Dataset(schema, rows, Texts{"a"}), says("4 rows, but 1 labels"));
}

TEST_CASE("a dataset takes a matrix in either order, and checks its values") {
  const Schema schema{{{"x", FeatureType("u8")}, {"y"}}};
  Eigen::MatrixXd by_column(2, 2);
  by_column << 1, 0.1, 3, 4;
  REQUIRE(cells_of(Dataset(schema, by_column)) == std::vector<double>{1, 0.1F, 3, 4});
  by_column(1, 0) = 256;
  REQUIRE_THROWS_WITH(Dataset(schema, by_column), says("row 1 (from 0): feature \"x\": 256"));
  REQUIRE_THROWS_WITH(Dataset(schema, by_column.leftCols(1)), says("2 features"));
}

TEST_CASE("a boolean label counts in any spelling, and positions are explained") {
  for (const Texts& classes : {Texts{"0", "1"}, Texts{"False", "True"}}) {
    train::Confusion confusion(classes);
    confusion.add("FALSE", 0);
    confusion.add("true", 1);
    REQUIRE(confusion.metrics().accuracy == 1);
    confusion.add("2", 1);
    const bool explains = confusion.notes().at(0).find("positions from 0") != std::string::npos;
    REQUIRE(explains == (classes[0] == "0"));
  }
}

TEST_CASE("a column that may be pandas' index is noted") {
  std::istringstream in("index,a,label\n0,5,x\n1,6,y\n");
  REQUIRE_THAT(read_dataset(in).notes().at(0), says("\"index\" is a feature"));
}

TEST_CASE("a label that the model lacks is an error in every score") {
  train::Confusion confusion({"0", "1", "2"});
  REQUIRE_THROWS_WITH(confusion.metrics(), says("no rows"));
  confusion.add("0", 0);
  confusion.add("1.0", 1);
  confusion.add("1", 0);
  confusion.add("new", 1);
  REQUIRE_THROWS_WITH(confusion.add("0", 3), says("3 classes"));
  REQUIRE(confusion.classes() == Texts{"0", "1", "2", "new"});
  REQUIRE_THAT(confusion.notes().at(0), says("1 row: \"new\""));
  const auto metrics = confusion.metrics();
  REQUIRE(metrics.accuracy == 0.5);
  REQUIRE(metrics.classes[1].f1 == 0.5);
  REQUIRE(metrics.macro.recall == 0.5);  // Of 1, 0.5 and 0, since class 2 never occurs.
  REQUIRE(metrics.weighted.precision == 0.375);
}
