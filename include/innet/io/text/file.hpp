#pragma once

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

#include <innet/core/limits.hpp>

namespace innet::detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline std::string last_system_error() { return std::generic_category().message(errno); }

inline std::ifstream open_input(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) fail("cannot be read: ", last_system_error());
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) fail("is a directory");
  return in;
}

/// The rest of a stream that is open on `path`, as it is.
inline std::string read_bytes(std::istream& in, const std::filesystem::path& path,
                              const Limit& limit) {
  std::string bytes;
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(path, no_size); !no_size) {
    limit.check(size);
    bytes.reserve(size);
  }
  std::array<char, 16'384> block{};
  while (in.read(block.data(), block.size()).gcount() > 0) {
    limit.check(bytes.size() + static_cast<std::size_t>(in.gcount()));
    bytes.append(block.data(), static_cast<std::size_t>(in.gcount()));
  }
  if (in.bad()) fail("cannot be read: ", last_system_error());
  return bytes;
}

/// The same without a byte order mark. Throws Error if that leaves nothing, or is UTF-16.
inline std::string read_rest(std::istream& in, const std::filesystem::path& path,
                             const Limit& limit) {
  std::string bytes = read_bytes(in, path, limit);
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  if (trim(bytes).empty()) fail("the file is empty");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    fail("the file is UTF-16; save it as UTF-8");
  }
  return bytes;
}

/// The whole of a model or schema file, without a byte order mark. It may be a pipe.
inline std::string read_file(const std::filesystem::path& path,
                             const Limit& limit = limits::file_bytes) {
  auto in = open_input(path);
  return read_rest(in, path, limit);
}

/// The command keeps a file of this name in a directory for as long as it is changing the others.
inline constexpr std::string_view incomplete_mark = "INNET-INCOMPLETE";

inline bool is_incomplete(const std::filesystem::path& directory) {
  std::error_code ignored;
  return std::filesystem::exists(directory / incomplete_mark, ignored);
}

inline void check_complete(const std::filesystem::path& directory) {
  if (!is_incomplete(directory)) return;
  fail("the output is incomplete: the run that wrote ", (directory / incomplete_mark).string(),
       " was interrupted, or has not ended; run it again");
}

}  // namespace innet::detail
