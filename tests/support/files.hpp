#pragma once

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace support {

inline std::string source_path(const std::string& name) { return INNET_SOURCE_DIR "/" + name; }

/// A file of the project, by its path from the root.
inline std::string read_source(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(source_path(name), std::ios::binary).rdbuf();
  return text.str();
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  const auto at = text.find(from);
  if (at == std::string::npos) throw std::logic_error("the text lacks " + from);
  return text.replace(at, from.size(), to);
}

}  // namespace support
