#pragma once

#include <algorithm>
#include <istream>
#include <limits>
#include <string>
#include <vector>

#include <innet/io/capture.hpp>
#include <innet/net/packet.hpp>
#include <innet/schema/detail/packet_schema.hpp>

namespace innet::detail {

/// Turns packets into a schema's rows, as a switch on Ethernet would read them, and counts the
/// packets that make no row.
class PacketRows {
 public:
  explicit PacketRows(Schema schema) : schema_(std::move(schema)) {
    for (const Feature& feature : schema_.features) {
      if (feature.field.empty()) {
        fail("feature ", quote(feature.name), " has no packet field, so a capture cannot supply ",
             "it; give it a \"field\" in a schema");
      }
      fields_.emplace_back(feature.field);
    }
  }

  /// False, with nothing appended, for a packet that gets no label.
  bool append(const Packet& captured, std::vector<double>& values) {
    const auto packet = captured.on_ethernet();
    const auto is_cut_off = [&](HeaderField field) { return packet->is_cut_off(field); };
    if (packet ? std::any_of(fields_.begin(), fields_.end(), is_cut_off)
               : captured.headers_cut_short()) {
      ++cut_off_;
      return false;
    }
    if (!packet || (only_ip_ && packet->ip_version() == 0)) {
      ++not_ip_;
      return false;
    }
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      const Feature& feature = schema_.features[f];
      const bool missing = is_missing_when_absent(feature) && !packet->has(fields_[f]);
      values.push_back(missing ? std::numeric_limits<double>::quiet_NaN()
                               : packet->read(fields_[f]));
      checked_key(feature, values.back());
    }
    return true;
  }

  /// Counts the packets that made no row.
  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    if (not_ip_ > 0)
      notes.push_back(concat("frames that are not IP, and have no label: ", not_ip_));
    if (cut_off_ > 0) {
      notes.push_back(concat(
          "packets that the snap length cut before a feature, and have no label: ", cut_off_));
    }
    return notes;
  }

 private:
  Schema schema_;
  bool only_ip_ = labels_only_ip(schema_);
  std::vector<HeaderField> fields_;
  std::size_t not_ip_ = 0;
  std::size_t cut_off_ = 0;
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
      try {
        has_row_.push_back(rows_.append(*packet, values));
      } catch (const Error& error) {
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
