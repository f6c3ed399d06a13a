#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/codegen/xdp_maps.hpp>
#include <innet/core/api.hpp>

/// What `innet xdp` prints of a running program, for any loader. See docs/reference/xdp.md.
namespace innet {

/// What an object file says of its model.
struct XdpModel {
  std::vector<std::string> classes;
  std::vector<std::string> features{};  ///< Empty if it has no policy.
  bool has_confidence = false;
};

/// A record of `innet_events` as one line of JSON. `boot_time` is when CLOCK_MONOTONIC began, in
/// nanoseconds since 1970. Throws Error if the record is not of this model.
INNET_API std::string event_line(std::span<const std::uint8_t> record, const XdpModel& model,
                                 std::uint64_t boot_time);

/// The counters of a firewall's program.
struct XdpRuleCounts {
  std::uint64_t allowed = 0;
  std::uint64_t denied = 0;
  std::array<std::uint64_t, xdp_undecided.size()> undecided{};
  /// Those that are not 0, of one program alone. In another, a position is another rule's.
  std::vector<std::pair<XdpCountedRule, std::uint64_t>> rules{};
};

/// The sums, and then a line for each rule. The last line has no end.
INNET_API std::string describe(const XdpRuleCounts& counts);

/// A program's counters, or the sums of those of several.
struct XdpCounts {
  std::map<std::string, std::uint64_t> classes{};
  std::uint64_t unlabelled = 0;
  std::array<std::uint64_t, xdp_totals.size()> totals{};
  std::optional<XdpRuleCounts> firewall{};  ///< If it has these, it has no others.
};

/// In Prometheus' text format.
INNET_API std::string prometheus_text(const XdpCounts& counts);

/// Replaces the file at one stroke, as node_exporter's textfile collector needs. Throws Error, and
/// leaves it, if it holds anything but an earlier call's text.
INNET_API void write_metrics(const std::string& path, const XdpCounts& counts);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/xdp_output.hpp>
#endif
