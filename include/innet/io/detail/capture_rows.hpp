#pragma once

#include <istream>
#include <string>
#include <vector>

#include <innet/io/capture.hpp>
#include <innet/schema/schema.hpp>

namespace innet::detail {

/// Streams a row of features for each packet of a capture. It is used as RowReader is.
class CaptureRows {
 public:
  CaptureRows(std::istream& in, Schema schema) : reader_(in), schema_(std::move(schema)) {
    for (const Feature& feature : schema_.features) {
      if (feature.field.empty()) {
        fail("feature ", quote(feature.name), " has no packet field, so a capture cannot supply ",
             "it; give it a \"field\" in a schema");
      }
      fields_.emplace_back(feature.field);
    }
  }

  bool read(std::vector<double>& values, std::size_t rows) {
    values.clear();
    for (; rows > 0; --rows) {
      const auto packet = reader_.next();
      if (!packet) break;
      append_row(*packet, values);
    }
    return !values.empty();
  }

  std::vector<std::string> notes() const { return reader_.notes(); }

 private:
  void append_row(const Packet& packet, std::vector<double>& values) {
    ++packets_;
    try {
      for (std::size_t f = 0; f < fields_.size(); ++f) {
        values.push_back(packet.read(fields_[f]));
        checked_key(schema_.features[f], values.back());
      }
    } catch (const Error& error) {
      fail("packet ", packets_, ": ", error.what());
    }
  }

  CaptureReader reader_;
  Schema schema_;
  std::vector<HeaderField> fields_;
  std::size_t packets_ = 0;
};

}  // namespace innet::detail
