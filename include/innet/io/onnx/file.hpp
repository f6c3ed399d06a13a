#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <string>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/io/onnx/wire.hpp>

/// An ONNX file as plain data, whose text points into the file's bytes. The numbers of the fields
/// are those of onnx.proto.
namespace innet::detail::onnx {

/// The types of element that innet reads, by their numbers in TensorProto.DataType.
enum class Type : std::int64_t { f32 = 1, u8 = 2, i32 = 6, i64 = 7, text = 8, f64 = 11 };

inline bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
inline bool is_whole(Type type) {
  return type == Type::u8 || type == Type::i32 || type == Type::i64;
}

inline std::string type_name(Type type) {
  constexpr std::array names{"undefined", "float",  "uint8",  "int8",   "uint16",
                             "int16",     "int32",  "int64",  "string", "bool",
                             "float16",   "double", "uint32", "uint64"};
  const auto number = static_cast<std::size_t>(type);
  return number < names.size() ? names.at(number) : concat("type ", number);
}

/// A constant or an attribute. Only the list that goes with its type has elements.
struct Tensor {
  Type type{};
  std::vector<std::int64_t> dims{};  ///< Only of what the file stores as a tensor.
  std::vector<double> reals{};
  std::vector<std::int64_t> wholes{};
  std::vector<std::string_view> texts{};

  std::size_t size() const { return reals.size() + wholes.size() + texts.size(); }
};

struct NodeProto {
  std::string_view name, op, domain;
  std::vector<std::string_view> inputs, outputs;
  std::map<std::string_view, Tensor> attributes;
};

/// An input or an output of the graph.
struct Port {
  std::string_view name;
  Type type{};
  std::vector<std::int64_t> dims;  ///< 0 where the size is left open.
};

struct File {
  std::string_view producer;
  std::map<std::string_view, std::int64_t> opsets;  ///< By domain.
  std::vector<NodeProto> nodes;
  std::map<std::string_view, Tensor> constants;
  std::vector<Port> inputs, outputs;
};

class FileReader {
 public:
  File read(std::string_view bytes) && {
    limits::file_bytes.check(bytes.size());
    bool has_graph = false;
    for_each_field(bytes, [&](const Field& field) {
      if (field.tag == 2) file_.producer = field.bytes();
      if (field.tag == 7) read_graph(field.bytes());
      if (field.tag == 8) read_opset(field.bytes());
      has_graph = has_graph || field.tag == 7;
    });
    if (!has_graph) fail("the ONNX file is truncated: it has no graph");
    return std::move(file_);
  }

 private:
  using Wire = Field::Wire;

  static std::string_view domain_of(const Field& field) {
    return field.bytes() == "ai.onnx" ? "" : field.bytes();
  }

  void read_opset(std::string_view message) {
    parts_.add(1);
    std::string_view domain;
    std::int64_t version = 0;
    for_each_field(message, [&](const Field& field) {
      if (field.tag == 1) domain = domain_of(field);
      if (field.tag == 2) version = field.integer();
    });
    file_.opsets[domain] = version;
  }

  void read_graph(std::string_view message) {
    for_each_field(message, [&](const Field& field) {
      parts_.add(1);
      if (field.tag == 1) file_.nodes.push_back(read_node(field.bytes()));
      if (field.tag == 11) file_.inputs.push_back(read_port(field.bytes()));
      if (field.tag == 12) file_.outputs.push_back(read_port(field.bytes()));
      if (field.tag == 15) fail("sparse initializers are not supported");
      if (field.tag != 5) return;
      auto [name, tensor] = read_tensor(field.bytes());
      if (!file_.constants.emplace(name, std::move(tensor)).second) {
        fail("the initializer ", quote(name), " is given twice");
      }
    });
  }

  /// Visits the fields of the message that is the field `tag` of `message`.
  static void descend(std::string_view message, std::uint32_t tag, const FieldVisitor& visit) {
    for_each_field(message, [&](const Field& field) {
      if (field.tag == tag) for_each_field(field.bytes(), visit);
    });
  }

  Port read_port(std::string_view message) {
    Port port;
    const auto read_dimension = [&](const Field& dimension) {
      values_.add(1);
      port.dims.push_back(0);
      for_each_field(dimension.bytes(), [&](const Field& field) {
        if (field.tag == 1) port.dims.back() = field.integer();
      });
    };
    for_each_field(message, [&](const Field& field) {
      if (field.tag == 1) port.name = field.bytes();
      if (field.tag != 2) return;
      descend(field.bytes(), 1, [&](const Field& of_tensor) {
        if (of_tensor.tag == 1) port.type = static_cast<Type>(of_tensor.integer());
        if (of_tensor.tag == 2) for_each_field(of_tensor.bytes(), read_dimension);
      });
    });
    return port;
  }

  NodeProto read_node(std::string_view message) {
    NodeProto node;
    for_each_field(message, [&](const Field& field) {
      parts_.add(1);
      if (field.tag == 1) node.inputs.push_back(field.bytes());
      if (field.tag == 2) node.outputs.push_back(field.bytes());
      if (field.tag == 3) node.name = field.bytes();
      if (field.tag == 4) node.op = field.bytes();
      if (field.tag == 7) node.domain = domain_of(field);
      if (field.tag != 5) return;
      auto [name, value] = read_attribute(field.bytes());
      if (!node.attributes.emplace(name, std::move(value)).second) {
        fail("the attribute ", quote(name), " is given twice");
      }
    });
    return node;
  }

  /// Appends a number that is stored as `type`.
  NumberVisitor adder(Tensor& out, Type type) {
    return [this, &out, type](std::uint64_t bits) {
      values_.add(1);
      const auto low = static_cast<std::uint32_t>(bits);
      if (is_real(type)) {
        out.reals.push_back(type == Type::f32 ? std::bit_cast<float>(low)
                                              : std::bit_cast<double>(bits));
      } else {
        out.wholes.push_back(type == Type::i32 ? static_cast<std::int32_t>(low)
                                               : static_cast<std::int64_t>(bits));
      }
    };
  }

  void add(Tensor& out, const Field& field, Type type) {
    if (type == Type::text) {
      values_.add(2);  // It takes the memory of two numbers.
      return out.texts.push_back(field.bytes());
    }
    const auto wire = type == Type::f32 ? Wire::fixed32
                      : is_real(type)   ? Wire::fixed64
                                        : Wire::varint;
    for_each_number(field, wire, adder(out, type));
  }

  /// One of another kind, such as a graph, is left with no type, which no reader takes.
  std::pair<std::string_view, Tensor> read_attribute(std::string_view message) {
    std::string_view name;
    Tensor out;
    std::int64_t kind = 0;
    for_each_field(message, [&](const Field& field) {
      if (field.tag == 1) name = field.bytes();
      if (field.tag == 2 || field.tag == 7) add(out, field, out.type = Type::f32);
      if (field.tag == 3 || field.tag == 8) add(out, field, out.type = Type::i64);
      if (field.tag == 4 || field.tag == 9) add(out, field, out.type = Type::text);
      if (field.tag == 5) out = read_tensor(field.bytes()).second;
      if (field.tag == 20) kind = field.integer();
    });
    // Some writers leave out a value that is 0, and an empty list has no field.
    if (out.size() == 0 && kind == 1) out = {Type::f32, {}, {0}};
    if (out.size() == 0 && kind == 2) out = {Type::i64, {}, {}, {0}};
    if (out.size() == 0 && kind >= 6 && kind <= 8) {
      out.type = kind == 6 ? Type::f32 : kind == 7 ? Type::i64 : Type::text;
    }
    check_type(name, out);
    return {name, std::move(out)};
  }

  std::pair<std::string_view, Tensor> read_tensor(std::string_view message) {
    std::string_view name;
    std::string_view raw;
    Tensor out;
    Tensor dims;
    for_each_field(message, [&](const Field& field) {
      if (field.tag == 1) add(dims, field, Type::i64);
      if (field.tag == 2) out.type = static_cast<Type>(field.integer());
      if (field.tag == 4) add(out, field, Type::f32);
      if (field.tag == 5) add(out, field, Type::i32);
      if (field.tag == 6) add(out, field, Type::text);
      if (field.tag == 7) add(out, field, Type::i64);
      if (field.tag == 8) name = field.bytes();
      if (field.tag == 9) raw = field.bytes();
      if (field.tag == 10) add(out, field, Type::f64);
      if (field.tag == 13) fail("external data is not supported; save the model as one file");
    });
    const Type type = out.type;
    if (!is_real(type) && !is_whole(type) && type != Type::text) {
      fail("the tensor ", quote(name), " is of ", type_name(type), ", which is not supported");
    }
    const std::size_t width = type == Type::u8 ? 1 : type == Type::f32 || type == Type::i32 ? 4 : 8;
    for_each_fixed(raw, width, adder(out, type));
    out.dims = std::move(dims.wholes);
    double size = 1;
    for (const auto dim : out.dims) size *= static_cast<double>(dim);
    const bool is_negative =
        std::any_of(out.dims.begin(), out.dims.end(), [](auto dim) { return dim < 0; });
    if (is_negative || size != static_cast<double>(out.size())) {
      fail("the tensor ", quote(name), " has ", out.size(), " values, which do not fill its shape");
    }
    check_type(name, out);
    return {name, std::move(out)};
  }

  static void check_type(std::string_view name, const Tensor& tensor) {
    const auto own = is_real(tensor.type)    ? tensor.reals.size()
                     : is_whole(tensor.type) ? tensor.wholes.size()
                                             : tensor.texts.size();
    if (own != tensor.size()) fail(quote(name), " holds values that are not of its type");
  }

  File file_;
  Tally parts_{limits::onnx_parts};
  Tally values_{limits::onnx_values};
};

}  // namespace innet::detail::onnx
