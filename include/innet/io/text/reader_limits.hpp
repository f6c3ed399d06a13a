#pragma once

#include <cstddef>

#include <innet/core/limits.hpp>

/// What a reader may hold before it refuses a file. Each leaves it well within 1 GB.
namespace innet::detail::limits {

inline constexpr Limit settings_bytes{std::size_t{16} << 20U, "bytes in a schema or profile"};
inline constexpr Limit rule_bytes{std::size_t{256} << 20U, "bytes in a rule file"};
inline constexpr Limit columns{65'536, "columns"};
inline constexpr Limit label_bytes{4'096, "bytes in a label or a file's name"};
inline constexpr Limit devices{65'536, "devices"};
inline constexpr Limit interfaces{65'536, "interfaces in a capture"};

}  // namespace innet::detail::limits
