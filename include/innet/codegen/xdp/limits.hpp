#pragma once

#include <innet/core/limits.hpp>

/// docs/reference/xdp.md lists these.
namespace innet::detail::xdp::limits {

inline constexpr Limit table_bytes{std::size_t{64} << 20U, "bytes in an XDP program's tables"};
/// The kernel's verifier takes a million instructions, and an operation can be several.
inline constexpr Limit operations{100'000, "operations in an XDP program"};
/// A per-CPU value is at most 32 KiB.
inline constexpr Limit slots{4'000, "values that an XDP program holds at once"};
/// A jump must get past the code that reads them, and has 16 bits.
inline constexpr Limit request_bytes{1'024, "bytes of features in an XDP program"};
/// A reply grows into the room that the driver leaves before the frame.
inline constexpr Limit reply_growth{128, "bytes by which an XDP reply is longer than its request"};

}  // namespace innet::detail::xdp::limits
