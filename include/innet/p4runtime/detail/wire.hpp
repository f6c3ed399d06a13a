#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#if __has_include(<protozero/pbf_reader.hpp>)
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#endif

#include <innet/core/bits.hpp>
#include <innet/core/error.hpp>

/// Protobuf's wire format. The fields' numbers are those of p4/v1/p4runtime.proto.
namespace innet::detail::p4runtime {

struct WireField {
  std::uint32_t tag;
  std::uint64_t number = 0;
  std::string_view bytes{};
};

#if __has_include(<protozero/pbf_reader.hpp>)

inline void append_number(std::string& message, std::uint32_t tag, std::uint64_t value) {
  protozero::pbf_writer(message).add_uint64(tag, value);
}

inline void append_bytes(std::string& message, std::uint32_t tag, std::string_view value) {
  protozero::pbf_writer(message).add_bytes(tag, value.data(), value.size());
}

inline std::vector<WireField> fields_in(std::string_view message) try {
  std::vector<WireField> fields;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    WireField& field = fields.emplace_back(WireField{reader.tag()});
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      field.number = reader.get_uint64();
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const auto view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      reader.skip();
    }
  }
  return fields;
} catch (const protozero::exception& error) {
  fail("a message is not valid protobuf: ", error.what());
}

#else

// innet::compiled has every function, and must build with none of the optional packages.
inline std::vector<WireField> fields_in(std::string_view) {
  fail("innet was built without protozero, which P4Runtime needs; install libprotozero-dev and ",
       "build again");
}
inline void append_number(std::string&, std::uint32_t, std::uint64_t) { fields_in(""); }
inline void append_bytes(std::string&, std::uint32_t, std::string_view) { fields_in(""); }

#endif

/// Builds a message, by the same calls as a TextMessage. The names are for the reader.
class WireMessage {
 public:
  void number(std::string_view /*name*/, std::uint32_t tag, std::uint64_t value) {
    append_number(data_, tag, value);
  }

  void word(std::string_view name, std::uint32_t tag, std::string_view /*spelling*/,
            std::uint64_t value) {
    number(name, tag, value);
  }

  void bytes(std::string_view /*name*/, std::uint32_t tag, std::string_view value) {
    append_bytes(data_, tag, value);
  }

  /// protozero's own nesting would leave out an empty message, which is a wildcard in a read.
  template <class Fill>
  void message(std::string_view name, std::uint32_t tag, const Fill& fill) {
    auto outer = std::exchange(data_, {});
    fill();
    bytes(name, tag, std::exchange(data_, std::move(outer)));
  }

  const std::string& data() const { return data_; }

 private:
  std::string data_;
};

/// The fields of a message, whose bytes it refers to. One that is absent reads as 0, or as empty.
class Fields {
 public:
  /// Throws Error if the bytes are no message.
  explicit Fields(std::string_view bytes) : fields_(fields_in(bytes)) {}

  const std::vector<WireField>& all() const { return fields_; }
  bool has(std::uint32_t tag) const { return last(tag).tag == tag; }
  std::uint64_t number(std::uint32_t tag) const { return last(tag).number; }
  std::string_view bytes(std::uint32_t tag) const { return last(tag).bytes; }
  Fields operator[](std::uint32_t tag) const { return Fields(bytes(tag)); }

  /// Each value of a repeated field of messages or bytes.
  std::vector<std::string_view> each(std::uint32_t tag) const {
    std::vector<std::string_view> values;
    for (const WireField& field : fields_) {
      if (field.tag == tag) values.push_back(field.bytes);
    }
    return values;
  }

 private:
  WireField last(std::uint32_t tag) const {
    const auto found = std::find_if(fields_.rbegin(), fields_.rend(),
                                    [&](const WireField& field) { return field.tag == tag; });
    return found == fields_.rend() ? WireField{0} : *found;
  }

  std::vector<WireField> fields_;
};

/// A byte string, canonical or padded.
inline std::uint64_t number_in(std::string_view bytes) {
  bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
  if (bytes.size() > 8) fail("a value has over 64 bits");
  return big_endian({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

}  // namespace innet::detail::p4runtime
