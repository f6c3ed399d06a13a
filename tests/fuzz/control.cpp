// As a P4Info, a dump of BMv2's tables, a deployment, commands.txt, an inventory or an entry from
// a switch, any text is refused with an Error, or gives entries that can be written for a switch.
#include <cstdlib>
#include <sstream>

#include <innet/codegen/bmv2_cli.hpp>
#include <innet/codegen/p4runtime.hpp>
#include <innet/driver/deploy/commands.hpp>
#include <innet/io/bmv2_dump.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/p4info.hpp>
#include <innet/io/runtime_json.hpp>
#include <innet/p4runtime/detail/entities.hpp>
#include <innet/p4runtime/detail/p4info_wire.hpp>
#include <innet/p4runtime/inventory.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "target.hpp"

namespace {
namespace control_fuzzer {

using innet::control::SwitchTables;

innet::Deployment read_deployment(const std::string& text) {
  return innet::detail::deployment::read(text);
}

/// The switch of which the seeds are the P4Info and the dump.
const SwitchTables& running() {
  static const SwitchTables tables = read_deployment(R"({
    "format": "innet-deployment", "version": 1, "name": "innet", "classes": ["a", "b"],
    "program": {"schema": {"features": [{"name": "x", "type": "u8"}]}, "match": "range",
      "link": "identity", "second_wins_ties": false, "trees": 1, "leaves": 2, "classes": 2,
      "intervals": 2, "code_bits": [2], "score_bits": 8},
    "tables": [{"name": "version", "default": "1", "entries": []},
      {"name": "feature_0", "default": "0", "entries": [[7, "0 255 9 99 1 1 1 1", "1"]]},
      {"name": "tree_0", "default": "0", "entries": [[5, "0 1 1 1 1 1 1 1", "1"]]}]})")
                                         .tables;
  return tables;
}

template <class Read, class Use>
void use_if_accepted(const Read& read, const Use& use) {
  std::optional<decltype(read())> result;
  try {
    result.emplace(read());
  } catch (const innet::Error& error) {
    if (std::string_view(error.what()).find('\n') != std::string_view::npos) std::abort();
  }
  if (result) use(*result);
}

void use_p4info(const innet::control::P4Info& info) {
  if (innet::p4runtime_requests(running().initial_writes(), info).size() != 2) std::abort();
  std::ostringstream out;
  innet::write_runtime_json(out, running(), info, "main.txtpb", "main.json");
  if (nlohmann::json::parse(out.str())["table_entries"].size() != 3) std::abort();
}

/// The entries run, and another switch takes them.
void use_tables(const SwitchTables& tables) {
  const innet::Pipeline pipeline = tables.pipeline();
  std::vector<double> row;
  row.reserve(pipeline.schema.features.size());
  for (const auto& feature : pipeline.schema.features)
    row.push_back(feature.range ? feature.range->min : 0);
  static_cast<void>(innet::interpret(pipeline, row));

  SwitchTables other(tables.program());
  for (const auto& write : tables.initial_writes()) {
    if (innet::bmv2_command(write).find('\n') != std::string::npos) std::abort();
    innet::control::send(write, other);
  }
  if (innet::entry_count(other.pipeline()) != innet::entry_count(pipeline)) std::abort();
}

void use_deployment(const innet::Deployment& deployment) {
  use_tables(deployment.tables);
  std::ostringstream first;
  std::ostringstream second;
  innet::write_deployment(first, deployment);
  innet::write_deployment(second, read_deployment(first.str()));
  if (first.str() != second.str()) std::abort();
}

/// That of the seed commands.txt.
const nlohmann::json& small_p4info() {
  static const auto document = innet::detail::p4info::parse(R"(
    tables { preamble { id: 1 name: "innet_t" } size: 4
      match_fields { id: 1 name: "a" bitwidth: 9 match_type: RANGE }
      match_fields { id: 2 name: "b" bitwidth: 64 match_type: TERNARY }
      match_fields { id: 3 name: "c" bitwidth: 1 match_type: EXACT } }
    actions { preamble { id: 2 name: "set_innet_t" } params { id: 1 name: "p" bitwidth: 2 } })");
  return document;
}

innet::detail::rollout::CommandReader read_commands(const std::string& text) {
  innet::detail::rollout::CommandReader reader(small_p4info(), "");
  reader.read(text);
  return reader;
}

/// Each entry comes back from the wire as it went.
void use_commands(const innet::detail::rollout::CommandReader& reader) {
  using namespace innet::detail::p4runtime;
  const auto info = innet::detail::p4info::find_tables(small_p4info(), reader.layouts, reader.name);
  for (const auto& entry : reader.entries) {
    WireMessage out;
    add_write(out, {innet::control::Write::Kind::insert, entry}, info);
    const auto back = read_entry(Fields(out.data())[4][2][2], entry.table, info.at("t"));
    if (!innet::detail::rollout::same({entry}, {back})) std::abort();
  }
}

void try_live_readers(const std::string& text) {
  namespace p4info = innet::detail::p4info;
  namespace p4runtime = innet::detail::p4runtime;
  const auto unused = [](const auto& /*result*/) {};
  use_if_accepted([&] { return read_commands(text); }, use_commands);
  use_if_accepted([&] { return p4info::to_wire(text); }, [](auto& own) { p4info::decode(own); });
  use_if_accepted([&] { return innet::parse_inventory(text); }, unused);
  use_if_accepted([&] { return p4runtime::statuses_of_updates({2, "", text}); }, unused);
  const innet::control::P4Info::Table names{{1, ""}, {2, ""}, {{1, ""}, {2, ""}}, {{1, ""}}};
  const auto& layout = running().layouts()[1];
  use_if_accepted([&] { return p4runtime::read_entry(p4runtime::Fields(text), layout, names); },
                  unused);
}

}  // namespace control_fuzzer
}  // namespace

const fuzz::Target control_target("control", [](const std::uint8_t* data, std::size_t size) {
  using namespace control_fuzzer;
  const std::string text(data, data + size);
  const SwitchTables& tables = running();
  use_if_accepted([&] { return innet::detail::p4info::read(text, tables, "innet"); }, use_p4info);
  use_if_accepted([&] { return innet::read_bmv2_dump(text, tables.program()); }, use_tables);
  use_if_accepted([&] { return read_deployment(text); }, use_deployment);
  try_live_readers(text);
});
