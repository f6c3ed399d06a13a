#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#if __has_include(<protozero/pbf_reader.hpp>)
#include <protozero/pbf_reader.hpp>
#endif

#include <innet/core/error.hpp>

/// The fields of a protobuf message. This is all of the ONNX reader that needs protozero.
namespace innet::detail::onnx {

/// A file begins with its `ir_version`: field 1, and a small number. No text begins so.
inline bool is_onnx(std::string_view bytes) {
  return bytes.size() > 1 && bytes[0] == '\x08' && bytes[1] > 0 && bytes[1] < 64;
}

struct Field {
  enum class Wire { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

  std::uint32_t tag = 0;
  Wire wire = Wire::varint;
  std::uint64_t bits = 0;  ///< Of a number.
  std::string_view content{};

  void expect(Wire wanted) const {
    if (wire != wanted) fail("the ONNX file is damaged: field ", tag, " has the wrong type");
  }

  std::string_view bytes() const {
    expect(Wire::bytes);
    return content;
  }

  std::int64_t integer() const {
    expect(Wire::varint);
    return static_cast<std::int64_t>(bits);
  }
};

using FieldVisitor = std::function<void(const Field&)>;
using NumberVisitor = std::function<void(std::uint64_t)>;

/// Visits numbers of `width` bytes each, which are little-endian.
inline void for_each_fixed(std::string_view bytes, std::size_t width, const NumberVisitor& visit) {
  if (bytes.size() % width != 0) fail("the ONNX file is damaged: a list ends inside a number");
  for (; !bytes.empty(); bytes.remove_prefix(width)) {
    std::uint64_t bits = 0;
    for (auto i = width; i-- > 0;) bits = bits << 8U | static_cast<unsigned char>(bytes[i]);
    visit(bits);
  }
}

#if __has_include(<protozero/pbf_reader.hpp>)

inline void for_each_field(std::string_view message, const FieldVisitor& visit) try {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field field{reader.tag(), static_cast<Field::Wire>(reader.wire_type())};
    if (field.wire == Field::Wire::bytes) {
      const auto view = reader.get_view();
      field.content = {view.data(), view.size()};
    } else {
      field.bits = field.wire == Field::Wire::varint    ? reader.get_uint64()
                   : field.wire == Field::Wire::fixed64 ? reader.get_fixed64()
                                                        : reader.get_fixed32();
    }
    visit(field);
  }
} catch (const protozero::end_of_buffer_exception&) {
  fail("the ONNX file is truncated or damaged: it ends inside a value");
} catch (const protozero::exception& error) {
  fail("the ONNX file is damaged: ", error.what());
}

/// Visits the numbers in a field of a list, which holds one or, if it is packed, many. Call it from
/// a FieldVisitor, so that protozero's exceptions become Errors.
inline void for_each_number(const Field& field, Field::Wire wire, const NumberVisitor& visit) {
  if (field.wire == wire) return visit(field.bits);
  const auto packed = field.bytes();
  if (wire != Field::Wire::varint) {
    return for_each_fixed(packed, wire == Field::Wire::fixed64 ? 8 : 4, visit);
  }
  const char* const end = packed.data() + packed.size();
  for (const char* at = packed.data(); at != end;) visit(protozero::decode_varint(&at, end));
}

#else

[[noreturn]] inline void refuse_without_protozero() {
  fail("this is an ONNX file, and innet was built without protozero, which reads them; install ",
       "protozero (Debian's libprotozero-dev) and build again");
}

inline void for_each_field(std::string_view, const FieldVisitor&) { refuse_without_protozero(); }

inline void for_each_number(const Field&, Field::Wire, const NumberVisitor&) {
  refuse_without_protozero();
}

#endif

}  // namespace innet::detail::onnx
