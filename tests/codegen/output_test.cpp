#include <functional>
#include <map>
#include <sstream>

#include <innet/codegen/cuda.hpp>
#include <innet/codegen/p4_ifs.hpp>
#include <innet/codegen/sinc_dissector.hpp>
#include <innet/codegen/sinc_p4.hpp>
#include <innet/codegen/tna.hpp>
#include <innet/codegen/xdp.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/html_report.hpp>
#include <innet/io/model.hpp>
#include <innet/io/p4info.hpp>
#include <innet/io/report.hpp>
#include <innet/io/rule_report.hpp>
#include <innet/io/runtime_json.hpp>
#include <innet/mapping/nested_ifs.hpp>
#include <innet/mapping/rules.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/two_sections.hpp"

namespace {
namespace output_tests {

using namespace innet;

/// Like a file, it takes all into a buffer, and finds the disk full only when it is flushed.
class FullDisk : public std::stringbuf {
  int sync() override { return -1; }
};

TEST_CASE("every writer throws if its stream fails, at once or when it is flushed") {
  const auto stored = [](std::string_view name) {
    return support::source_path(detail::concat("tests/", name));
  };
  const Pipeline pipeline = support::two_sections();
  const Model model = load_model(stored("io/files/innet-v2-trees.json"));
  const NestedIfs ifs = nested_ifs(model);
  const Deployment deployment = load_deployment(stored("control/files/deployment-v1.json"));
  const auto info = load_p4info(stored("control/files/p4info.txtpb"), deployment.tables);
  std::istringstream rule_text("@10.0.0.0/8 0.0.0.0/0 0 : 65535 80 : 80 0x06/0xFF\n");
  const RuleFile rules = read_rules(rule_text);
  const std::vector<sinc::Group> groups{{.bytes = 16}};

  const std::map<std::string, std::function<void(std::ostream&)>> writers{
      {"p4", [&](std::ostream& out) { emit_p4(out, pipeline); }},
      {"p4_control", [&](std::ostream& out) { emit_p4_control(out, pipeline); }},
      {"bmv2_commands", [&](std::ostream& out) { emit_bmv2_commands(out, pipeline); }},
      {"p4_ifs", [&](std::ostream& out) { emit_p4_ifs(out, ifs); }},
      {"p4_ifs_control", [&](std::ostream& out) { emit_p4_ifs_control(out, ifs); }},
      {"tna", [&](std::ostream& out) { emit_tna(out, pipeline); }},
      {"bfrt_entries", [&](std::ostream& out) { emit_bfrt_entries(out, pipeline); }},
      {"xdp", [&](std::ostream& out) { emit_xdp(out, pipeline); }},
      {"cuda", [&](std::ostream& out) { emit_cuda(out, pipeline); }},
      {"cuda for rules", [&](std::ostream& out) { emit_cuda(out, Classifier(rules.rules)); }},
      {"sinc p4", [&](std::ostream& out) { sinc::emit_p4(out, groups); }},
      {"sinc commands", [&](std::ostream& out) { sinc::emit_p4_commands(out, groups); }},
      {"dissector", [&](std::ostream& out) { sinc::emit_dissector(out); }},
      {"model", [&](std::ostream& out) { save_model(out, model); }},
      {"deployment", [&](std::ostream& out) { write_deployment(out, deployment); }},
      {"report", [&](std::ostream& out) { write_report(out, model, pipeline); }},
      {"html_report", [&](std::ostream& out) { write_html_report(out, model, pipeline); }},
      {"rule report", [&](std::ostream& out) { write_report(out, rules, {}); }},
      {"runtime_json",
       [&](std::ostream& out) { write_runtime_json(out, deployment.tables, info, "a", "b"); }}};
  for (const auto& [name, write] : writers) {
    std::ofstream unopened;
    FullDisk disk;
    std::ostream full(&disk);
    INFO(name);
    CHECK_THROWS_WITH(write(unopened), says("cannot be written"));
    CHECK_THROWS_AS(write(full), Error);
    CHECK(!disk.str().empty());
  }
}

// Only the library can name a rule's fields. tests/system/test_names.py has real tools read such
// members and comments.
TEST_CASE("the names of a rule set's fields stay text, and stay distinct") {
  RuleSet rules({{"*/ \"a\"\n#error\\", 8}, {"*/ 'A'\n#error?", 8}, {"table", 40}});
  rules.add(RuleSet::Rule(3, Condition::range(1, 6)));
  std::ostringstream out;
  emit_p4_control(out, map_rules(rules));
  CHECK_THAT(out.str(), says(R"(
    bit<8> f0__a_error_;  // u8 "*/ \x22a\x22\x0a#error\x5c"
    bit<8> f1__a_error_;  // u8 "*/ 'A'\x0a#error?"
    bit<8> f2_table_0;  // u8 "table.0"
    bit<32> f3_table_1;  // u32 "table.1"
}
)"));
  CHECK_THROWS_WITH(map_rules(RuleSet({{"a", 40}, {"a.1", 8}})), says("are named \"a.1\""));
}

}  // namespace output_tests
}  // namespace
