#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include <innet/io/onnx/values.hpp>

namespace innet::detail::onnx {

/// A node with the values of its inputs. It remembers which attributes were asked for, so that no
/// other passes unnoticed.
class Node {
 public:
  Node(const NodeProto& proto, std::vector<const Value*> inputs)
      : proto_(proto), inputs_(std::move(inputs)) {}

  std::string_view op() const { return proto_.op; }
  std::size_t inputs() const { return inputs_.size(); }

  /// Null if the input is left out, or is another kind of value.
  template <class Kind>
  const Kind* input_if(std::size_t i) const {
    return i < inputs_.size() ? std::get_if<Kind>(inputs_[i]) : nullptr;
  }

  bool has_input(std::size_t i) const { return i < inputs_.size() && inputs_[i] != nullptr; }

  const Value& input(std::size_t i) const {
    if (!has_input(i)) fail("it lacks input ", i);
    return *inputs_[i];
  }

  const Columns& columns(std::size_t i = 0) const {
    const auto* own = input_if<Columns>(i);
    if (own == nullptr) fail("it is supported only on features, in front of the one model");
    return *own;
  }

  const Scores& scores(std::size_t i = 0) const {
    const auto* own = input_if<Scores>(i);
    if (own == nullptr) fail("it is supported only on a model's scores");
    return *own;
  }

  const Tensor& constant(std::size_t i) const {
    const auto* own = input_if<const Tensor*>(i);
    if (own == nullptr) fail("its input ", i, " must be a constant");
    return **own;
  }

  const Tensor* find(std::string_view name) {
    const auto found = proto_.attributes.find(name);
    if (found == proto_.attributes.end()) return nullptr;
    asked_.insert(found->first);
    return &found->second;
  }

  // A list that is left out is empty.
  std::span<const double> reals(std::string_view name) { return list(name, &Tensor::reals); }
  std::span<const std::int64_t> wholes(std::string_view name) {
    return list(name, &Tensor::wholes);
  }
  std::span<const std::string_view> texts(std::string_view name) {
    return list(name, &Tensor::texts);
  }

  double real(std::string_view name, double otherwise) { return one(name, reals(name), otherwise); }

  std::int64_t whole(std::string_view name, std::int64_t otherwise) {
    return one(name, wholes(name), otherwise);
  }

  std::string_view text(std::string_view name, std::string_view otherwise) {
    return one(name, texts(name), otherwise);
  }

  /// Refuses an attribute whose value, or else whose default, is none of `allowed`.
  void require(std::string_view name, std::int64_t otherwise,
               std::initializer_list<std::int64_t> allowed) {
    const auto value = whole(name, otherwise);
    if (std::find(allowed.begin(), allowed.end(), value) == allowed.end()) {
      fail(name, " = ", value, " is not supported");
    }
  }

  void refuse_other_attributes() const {
    for (const auto& [name, value] : proto_.attributes) {
      if (!asked_.contains(name)) fail("the attribute ", quote(name), " is not supported");
    }
  }

 private:
  template <class T>
  std::span<const T> list(std::string_view name, std::vector<T> Tensor::*member) {
    const Tensor* tensor = find(name);
    if (tensor == nullptr) return {};
    if (tensor->type == Type{} || (tensor->*member).size() != tensor->size()) {
      fail(name, " has the wrong type");
    }
    return tensor->*member;
  }

  template <class T>
  static T one(std::string_view name, std::span<const T> values, T otherwise) {
    if (values.size() > 1) fail(name, " must be one value");
    return values.empty() ? otherwise : values[0];
  }

  const NodeProto& proto_;
  std::vector<const Value*> inputs_;
  std::set<std::string_view> asked_;
};

/// `values`, if there are `count` of them.
template <class T>
std::span<const T> sized(std::string_view name, std::span<const T> values, std::size_t count) {
  if (values.size() != count) fail(name, " has ", values.size(), " values, not ", count);
  return values;
}

/// `index`, if it is one of `count`.
inline std::uint32_t index_in(std::string_view name, std::int64_t index, std::size_t count) {
  if (index < 0 || static_cast<std::uint64_t>(index) >= count) {
    fail(name, " holds ", index, ", but there are only ", count);
  }
  return static_cast<std::uint32_t>(index);
}

/// The position of `text` among `names`.
inline std::size_t position_of(std::string_view what, std::string_view text,
                               std::initializer_list<std::string_view> names) {
  const auto* const found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) fail(what, " ", quote(text), " is not supported");
  return static_cast<std::size_t>(found - names.begin());
}

/// A value for each of `width` columns, from that many or from one for all.
inline std::vector<double> spread(std::string_view name, std::span<const double> values,
                                  std::size_t width) {
  std::vector<double> out(values.begin(), values.end());
  if (values.size() == 1) out.resize(width, values[0]);
  sized<double>(name, out, width);
  return out;
}

/// The same for a constant that is broadcast over the rows.
inline std::vector<double> spread(const Tensor& constant, std::size_t width) {
  const auto& dims = constant.dims;
  if (!is_real(constant.type) || dims.size() > 2 || (dims.size() == 2 && dims[0] != 1)) {
    fail("its constant must be one row of floats or doubles");
  }
  return spread("its constant", constant.reals, width);
}

}  // namespace innet::detail::onnx
