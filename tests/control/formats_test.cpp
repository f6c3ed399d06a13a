#include <unistd.h>

#include <innet/codegen/bmv2_cli.hpp>
#include <innet/codegen/p4runtime.hpp>
#include <innet/control/update.hpp>
#include <innet/io/bmv2_dump.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/model.hpp>
#include <innet/io/p4info.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/models.hpp"
#include "support/pipelines.hpp"

namespace {
namespace control_format_tests {

using namespace innet;
using control::SwitchTables;
using support::replaced;
using Kind = control::Write::Kind;

std::string stored(const std::string& name) {
  return support::read_source(detail::concat("tests/control/files/", name));
}

/// Calls `load` on a file that holds `text`.
template <class Load>
auto from_text(const std::string& text, const Load& load) {
  const struct File {
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / detail::concat("innet-control-", getpid());
    ~File() {
      std::error_code ignored;
      std::filesystem::remove(path, ignored);
    }
  } file;
  std::ofstream(file.path, std::ios::binary) << text;
  return load(file.path);
}

std::string with_carriage_returns(std::string text) {
  std::replace(text.begin(), text.end(), '\n', '\r');
  return text;
}

Deployment deployment_in(const std::string& text) { return from_text(text, load_deployment); }

std::string commands_for(const SwitchTables& tables) {
  std::string text;
  for (const auto& write : tables.initial_writes()) text += bmv2_command(write) += '\n';
  return text;
}

void check_serves(const SwitchTables& tables, const Model& model) {
  const Pipeline pipeline = tables.pipeline();
  const auto rows = support::probing_rows(pipeline, 300, 1);
  CHECK(std::all_of(rows.begin(), rows.end(), [&](const auto& row) {
    return support::agree(interpret(pipeline, row), model.predict(row), 1e-5);
  }));
}

TEST_CASE("a deployment of version 1 still means what it did, and takes a new model") {
  auto [program, tables, classes, name, policy, tofino] =
      deployment_in(stored("deployment-v1.json"));
  const Model old = load_model(support::source_path("tests/control/files/old.json"));
  CHECK(classes == old.classes());
  check_serves(tables, old);

  const Model next = load_model(support::source_path("tests/control/files/new.json"));
  SwitchTables device = tables;
  control::update(tables, map_into(program, next), device, [] {});
  check_serves(device, next);
}

TEST_CASE("a deployment is read as it was written") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    auto shape = support::shape_for(seed);
    shape.types = {"f32", "u32", "i3"};
    auto form = support::random_ensemble(seed, shape);
    if (!form.classes.empty()) form.classes[0] = "\"a\"\n\xff";
    const Model model(form);
    const auto program = reserve_program(model, {.code_bits = {70}}, MatchKind::ternary, 1e-6);
    const SwitchTables tables(control::versioned(map_into(program, model)));
    std::ostringstream out;
    write_deployment(out, {program, tables, model.classes(), "ids"});

    const Deployment read = deployment_in(out.str());
    CHECK(std::pair(read.classes, read.name) == std::pair(model.classes(), std::string("ids")));
    CHECK(commands_for(read.tables) == commands_for(tables));
    CHECK(control::diff(read.tables, map_into(read.program, model)).empty());
    check_serves(read.tables, model);
  }
}

TEST_CASE("a bad deployment is refused with its cause") {
  const auto text = stored("deployment-v1.json");
  const std::string entry = R"([536870912,"2 1 0 0","0 0 0 0 0"])";
  for (const auto& [from, to, cause] : std::vector<std::array<std::string, 3>>{
           {R"("version":1)", R"("version":3,"more":0)", "has version 3"},
           {R"("name":"innet")", R"("name":"a\nb")", "name must be of a-z"},
           {R"("trees":3)", R"("trees":4)", "has 6 elements, but the program has 7"},
           {R"("trees":3)", R"("trees":50000)", "has 6 elements, too few for 50000 trees"},
           {R"("trees":3)", R"("trees":4000000000)", "trees must be from 1 to 50000"},
           {R"("leaves":8)", R"("leaves":1,"leafs":1)", "unknown member \"leafs\""},
           {R"("default":"0")", R"("default":"2")", "table version: "},
           {entry, R"([0,"2 1 0 0","0 0 0 0 0"])", "the priority 0"},
           {entry, R"([1,"","0 0 0 0 0"])", "table tree_2: "},
           {entry, R"([1,"3 1 0 0","0 0 0 0 0"])", "tables[5].entries[0] does not suit"},
           {entry, R"([1,"2 1 0 0","0 0 0 0 -1"])", "no unsigned number"},
           {entry, detail::concat(entry, ",", entry), "there already"}}) {
    CHECK_THROWS_WITH(deployment_in(replaced(text, from, to)), says(cause));
  }
  CHECK_THROWS_WITH(deployment_in(text.substr(0, 900)), says("truncated"));
}

TEST_CASE("a dump gives what the switch holds, or is refused") {
  const SwitchTables expected = deployment_in(stored("deployment-v1.json")).tables;
  const auto read = [&](std::string_view text) { return read_bmv2_dump(text, expected.program()); };
  const auto dump = stored("dump.txt");
  CHECK(commands_for(read(dump)) == commands_for(expected));
  CHECK(commands_for(read(with_carriage_returns(dump))) == commands_for(expected));
  CHECK(read(dump).entries("tree_0").at(3).handle == 3U);

  const auto whole = dump.find('\n', dump.rfind("Action entry"));
  REQUIRE(whole < dump.size());
  for (std::size_t size = whole; size > 30; size -= size + 30 > whole ? 1 : 29) {
    CHECK_THROWS_WITH(read(dump.substr(0, size)), says("the dump lacks table"));
  }
  CHECK_THROWS_WITH(read(replaced(dump, "RANGE", "LPM")), says("not of the program's kind"));
  CHECK_THROWS_WITH(read(replaced(dump, "-> ffff", "-> fffg")), says("not a hexadecimal"));
  CHECK_THROWS_WITH(read(replaced(dump, "-> ffff", "-> 01ffff")), says("does not suit"));
  CHECK_THROWS_WITH(read(replaced(dump, "Priority: ", "Priority: 99")), says("needs a priority"));
}

TEST_CASE("a P4Info is bound to tables in whatever control, or is refused") {
  const SwitchTables tables = deployment_in(stored("deployment-v1.json")).tables;
  const auto read = [&](const std::string& text) {
    return from_text(text, [&](const auto& path) { return load_p4info(path, tables); });
  };
  const auto text = stored("p4info.txtpb");
  const auto moved = replaced(text, "IngressPipe.model.innet_tree_2", "Egress.a.b.innet_tree_2");
  CHECK(read(moved).at("tree_2").table.name == "Egress.a.b.innet_tree_2");
  CHECK(read(moved).at("tree_2").table.id ==
        read(with_carriage_returns(text)).at("tree_2").table.id);

  CHECK_THROWS_WITH(read(text + text), says("is there 2 times"));
  CHECK_THROWS_WITH(read(replaced(text, "RANGE", "LPM")), says("the kind of key 0"));
  CHECK_THROWS_WITH(read(std::string("\n\2\0\1", 4)), says("it is binary"));
  CHECK_THROWS_WITH(read("tables: 3"), says("a message was expected"));
  std::string deep;
  while (deep.size() < 100'000) deep += "a {";
  CHECK_THROWS_WITH(read(deep), says("levels of nesting"));
  std::string many = "a: [";
  while (many.size() < 2'100'000) many += "1,";
  CHECK_THROWS_WITH(read(many), says("values in a P4Info"));
  CHECK_THROWS_WITH(read(many.replace(0, 1, "{\"a\"")), says("values in a P4Info"));
  for (std::size_t size = 1; size < text.rfind("bitwidth"); size += 97) {
    CHECK_THROWS_AS(read(text.substr(0, size)), Error);
  }
}

TEST_CASE("a write is spelt for P4Runtime and for BMv2") {
  const auto layout = std::make_shared<const control::TableLayout>(control::TableLayout{
      "t",
      {{"a", 64, MatchKind::ternary}, {"b", 9, MatchKind::range}, {"c", 16, MatchKind::exact}},
      {32}});
  control::TableEntry entry{layout, {{1, 511, 0, 256}, {2, 0xffff, 34, 34}}, 7, {0x10a00}};
  const control::P4Info info{{{"t", {{40, ""}, {50, ""}, {{1, ""}, {5, ""}, {3, ""}}, {{9, ""}}}}}};
  const std::vector<control::Write> writes{
      {Kind::insert, entry}, {Kind::insert, entry}, {Kind::insert, entry}, {Kind::remove, entry}};

  const auto requests = p4runtime_requests(writes, info, {.batch = 2});
  REQUIRE(requests.size() == 3);
  CHECK_THAT(requests[1],
             says(R"(table_id: 40 )"
                  R"(match { field_id: 5 range { low: "\x00" high: "\x01\x00" } } )"
                  R"(match { field_id: 3 exact { value: "\x22" } } )"
                  R"(action { action { action_id: 50 )"
                  R"(params { param_id: 9 value: "\x01\x0a\x00" } } } priority: 7 })"));
  CHECK_THAT(requests[1], !says("device_id"));
  entry.matches[0].high = 255;
  CHECK_THAT(p4runtime_requests(std::array{control::Write{Kind::insert, entry}}, info)[0],
             says(R"(range { low: "\x00\x00" high: "\x00\xff" })"));
  CHECK_THAT(requests[2], says("DELETE") && !says("action"));
  CHECK_THROWS_WITH(p4runtime_requests(writes, {}), says("has no table"));

  CHECK(bmv2_command(writes[0], "x") ==
        "table_add x_t set_x_t 0&&&0 0->256 34 => 68096 1073741818");
  CHECK_THROWS_WITH(bmv2_command(writes[3]), says("handle"));
  CHECK_THROWS_WITH(bmv2_command(writes[0], "x\ny"), says("the name"));
  entry.handle = 12;
  CHECK(bmv2_command({Kind::modify, entry}) == "table_modify innet_t set_innet_t 12 => 68096");
}

}  // namespace control_format_tests
}  // namespace
