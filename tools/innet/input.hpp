#pragma once

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <innet/io/detail/capture_format.hpp>
#include <innet/io/detail/file.hpp>

namespace innet::cli {

/// A file, a pipe or, for `-`, standard input. Looking at its content takes nothing from it.
class Input : private std::streambuf {
 public:
  /// An Error from here names the input. Put `name()` before those from reading the stream.
  explicit Input(const std::string& path) : name_(path == "-" ? "standard input" : path) {
    detail::at_place(name_, [&] {
      if (path != "-") file_ = detail::open_input(path);
      source_ = path == "-" ? std::cin.rdbuf() : file_.rdbuf();
      is_capture_ = detail::capture_format(refill()) != detail::CaptureFormat::none;
    });
  }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  const std::string& name() const { return name_; }
  std::istream& stream() { return stream_; }
  bool is_capture() const { return is_capture_; }

 private:
  /// Fills the whole block unless the input ends, however little a pipe gives at a time.
  std::string_view refill() {
    try {
      const auto size = source_->sgetn(block_.data(), std::ssize(block_));
      setg(block_.data(), block_.data(), block_.data() + size);
      return {eback(), egptr()};
    } catch (const std::ios::failure& error) {
      detail::fail("cannot be read: ", error.code().message());
    }
  }

  int_type underflow() override {
    return refill().empty() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  std::string name_;
  std::ifstream file_;
  std::streambuf* source_ = nullptr;
  std::vector<char> block_ = std::vector<char>(65'536);
  std::istream stream_{this};
  bool is_capture_ = false;
};

}  // namespace innet::cli
