#pragma once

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
  static bool is_controller(const Item& action) {
    return action.name == "controller" ||
           (action.name == "output" && fold_name(action.value) == "controller");
  }

  static bool is_output(const Item& action) {
    if (is_controller(action)) return false;
    if (action.name == "output") {  // To a port, and not to one that a field holds.
      return !action.value.empty() && action.value.find_first_of("[=") == std::string_view::npos &&
             !is_among(fold_name(action.value), " none any table ");
    }
    return is_among(action.name, " normal flood all local in_port enqueue ") ||
           (parse_number<std::uint16_t>(action.name) && action.value.empty());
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
