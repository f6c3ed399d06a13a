#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include <innet/control/entries.hpp>
#include <innet/control/p4info.hpp>
#include <innet/core/bits.hpp>

/// The updates of a `p4.v1.WriteRequest`. Each field is given with its name and its number, so that
/// one function serves a TextMessage and the wire's WireMessage.
namespace innet::detail::p4runtime {

/// Protobuf's text format, on one line.
class TextMessage {
 public:
  void number(std::string_view name, std::uint32_t /*tag*/, std::uint64_t value) {
    append(text_, name, ": ", value, ' ');
  }

  /// An enumeration's value, or a bool.
  void word(std::string_view name, std::uint32_t /*tag*/, std::string_view spelling,
            std::uint64_t /*value*/) {
    append(text_, name, ": ", spelling, ' ');
  }

  void bytes(std::string_view name, std::uint32_t /*tag*/, std::string_view value) {
    constexpr std::string_view hex = "0123456789abcdef";
    append(text_, name, ": \"");
    for (const char c : value) {
      const auto byte = static_cast<unsigned char>(c);
      append(text_, "\\x", hex[byte >> 4U], hex[byte & 15U]);
    }
    text_ += "\" ";
  }

  template <class Fill>
  void message(std::string_view name, std::uint32_t /*tag*/, const Fill& fill) {
    append(text_, name, " { ");
    fill();
    text_ += "} ";
  }

  std::string line() const { return concat(trim(text_), '\n'); }

 private:
  std::string text_;
};

/// The canonical form: big-endian, in the fewest bytes, and at least one.
inline std::string byte_string(std::uint64_t value) {
  std::string bytes;
  for (auto bit = round_up(width_for(value), 8); bit > 0; bit -= 8)
    bytes += static_cast<char>(value >> (bit - 8) & 255U);
  return bytes;
}

/// The P4 declares a prefix as ternary.
void add_match(auto& out, const control::TableLayout::Key& key, const Match& match) {
  if (key.kind == MatchKind::exact) {
    out.message("exact", 2, [&] { out.bytes("value", 1, byte_string(match.low)); });
  } else if (key.kind == MatchKind::range) {
    // p4lang/PI reads the bytes 00 and ff as "anything" whatever the key's width, and refuses them.
    const bool pads = match.low == 0 && match.high == 255;
    const std::string padding(pads ? (key.width - 1) / 8 : 0, '\0');
    out.message("range", 6, [&] {
      out.bytes("low", 1, padding + byte_string(match.low));
      out.bytes("high", 2, padding + byte_string(match.high));
    });
  } else {
    out.message("ternary", 3, [&] {
      out.bytes("value", 1, byte_string(match.low));
      out.bytes("mask", 2, byte_string(match.mask));
    });
  }
}

void add_action(auto& out, const control::TableEntry& entry, const control::P4Info::Table& names) {
  out.message("action", 1, [&] {
    out.number("action_id", 1, names.action.id);
    for (std::size_t p = 0; p < entry.parameters.size(); ++p) {
      out.message("params", 4, [&] {
        out.number("param_id", 2, names.parameters.at(p).id);
        out.bytes("value", 3, byte_string(entry.parameters[p]));
      });
    }
  });
}

void add_update(auto& out, control::Write::Kind kind, const auto& fill_entity) {
  constexpr std::array types{"INSERT", "MODIFY", "DELETE"};
  const auto index = static_cast<std::size_t>(kind);
  out.message("updates", 4, [&] {
    out.word("type", 1, types.at(index), index + 1);
    out.message("entity", 2, fill_entity);
  });
}

/// A switch keeps `metadata` with the entry, and gives it back to whoever reads that.
void add_write(auto& out, const control::Write& write, const control::P4Info& info,
               std::string_view metadata = {}) {
  const control::TableEntry& entry = write.entry;
  const auto& names = info.at(entry.table->name);
  const auto fill_entry = [&] {
    out.number("table_id", 1, names.table.id);
    for (const Match& match : entry.matches) {
      out.message("match", 2, [&] {
        out.number("field_id", 1, names.keys.at(match.key).id);
        add_match(out, entry.table->keys[match.key], match);
      });
    }
    if (write.kind != control::Write::Kind::remove)
      out.message("action", 3, [&] { add_action(out, entry, names); });
    if (entry.priority != 0) out.number("priority", 4, entry.priority);
    if (entry.is_default) out.word("is_default_action", 8, "true", 1);
    if (!metadata.empty()) out.bytes("metadata", 11, metadata);
  };
  add_update(out, write.kind, [&] { out.message("table_entry", 2, fill_entry); });
}

void add_clone_session(auto& out, std::uint32_t session, std::uint32_t port) {
  const auto fill_session = [&] {
    out.number("session_id", 1, session);
    out.message("replicas", 2, [&] {
      out.number("egress_port", 1, port);
      out.number("instance", 2, 1);
    });
  };
  add_update(out, control::Write::Kind::insert, [&] {
    out.message("packet_replication_engine_entry", 9,
                [&] { out.message("clone_session_entry", 2, fill_session); });
  });
}

/// Each event is sent at once, and forgotten after a second without an acknowledgement.
void add_digest(auto& out, const control::P4Info& info) {
  if (!info.events) fail("the P4Info has no digest for the policy's events");
  add_update(out, control::Write::Kind::insert, [&] {
    out.message("digest_entry", 12, [&] {
      out.number("digest_id", 1, info.events.value());
      out.message("config", 2, [&] {
        out.number("max_list_size", 2, 1);
        out.number("ack_timeout_ns", 3, 1'000'000'000);
      });
    });
  });
}

/// Whether these are the writes of `install_policy`, which also turn the digest on.
inline bool is_first_policy(const control::PolicyWrites& writes) {
  return !writes.steps.empty() && writes.steps[0].at(0).kind == control::Write::Kind::insert;
}

/// gRPC takes 4 MiB by default. This leaves room for the rest of a request.
inline constexpr std::size_t most_update_bytes = (std::size_t{4} << 20U) - 1024;

/// Calls `send(run, updates)` for each run of writes that is to be one request.
/// A server may reorder the updates of a request, so each has only one kind.
void for_each_batch(std::span<const control::Write> writes, std::size_t batch, const auto& spell,
                    const auto& send) {
  if (batch == 0) fail("a batch needs at least one update");
  std::string updates;
  std::size_t first = 0;
  for (std::size_t i = 0; i < writes.size(); ++i) {
    const std::string own = spell(writes[i]);
    if (i > first && (writes[i].kind != writes[first].kind || i - first == batch ||
                      updates.size() + own.size() > most_update_bytes)) {
      send(writes.subspan(first, i - first), updates);
      updates.clear();
      first = i;
    }
    updates += own;
  }
  if (!writes.empty()) send(writes.subspan(first), updates);
}

}  // namespace innet::detail::p4runtime
