#pragma once

#include <string>
#include <string_view>

namespace innet::detail::cuda {

/// `text`, with `name` for each $.
inline std::string named(std::string_view text, const std::string& name) {
  std::string out;
  for (const char c : text) out += c == '$' ? name : std::string(1, c);
  return out;
}

}  // namespace innet::detail::cuda
