#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include <boost/crc.hpp>

#include <innet/io/text/file.hpp>

namespace innet::detail {

/// Says which files of a directory innet wrote: a line for each, with its name, size and CRC-32
/// between tabs. Lines are only ever compared, so a damaged one names no file.
class Manifest {
 public:
  static constexpr std::string_view file_name = ".innet-manifest";

  /// Adds the lines of a stored manifest. False if there is none.
  bool read(const std::filesystem::path& path) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
    std::ifstream in(path);
    for (std::string line; std::getline(in, line);) lines_.insert(line);
    return true;
  }

  void add(const std::filesystem::path& file) { lines_.insert(line_for(file)); }
  void add(const Manifest& other) { lines_.insert(other.lines_.begin(), other.lines_.end()); }

  /// Whether it lists a file of that name, with any content.
  bool names(const std::filesystem::path& file) const {
    const auto start = concat(file.filename().string(), '\t');
    const auto line = lines_.lower_bound(start);
    return line != lines_.end() && line->starts_with(start);
  }

  /// Whether it lists the file as it is now. It lists no link.
  bool lists(const std::filesystem::path& file) const {
    std::error_code ignored;
    return names(file) && is_regular_file(std::filesystem::symlink_status(file, ignored)) &&
           lines_.contains(line_for(file));
  }

  std::string text() const {
    std::string text;
    for (const auto& line : lines_) (text += line) += '\n';
    return text;
  }

 private:
  static std::string line_for(const std::filesystem::path& file) {
    auto in = at_place(file.string(), [&] { return open_input(file); });
    boost::crc_32_type crc;
    std::size_t size = 0;
    for (std::array<char, 65'536> block{}; in.read(block.data(), block.size()).gcount() > 0;) {
      crc.process_bytes(block.data(), static_cast<std::size_t>(in.gcount()));
      size += static_cast<std::size_t>(in.gcount());
    }
    return concat(file.filename().string(), '\t', size, '\t', crc.checksum());
  }

  std::set<std::string> lines_;
};

}  // namespace innet::detail
