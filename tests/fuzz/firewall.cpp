// Any text is refused with an Error, or gives a firewall that keeps the promises of its type.
#include <algorithm>
#include <sstream>
#include <string>
#include <utility>

#include <innet/io/firewall.hpp>

#include "readers.hpp"
#include "target.hpp"

namespace firewall_fuzzer {

using namespace innet;
using fuzz::accepts;
using fuzz::require;

void check_entry(const Firewall& firewall, const FirewallEntry& entry) {
  const unsigned version = entry.box.version();
  require(version == 4 || version == 6);
  for (const FirewallField field : firewall_fields) {
    const ValueRange own = entry.box[field];
    const ValueRange domain = PacketBox::domain(field, version);
    require(domain.low <= own.low && own.low <= own.high && own.high <= domain.high);
  }
  if (entry.rule == no_rule) return;
  require(entry.rule >= 0 && std::cmp_less(entry.rule, firewall.lines.size()));
  require(firewall.lines[static_cast<std::size_t>(entry.rule)] == entry.line);
}

void try_firewall(const std::string& text, const FirewallOptions& options) {
  Firewall firewall;
  if (!accepts([&] { firewall = parse_firewall(text, options); })) return;
  for (const FirewallEntry& entry : firewall.entries) check_entry(firewall, entry);
  for (const PacketBox& all : {PacketBox(4), PacketBox(6)}) {
    const auto is_all = [&](const FirewallEntry& entry) { return entry.box == all; };
    require(std::any_of(firewall.entries.begin(), firewall.entries.end(), is_all));
  }
  for (const auto& note : firewall.notes) require(note.find('\n') == std::string::npos);
}

/// No other reader takes what `read_rules` does.
void try_rules(const std::string& text) {
  std::istringstream in(text);
  const bool needs_firewall = detail::needs_firewall(text);
  accepts([&] { require(read_rules(in).rules.size() == 0 || !needs_firewall); });
}

}  // namespace firewall_fuzzer

const fuzz::Target firewall_target("firewall", [](const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  firewall_fuzzer::try_firewall(text, {});
  if (size % 4 == 0)
    firewall_fuzzer::try_firewall(text, {.chain = "A", .action = innet::Access::allow});
  firewall_fuzzer::try_rules(text);
});
