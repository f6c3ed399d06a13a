#pragma once

#include <istream>
#include <string>
#include <vector>

#include <innet/io/capture.hpp>
#include <innet/io/captures/packet_rows.hpp>

namespace innet::detail {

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
