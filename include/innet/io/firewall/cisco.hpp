#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <innet/io/firewall/cisco_config.hpp>
#include <innet/io/firewall/rule_list.hpp>

/// Cisco's access lists as a firewall.
namespace innet::detail::firewall {
namespace cisco {

/// Entries with no heading are for IPv6 if any of them says so.
inline void settle_unnamed(Config& config) {
  auto unnamed = config.lists.extract({"", 4});
  if (!unnamed) return;
  for (const auto& [sequence, entry] : unnamed.mapped()) {
    const std::string& text = entry.line.text;
    if (text.starts_with("ipv6") || text.find(':') != std::string::npos) unnamed.key().second = 6;
  }
  config.lists.insert(std::move(unnamed));
}

/// At most one list for each IP version. `chain` is a name, or two with a comma between them.
inline std::vector<ListName> choose(const Config& config, const std::optional<std::string>& chain) {
  std::vector<std::string> all;
  std::vector<ListName> chosen;
  const auto wanted = chain ? split(*chain, ',') : std::vector<std::string_view>();
  for (const auto& [name, list] : config.lists) {
    if (all.empty() || all.back() != name.first) all.push_back(name.first);
    if (!chain || std::count(wanted.begin(), wanted.end(), name.first) > 0) chosen.push_back(name);
  }
  if (all.empty()) fail("there is no access list for IP");
  for (const auto name : wanted) {
    if (std::count(all.begin(), all.end(), name) > 0) continue;
    fail("there is no access list ", quote(name), "; the file has ", first_few_quoted(all));
  }
  if (chosen.empty() || chosen.size() > 2 ||
      (chosen.size() == 2 && chosen[0].second == chosen[1].second)) {
    fail("the file has the access lists ", first_few_quoted(all),
         "; name one with --chain, or one for each IP version as --chain A,B");
  }
  return chosen;
}

/// Every IPv6 list ends by permitting neighbour solicitations and advertisements.
inline Packets neighbour_discovery() {
  const auto icmp = where({PacketBox(6)}, FirewallField::protocol, {just(58)});
  return with_ports(icmp, Side::source, {icmp_range(135), icmp_range(136)});
}

}  // namespace cisco

/// Whether any line begins a list, or the first is an entry of an extended one.
inline bool looks_like_cisco(std::string_view text) {
  using namespace cisco;
  if (trim(text).starts_with('{')) return false;
  for (bool is_first = true; !text.empty();) {
    const auto command = command_in(take_line(text).substr(0, 256));
    const bool may_be_heading = command.find("ist") != std::string_view::npos ||
                                command.find("IST") != std::string_view::npos;
    if (command.empty() || (!is_first && !may_be_heading)) continue;
    Words words(command);
    if (heading(words) || (words.takes("access-list", 3) && words.rest().size() >= 3)) return true;
    if (is_number(words.peek())) words.take("");
    if (words.takes("remark")) continue;
    if (std::exchange(is_first, false) && takes_action(words) && words.rest().size() >= 2 &&
        (is_protocol(words.peek()) || is_number(words.peek()) || words.takes("host"))) {
      return true;
    }
  }
  return false;
}

inline Firewall read_cisco(std::string_view text, const FirewallOptions& options) {
  using namespace cisco;
  Config config = ConfigReader().read(text);
  settle_unnamed(config);
  const auto chosen = choose(config, options.chain);
  RuleList rules;
  std::vector<std::string> notes;
  config.other_lines.add_to(notes, "no part of an access list for IP, and not read");
  std::array rest{Access::allow, Access::allow};
  for (const ListName& name : chosen) {
    const List& list = config.lists.at(name);
    EntryReader reader(name.second, config.groups);
    for (const auto& numbered : list) {
      const Entry& entry = numbered.second;
      Watch::poll();
      at_place(concat("line ", entry.line.place), [&] {
        rules.add(reader.read(Words(entry.line.text)), entry.access,
                  static_cast<std::int32_t>(entry.position), entry.line.place);
      });
    }
    if (list.empty()) {
      notes.push_back(concat("the list ", quote(name.first), " is empty, so it allows everything"));
      continue;
    }
    rest[name.second == 6 ? 1 : 0] = Access::deny;
    if (name.second == 6) rules.add(neighbour_discovery(), Access::allow, no_rule, 0);
  }
  if (!options.chain && chosen.front().first != chosen.back().first) {
    notes.push_back(concat("the lists ", quote(chosen[0].first), " and ", quote(chosen[1].first),
                           " are both read, each for its IP version"));
  }
  Firewall firewall = std::move(rules).close(rest[0], rest[1]);
  firewall.lines = std::move(config.lines);
  firewall.notes = std::move(notes);
  return firewall;
}

}  // namespace innet::detail::firewall
