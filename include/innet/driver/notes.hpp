#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <innet/core/text.hpp>

namespace innet {

/// What a user should be told of a call that succeeded. Each begins with the file that it is about.
using Notes = std::vector<std::string>;

/// A class's or a feature's name as innet's messages show it: quoted, cut short if it is long, and
/// with nothing in it that a terminal would act on.
inline std::string printable_name(std::string_view name) { return detail::quote(name); }

namespace detail {

inline void add_notes(Notes& notes, std::string_view file, const std::vector<std::string>& texts) {
  for (const auto& text : texts) notes.push_back(concat(file, ": ", text));
}

}  // namespace detail
}  // namespace innet
