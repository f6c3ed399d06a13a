#pragma once

#include <filesystem>
#include <string_view>

#include <innet/core/error.hpp>

namespace innet::detail {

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
