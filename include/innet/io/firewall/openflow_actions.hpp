#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <innet/firewall/firewall.hpp>
#include <innet/io/firewall/words.hpp>

namespace innet::detail::firewall::openflow {

/// `name`, `name=value`, `name:value` or `name(value)`.
struct Item {
  std::string name;  ///< In lower case.
  std::string_view value;
};

/// The items between commas and blanks that are outside brackets.
inline std::vector<Item> items_of(std::string_view text) {
  std::vector<Item> items;
  std::size_t depth = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : ',';
    if ((c == ')' && depth == 0) || (at == text.size() && depth > 0))
      fail("a bracket is not paired");
    depth = c == '(' ? depth + 1 : c == ')' ? depth - 1 : depth;
    if (depth > 0 || (c != ',' && c != ' ' && c != '\t')) continue;
    const auto item = text.substr(first, at - first);
    first = at + 1;
    if (item.empty()) continue;
    const auto end = std::min(item.find_first_of("=:("), item.size());
    auto value = item.substr(std::min(end + 1, item.size()));
    if (end < item.size() && item[end] == '(' && value.ends_with(')')) value.remove_suffix(1);
    limits::columns.check(items.size() + 1);
    items.push_back({fold_name(item.substr(0, end)), value});
  }
  return items;
}

/// The name of a reserved port, which may be given by its number in 16 bits or in 32.
inline std::optional<std::string_view> reserved_port(std::string_view port) {
  constexpr std::array<std::string_view, 8> names{"IN_PORT", "TABLE",      "NORMAL", "FLOOD",
                                                  "ALL",     "CONTROLLER", "LOCAL",  "ANY"};
  const auto folded = fold_name(port);
  const auto given = parse_number<std::uint32_t>(port);
  for (std::uint32_t n = 0; n < names.size(); ++n) {
    if (given == 0xfff8 + n || given == 0xffff'fff8 + n || folded == fold_name(names[n]))
      return names[n];
  }
  return folded == "none" ? std::optional(names.back()) : std::nullopt;
}

/// What a flow's actions come to.
struct Outcome {
  Access access = Access::deny;     ///< Unless there is a table.
  std::optional<unsigned> table{};  ///< It decides.
  bool tracks = false;              ///< The packet is tracked before that table sees it.
  unsigned least_ttl = 0;           ///< `dec_ttl` stops packets that have less.

  bool operator==(const Outcome&) const = default;
};

class ActionReader {
 public:
  /// `to_controller` is for a flow that only sends packets to the controller.
  Outcome read(std::string_view text, std::optional<Access> to_controller) && {
    const auto actions = items_of(text);
    for (const Item& action : actions) {
      if (action.name == "drop" && actions.size() > 1) fail("drop must be a flow's only action");
      if (is_output(action) && outcome_.table && !outcome_.tracks) {
        fail("the other table may stop the output that follows it");
      }
      if (is_output(action)) return {.access = Access::allow, .least_ttl = outcome_.least_ttl};
      read(action);
    }
    if (!asks_controller_) return outcome_.table ? outcome_ : Outcome();
    if (outcome_.table || !to_controller) {
      fail("the controller decides on this flow's packets",
           outcome_.table ? "" : "; say how with --action");
    }
    return {.access = *to_controller};
  }

 private:
  /// Where an action sends the packet. It is empty for one that is no output.
  static std::string_view port_of(const Item& action) {
    if (action.name == "output") return action.value;
    const bool is_port = reserved_port(action.name) || parse_number<std::uint32_t>(action.name);
    return is_port ? std::string_view(action.name) : "";
  }

  static bool is_controller(const Item& action) {
    return reserved_port(port_of(action)) == "CONTROLLER";
  }

  /// Whether it names a field that holds a port's number, as `reg0` and `NXM_NX_REG0[]` do.
  static bool is_field(std::string_view port) {
    const auto name = fold_name(port);
    const auto stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    return name.find('[') != std::string::npos || name.starts_with("nxm_") ||
           name.starts_with("oxm_") ||
           is_among(stem, " reg xreg xxreg metadata pkt_mark ct_mark ct_label tun_id ");
  }

  static bool is_output(const Item& action) {
    const auto port = port_of(action);
    if (const auto name = reserved_port(port)) return !is_among(*name, " TABLE CONTROLLER ANY ");
    return action.name == "enqueue" ||
           (!port.empty() && !is_field(port) && port.find('=') == std::string_view::npos);
  }

  static bool rewrites(std::string_view name) {
    return name.starts_with("mod_") ||
           is_among(name,
                    " set_field load move push_vlan pop_vlan strip_vlan set_tunnel"
                    " set_tunnel64 write_metadata set_nw_ttl ct_clear ");
  }

  void read(const Item& action) {
    if (is_controller(action)) {
      asks_controller_ = true;
    } else if (action.name == "goto_table") {
      look_up_in(action.value);
    } else if (action.name == "resubmit" && action.value.starts_with(',')) {
      look_up_in(action.value.substr(1));
    } else if (action.name == "ct") {
      read_tracking(action.value);
    } else if (action.name == "dec_ttl" && !changes_ttl_ && !outcome_.table) {
      outcome_.least_ttl = 2;
      changes_ttl_ = true;
      rewriting_ = action.name;
    } else if (rewrites(action.name)) {
      rewriting_ = action.name;
      changes_ttl_ = changes_ttl_ ||
                     fold_name(concat(action.name, action.value)).find("ttl") != std::string::npos;
    } else if (!is_among(action.name, " drop note set_queue pop_queue clear_actions ")) {
      fail("innet cannot reproduce the action ", quote(action.name),
           action.value.empty() ? "" : concat(" with ", quote(action.value)));
    }
  }

  void look_up_in(std::string_view table) {
    if (outcome_.table) fail("the flow sends a packet to two tables");
    if (!rewriting_.empty()) fail(quote(rewriting_), " changes what the next table sees");
    outcome_.table = number(table, "table", 254);
  }

  void read_tracking(std::string_view arguments) {
    std::optional<std::string_view> table;
    for (const Item& argument : items_of(arguments)) {
      if (argument.name == "table") table = argument.value;
      if (!is_among(argument.name, " table commit zone ")) rewriting_ = argument.name;
    }
    if (table) look_up_in(*table);
    if (table) outcome_.tracks = true;
    if (rewriting_.empty()) rewriting_ = "ct";  // The packet goes on untracked.
  }

  Outcome outcome_;
  std::string rewriting_;  ///< An action so far that changes the packet, or its metadata.
  bool changes_ttl_ = false;
  bool asks_controller_ = false;
};

}  // namespace innet::detail::firewall::openflow
