#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <innet/driver/notes.hpp>

#include "gil.hpp"

/// Text, arrays and warnings.
namespace innet::python {

namespace nb = nanobind;

/// Names in users' files need not be UTF-8. Other bytes pass both ways as they do in a file's name.
inline nb::str to_python(std::string_view text) {
  PyObject* const own = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  if (own == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(own);
}

inline nb::list to_python(const std::vector<std::string>& texts) {
  nb::list list;
  for (const auto& text : texts) list.append(to_python(text));
  return list;
}

inline std::string text_of(nb::handle text) {
  const auto bytes =
      nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

inline std::vector<std::string> texts_of(nb::handle list) {
  std::vector<std::string> texts;
  for (const nb::handle text : list) texts.push_back(text_of(text));
  return texts;
}

/// A class of innet._errors.
inline nb::object error_class(const char* name) {
  return nb::module_::import_("innet._errors").attr(name);
}

inline void warn(const Notes& notes) {
  if (!notes.empty()) call(error_class("Note").attr("_warn"), to_python(notes));
}

/// A NumPy array that takes the values over.
template <class Value>
nb::object to_array(std::vector<Value> values) {
  auto* const own = new std::vector<Value>(std::move(values));
  const nb::capsule owner(own,
                          [](void* held) noexcept { delete static_cast<decltype(own)>(held); });
  return nb::ndarray<nb::numpy, Value>(own->data(), {own->size()}, owner).cast();
}

/// An object's memory, which stays in place while this lives. It needs the GIL to begin and to end.
class Buffer {
 public:
  explicit Buffer(nb::handle owner, int flags = PyBUF_RECORDS_RO) {
    if (PyObject_GetBuffer(owner.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  const Py_buffer* operator->() const { return &view_; }

  template <class Value>
  std::span<Value> values() const {
    return {static_cast<Value*>(view_.buf), static_cast<std::size_t>(view_.len) / sizeof(Value)};
  }

 private:
  Py_buffer view_{};
};

}  // namespace innet::python
