#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include <innet/control/entries.hpp>
#include <innet/control/p4info.hpp>
#include <innet/core/bits.hpp>

namespace innet {

/// Whom requests are from and for, and how large they are.
struct P4RuntimeOptions {
  std::uint64_t device_id = 0;
  std::uint64_t election_id = 1;  ///< Its low half. The high half is 0.
  std::size_t batch = 1000;       ///< The most updates in one request.
};

namespace detail::p4runtime {

/// The canonical form: big-endian, in the fewest bytes, and at least one.
inline std::string byte_string(std::uint64_t value) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string text = "\"";
  for (auto bit = round_up(width_for(value), 8); bit > 0; bit -= 8) {
    text += concat("\\x", hex[value >> (bit - 4) & 15U], hex[value >> (bit - 8) & 15U]);
  }
  return text += '"';
}

/// The P4 declares a prefix as ternary.
inline std::string match_text(MatchKind kind, const Match& match) {
  const auto low = byte_string(match.low);
  if (kind == MatchKind::exact) return concat("exact { value: ", low, " }");
  if (kind == MatchKind::range) {
    return concat("range { low: ", low, " high: ", byte_string(match.high), " }");
  }
  return concat("ternary { value: ", low, " mask: ", byte_string(match.mask), " }");
}

inline std::string update_text(const control::Write& write, const control::P4Info& info) {
  constexpr std::array types{"INSERT", "MODIFY", "DELETE"};
  const auto& [kind, entry] = write;
  const auto& names = info.at(entry.table->name);
  auto text = concat("updates {\n  type: ", types.at(static_cast<std::size_t>(kind)),
                     "\n  entity { table_entry {\n    table_id: ", names.table.id, "\n");
  for (const Match& match : entry.matches) {
    text += concat("    match { field_id: ", names.keys.at(match.key).id, " ",
                   match_text(entry.table->keys[match.key].kind, match), " }\n");
  }
  if (kind != control::Write::Kind::remove) {
    text += concat("    action { action {\n      action_id: ", names.action.id, "\n");
    for (std::size_t p = 0; p < entry.parameters.size(); ++p) {
      text += concat("      params { param_id: ", names.parameters.at(p).id,
                     " value: ", byte_string(entry.parameters[p]), " }\n");
    }
    text += "    } }\n";
  }
  if (entry.priority != 0) text += concat("    priority: ", entry.priority, "\n");
  if (entry.is_default) text += "    is_default_action: true\n";
  return text += "  } }\n}\n";
}

inline std::string request_head(const P4RuntimeOptions& options) {
  return concat(
      "# proto-file: p4/v1/p4runtime.proto\n# proto-message: p4.v1.WriteRequest\n\ndevice_id: ",
      options.device_id, "\nelection_id { low: ", options.election_id, " }\n");
}

}  // namespace detail::p4runtime

/// The writes as `p4.v1.WriteRequest` messages in text format. Send each once the one before it
/// has been answered. A server may reorder the updates of a request, so each has only one kind.
inline std::vector<std::string> p4runtime_requests(std::span<const control::Write> writes,
                                                   const control::P4Info& info,
                                                   const P4RuntimeOptions& options = {}) {
  // gRPC takes 4 MiB by default, and a message is smaller than its text.
  constexpr std::size_t most_bytes = std::size_t{4} << 20U;
  if (options.batch == 0) detail::fail("a batch needs at least one update");
  std::vector<std::string> requests;
  std::size_t updates = 0;
  for (std::size_t i = 0; i < writes.size(); ++i, ++updates) {
    const auto text = detail::p4runtime::update_text(writes[i], info);
    if (i == 0 || writes[i].kind != writes[i - 1].kind || updates == options.batch ||
        requests.back().size() + text.size() > most_bytes) {
      requests.push_back(detail::p4runtime::request_head(options));
      updates = 0;
    }
    requests.back() += text;
  }
  return requests;
}

/// The same for a policy. Each clone session has a request of its own, which a switch that has the
/// session already answers with ALREADY_EXISTS. A first policy also turns the digest on.
inline std::vector<std::string> p4runtime_requests(const control::PolicyWrites& writes,
                                                   const control::P4Info& info,
                                                   const P4RuntimeOptions& options = {}) {
  std::vector<std::string> requests;
  const auto insert = [&](const auto&... entity) {
    requests.push_back(detail::concat(detail::p4runtime::request_head(options),
                                      "updates {\n  type: INSERT\n  entity { ", entity...,
                                      " }\n}\n"));
  };
  for (const auto& [session, port] : writes.sessions) {
    insert("packet_replication_engine_entry { clone_session_entry {\n    session_id: ", session,
           "\n    replicas { egress_port: ", port, " instance: 1 }\n  } }");
  }
  if (!writes.steps.empty() && writes.steps[0].at(0).kind == control::Write::Kind::insert) {
    if (!info.events) detail::fail("the P4Info has no digest for the policy's events");
    // Each event is sent at once, and forgotten after a second without an acknowledgement.
    insert("digest_entry {\n    digest_id: ", info.events.value(),
           "\n    config { max_list_size: 1 ack_timeout_ns: 1000000000 }\n  }");
  }
  for (const auto& step : writes.steps) {
    const auto own = p4runtime_requests(step, info, options);
    requests.insert(requests.end(), own.begin(), own.end());
  }
  return requests;
}

}  // namespace innet
