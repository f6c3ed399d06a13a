#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <innet/io/firewall/openflow_actions.hpp>
#include <innet/io/firewall/openflow_match.hpp>
#include <innet/io/firewall/text_lines.hpp>

/// The lines of `ovs-ofctl dump-flows`, of a file for `add-flows`, and of `add-flow` commands.
namespace innet::detail::firewall::openflow {

struct Flow {
  std::int32_t position;
  std::size_t line;
  std::uint32_t priority = 32'768;
  Masked state{};  ///< Its `ct_state`, which `packets` leaves out.
  Packets packets{};
  std::optional<std::string> port{};
  Outcome outcome{};
  std::optional<std::string> refusal{};  ///< It counts only if a packet can reach the table.
};

struct FlowFile {
  std::map<unsigned, std::vector<Flow>> tables;
  std::vector<std::size_t> lines;
  std::vector<std::string> notes;
};

inline bool is_reply_heading(std::string_view line) {
  return line.starts_with("NXST_FLOW reply") || line.starts_with("OFPST_FLOW reply");
}

/// A flow's text before `actions=`, and after it.
inline std::optional<std::pair<std::string_view, std::string_view>> actions_in(
    std::string_view flow) {
  const auto at = std::min(flow.find("actions="), flow.find("action="));
  if (at == std::string_view::npos) return std::nullopt;
  return std::pair(flow.substr(0, at), flow.substr(flow.find('=', at) + 1));
}

class FlowReader {
 public:
  explicit FlowReader(std::optional<Access> to_controller) : to_controller_(to_controller) {}

  FlowFile read(std::string_view text) && {
    std::string held;  // The lines that a backslash joins.
    std::size_t first = 0;
    for_each_indented_line(text, [&](std::string_view line, std::size_t place) {
      if (held.empty()) first = place;
      held += line.substr(0, line.find_last_not_of(" \t") + 1);
      limits::record_bytes.check(held.size());
      if (trim(held).starts_with('#')) return held.clear();
      if (held.ends_with('\\')) return held.pop_back();
      read_line(trim(std::exchange(held, {})), first);
    });
    if (!held.empty()) fail("line ", first, ": the file ends after a backslash");
    not_ip_.add_to(file_.notes, "the flow is not for IP, and decides nothing here");
    expiring_.add_to(file_.notes, "the flow has a timeout, and is read as if it had none");
    return std::move(file_);
  }

 private:
  [[noreturn]] static void refuse_shell() {
    fail("the line needs a shell, which innet does not run; run the script, and give what ",
         "`ovs-ofctl dump-flows` then prints");
  }

  void read_line(std::string_view line, std::size_t place) {
    const bool is_aside = line.starts_with("set -") || line.ends_with('$');  // Or a bare prompt.
    if (is_reply_heading(line) || (is_aside && line.find('=') == std::string_view::npos)) return;
    const auto command = line.find("ovs-ofctl ");
    const bool is_command = command != std::string_view::npos && line.find('=') > command;
    if (is_command) line = flow_of_command(line.substr(command));
    std::string flow(line.substr(0, line.find('#')));
    std::erase_if(flow, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
    if (flow.find_first_of("$`") != std::string::npos) refuse_shell();
    if (!trim(flow).empty()) read_flow(flow, place);
  }

  /// Empty for a command that leaves the flows as they are.
  std::string_view flow_of_command(std::string_view line) {
    line = line.substr(0, line.find('#'));
    if (line.find("ovs-ofctl ", 1) != std::string_view::npos) refuse_shell();
    const auto words = words_of(line, " \t");
    const auto verb = std::find_if(words.begin() + 1, words.end(), [](std::string_view word) {
      return !word.starts_with('-') && !fold_name(word).starts_with("openflow");
    });
    if (verb != words.end() && (verb->starts_with("dump-") || *verb == "show")) return {};
    auto bridge = verb == words.end() ? verb : verb + 1;
    while (bridge != words.end() &&
           (bridge->starts_with('-') || fold_name(*bridge).starts_with("openflow")))
      ++bridge;
    if (bridge == words.end()) fail("the command names no bridge");
    if (*verb == "del-flows" && file_.lines.empty()) return {};
    if (*verb != "add-flow") fail("innet reads add-flow, and not ", quote(*verb), " here");
    if (bridge_.empty()) bridge_ = *bridge;
    if (bridge_ != *bridge)
      fail("the flows are for both ", quote(bridge_), " and ", quote(*bridge));
    return line.substr(static_cast<std::size_t>(bridge->data() - line.data()) + bridge->size());
  }

  void read_flow(std::string_view text, std::size_t place) {
    constexpr std::string_view without_say =
        " add cookie duration n_packets n_bytes n_offload_packets n_offload_bytes idle_age hard_age"
        " importance send_flow_rem check_overlap reset_counts no_packet_counts no_byte_counts eth ";
    const auto parts = actions_in(text);
    if (!parts) fail("the line is not a flow, since it has no actions=");
    if (actions_in(parts->second)) fail("the line has actions= twice; give each flow its own line");
    Flow flow{static_cast<std::int32_t>(file_.lines.size()), place};
    file_.lines.push_back(place);
    limits::rules.check(file_.lines.size());
    Fields fields;
    bool expires = false;
    for (const auto& [name, value] : items_of(parts->first)) {
      if (name.starts_with("delete") || name.starts_with("modify"))
        fail("innet reads only flows that are added");
      if (name == "idle_timeout" || name == "hard_timeout") {
        expires = expires || value != "0";
      } else if (!is_among(name, without_say)) {
        fields.add(name, value);
      }
    }
    if (expires) expiring_.count(place);
    const auto table = number(fields.take("table").value_or("0"), "table", 254);
    const auto type = fields.take("dl_type");
    const auto ether_type = type ? number(*type, "dl_type", 65'535) : 0;
    const unsigned ip_version = ether_type == 0x0800 ? 4 : ether_type == 0x86dd ? 6 : 0;
    if (type && ip_version == 0) return not_ip_.count(place);
    if (const auto own = fields.take("priority")) flow.priority = number(*own, "priority", 65'535);
    if (const auto own = fields.take("ct_state")) flow.state = masked_flags(*own, state_flags, 255);
    try {
      read_match(flow, fields, ip_version);
      flow.outcome = ActionReader().read(parts->second, to_controller_);
    } catch (const Error& error) {
      flow.refusal = error.what();
    }
    boxes_.add(flow.packets.size());
    file_.tables[table].push_back(std::move(flow));
  }

  void read_match(Flow& flow, Fields& fields, unsigned ip_version) {
    Packets packets = ip_version == 0 ? every_packet() : Packets{PacketBox(ip_version)};
    packets = with_ip_fields(std::move(packets), fields, ip_version);
    packets = with_transport_fields(std::move(packets), fields, ip_version);
    if (auto port = fields.take("in_port")) {
      if (const auto name = reserved_port(*port)) {
        port = *name;
      } else {
        const bool is_number = parse_number<std::uint32_t>(*port).has_value();
        if (is_number) port = concat(number(*port, "port", ~0U));
        (is_number ? numbers_ports_ : names_ports_) = true;
        if (numbers_ports_ && names_ports_)
          fail("some ports have numbers and some names, which may be the same ports");
      }
      packets = where(packets, FirewallField::in_interface, {interface_range(*port)});
      flow.port = std::move(port);
    }
    fields.check_all_taken();
    flow.packets = std::move(packets);
  }

  std::optional<Access> to_controller_;
  FlowFile file_;
  std::string bridge_;
  bool numbers_ports_ = false;
  bool names_ports_ = false;
  Tally boxes_{limits::firewall_entries};
  Remark not_ip_;
  Remark expiring_;
};

}  // namespace innet::detail::firewall::openflow
