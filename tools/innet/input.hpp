#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <string>

namespace innet::cli {

/// Opens a file or a pipe, and unpacks it as it is read if it is gzip or xz. Reading throws Error
/// if it is damaged or cut short. No Error names the file.
std::unique_ptr<std::istream> open_unpacked(const std::filesystem::path& path);

/// The whole of a model or a rule file, unpacked in the same way.
std::string read_unpacked(const std::filesystem::path& path);

/// The same as `open_unpacked` or, for `-`, standard input. Looking at its content takes nothing
/// from it.
class Input {
 public:
  /// An Error from here names the input. Put `name()` before those from reading the stream.
  explicit Input(const std::string& path);

  const std::string& name() const { return name_; }
  std::istream& stream() { return *stream_; }
  bool is_capture() const { return is_capture_; }

 private:
  std::string name_;
  std::unique_ptr<std::istream> stream_;
  bool is_capture_ = false;
};

}  // namespace innet::cli
