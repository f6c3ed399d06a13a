#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <innet/flow/table.hpp>

namespace innet::detail {

/// Throws an Error that lists the fields of the headers and of the state, if `name` is not one.
inline void check_field_name(std::string_view name) {
  if (find_packet_field(name) != nullptr) return;
  fail(quote(name), " is not a known packet field; use ", join(HeaderField::names(), ", "), ", ",
       join(FlowField::names(), ", "));
}

/// Reads a list of fields, of the headers or of the state, from one packet after another.
class FieldReader {
 public:
  /// It keeps state if a field needs it, or with `tracks_flows`.
  FieldReader(const std::vector<std::string_view>& names,
              const std::optional<StateOptions>& options, bool tracks_flows = false)
      : tracks_flows_(tracks_flows) {
    for (const auto name : names) {
      check_field_name(name);
      const StateField* const state = find_state_field(name);
      fields_.push_back({HeaderField(state == nullptr ? name : "ip.version")});
      note_needs(name);
      if (state != nullptr) fields_.back().state.emplace(name);
    }
    if (tracks_flows_ || tracks_hosts_) table_.emplace(options.value_or(StateOptions()));
  }

  /// Forgets every flow and host.
  void restart() {
    if (table_) table_->clear();
  }

  /// Call it once for each packet, before any `read`.
  void track(const Packet& packet) {
    if (table_) state_ = table_->track(packet);
  }

  const FlowState& state() const { return state_; }
  bool is_state(std::size_t f) const { return fields_[f].state.has_value(); }
  bool has(const Packet& packet, std::size_t f) const { return packet.has(fields_[f].header); }

  std::uint32_t read(const Packet& packet, std::size_t f) const {
    const Field& field = fields_[f];
    return field.state ? state_.read(*field.state) : packet.read(field.header);
  }

  /// Whether the snap length hides anything that a field is made from.
  bool any_is_cut_off(const Packet& packet) const {
    const auto is_cut_off = [&](HeaderField field) { return packet.is_cut_off(field); };
    return packet.headers_cut_short() && std::any_of(needs_.begin(), needs_.end(), is_cut_off);
  }

  /// Counts the packets that found no slot.
  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto note = [&](bool tracks, std::uint64_t packets, const char* kind) {
      if (!tracks || packets == 0) return;
      notes.push_back(concat("packets whose ", kind, " found no slot, and had its fields as 0: ",
                             packets, "; more --", kind, "-slots would lessen that"));
    };
    note(tracks_flows_, counts().without_flow_slot, "flow");
    note(tracks_hosts_, counts().without_host_slot, "host");
    return notes;
  }

 private:
  struct Field {
    HeaderField header;  ///< For a state field, one that every IP packet has.
    std::optional<FlowField> state{};
  };

  FlowTable::Counts counts() const { return table_ ? table_->counts() : FlowTable::Counts(); }

  /// `name` may be empty, or an input that is no field.
  void note_needs(std::string_view name) {
    if (const StateField* const field = find_state_field(name)) {
      (field->scope == Scope::flow ? tracks_flows_ : tracks_hosts_) = true;
      for (const auto own : {std::string_view("l4.srcport"), field->input, field->condition.field})
        note_needs(own);
    } else if (find_packet_field(name) != nullptr) {
      needs_.emplace_back(name);
    }
  }

  bool tracks_flows_;
  bool tracks_hosts_ = false;
  std::vector<Field> fields_;
  std::vector<HeaderField> needs_;  ///< The header fields that `fields_` are, or are made from.
  std::optional<FlowTable> table_;
  FlowState state_;
};

}  // namespace innet::detail
