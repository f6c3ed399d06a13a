#pragma once

#include <algorithm>
#include <istream>
#include <limits>
#include <string>
#include <vector>

#include <innet/io/capture.hpp>
#include <innet/io/captures/field_reader.hpp>
#include <innet/io/rows/sure_values.hpp>
#include <innet/schema/detail/packet_schema.hpp>

namespace innet::detail {

/// Turns packets into a schema's rows, as a switch on Ethernet would read them, and counts the
/// packets that make no row.
class PacketRows {
 public:
  /// What became of a packet.
  enum class Kind { row, not_ip, unusable };

  /// With `tracks_flows`, it keeps state even if no feature needs it.
  explicit PacketRows(Schema schema, bool tracks_flows = false)
      : schema_(std::move(schema)), fields_(field_names(schema_), schema_.state, tracks_flows) {
    for (const Feature& feature : schema_.features) {
      const auto most = fields_.is_state(columns_.size()) ? saturation_of(feature) : UINT32_MAX;
      columns_.push_back({SureValues(feature), most, is_missing_when_absent(feature)});
    }
  }

  /// Forgets every flow and host, as at the start of a capture.
  void restart() { fields_.restart(); }

  /// Tracks the packet. False, with nothing appended, if it gets no label. Throws Error for a value
  /// outside its feature's type or range.
  bool append(const Packet& captured, std::vector<double>& values) {
    if (append_unchecked(captured, values) != Kind::row) return false;
    if (is_sure_) return true;
    const double* value = &values[values.size() - schema_.features.size()];
    for (const Feature& feature : schema_.features) checked_key(feature, *value++);
    return true;
  }

  /// The same, but a packet with such a value gets no label, as in the generated programs.
  Kind append_if_valid(const Packet& captured, std::vector<double>& values) {
    const auto start = values.size();
    const Kind kind = append_unchecked(captured, values);
    for (auto v = start; !is_sure_ && v < values.size(); ++v) {
      if (valid_key(schema_.features[v - start], values[v])) continue;
      values.resize(start);
      ++outside_;
      return Kind::unusable;
    }
    return kind;
  }

  /// That of the last packet.
  const FlowState& state() const { return fields_.state(); }

  /// Lets the state see a packet whose row is not wanted.
  void track(const Packet& captured) { fields_.track(captured.on_ethernet().value_or(captured)); }

  /// Counts the packets that made no row, and those that found no slot.
  std::vector<std::string> notes() const {
    auto notes = fields_.notes();
    if (not_ip_ > 0)
      notes.push_back(concat("frames that are not IP, and have no label: ", not_ip_));
    if (cut_off_ > 0) {
      notes.push_back(concat(
          "packets that the snap length cut before a feature, and have no label: ", cut_off_));
    }
    if (outside_ > 0) {
      notes.push_back(concat(
          "packets with a value outside its type or range, which have no label: ", outside_));
    }
    return notes;
  }

 private:
  /// What each packet needs to know of a feature.
  struct Column {
    SureValues sure;
    std::uint32_t most;  ///< What it saturates at.
    bool may_be_missing;
  };

  Kind append_unchecked(const Packet& captured, std::vector<double>& values) {
    if (captured.link() == LinkType::ethernet) return append_from(&captured, captured, values);
    const auto converted = captured.on_ethernet();
    return append_from(converted ? &*converted : nullptr, captured, values);
  }

  /// `packet` is the captured one on Ethernet, or null if only its own link can carry it.
  [[gnu::noinline]] Kind append_from(const Packet* packet, const Packet& captured,
                                     std::vector<double>& values) {
    fields_.track(packet ? *packet : captured);
    if (packet ? fields_.any_is_cut_off(*packet) : captured.headers_cut_short()) {
      ++cut_off_;
      return Kind::unusable;
    }
    if (!packet || (only_ip_ && packet->ip_version() == 0)) {
      ++not_ip_;
      return Kind::not_ip;
    }
    bool is_sure = true;
    std::size_t f = 0;
    for (const Column& column : columns_) {
      double value = std::min(fields_.read(*packet, f), column.most);
      if (column.may_be_missing && !fields_.has(*packet, f))
        value = std::numeric_limits<double>::quiet_NaN();
      is_sure &= column.sure.has_whole(value);
      values.push_back(value);
      ++f;
    }
    is_sure_ = is_sure;
    return Kind::row;
  }

  static std::vector<std::string_view> field_names(const Schema& schema) {
    std::vector<std::string_view> names;
    for (const Feature& feature : schema.features) {
      if (feature.field.empty()) {
        fail("feature ", quote(feature.name), " has no packet field, so a capture cannot supply ",
             "it; give it a \"field\" in a schema");
      }
      names.push_back(feature.field);
    }
    return names;
  }

  Schema schema_;
  bool only_ip_ = labels_only_ip(schema_);
  FieldReader fields_;
  std::vector<Column> columns_;  ///< By feature.
  bool is_sure_ = false;         ///< Whether the last row needs no check.
  std::size_t not_ip_ = 0;
  std::size_t cut_off_ = 0;
  std::size_t outside_ = 0;
};

/// Streams a row of features for each packet of a capture that gets a label. It is used as
/// RowReader is, but a batch may hold no row.
class CaptureRows {
 public:
  CaptureRows(std::istream& in, Schema schema) : reader_(in), rows_(std::move(schema)) {}

  /// Reads up to `packets` packets. False if there were none left.
  bool read(std::vector<double>& values, std::size_t packets) {
    values.clear();
    has_row_.clear();
    while (has_row_.size() < packets) {
      const auto packet = reader_.next();
      if (!packet) break;
      ++number_;
      const auto whole = values.size();
      try {
        has_row_.push_back(rows_.append(*packet, values));
      } catch (const Error& error) {
        values.resize(whole);
        fail("packet ", number_, ": ", error.what());
      }
    }
    return !has_row_.empty();
  }

  /// For each packet of the last batch.
  const std::vector<bool>& has_row() const { return has_row_; }

  std::vector<std::string> notes() const { return rows_.notes(); }

 private:
  CaptureReader reader_;
  PacketRows rows_;
  std::vector<bool> has_row_;
  std::size_t number_ = 0;
};

}  // namespace innet::detail
