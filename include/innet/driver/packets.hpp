#pragma once

#include <ostream>

#include <innet/core/cpu.hpp>
#include <innet/driver/input.hpp>

/// What `innet classify` and `innet features` do.
namespace innet {

struct MatchOptions {
  std::optional<Kernel> kernel{};  ///< By default the fastest that the processor has.
  /// Asks for the ABV paper's classifier, with this aggregation size.
  std::optional<std::uint32_t> abv{};
  bool all = false;      ///< Every rule that matches, the winner first.
  bool actions = false;  ///< `allow` or `deny`, in place of the position.
  unsigned threads = 1;  ///< For a large input, if the rules are in ClassBench's format.
};

/// Writes a line for each header of a trace or packet of a capture: the position of the first rule
/// that matches, or -1. Throws Error for one whose line hangs on what the input does not show.
INNET_API Notes write_matches(std::ostream& out, Source source, const Input& input,
                              const MatchOptions& options = {});

/// Writes CSV with a row for each packet of a capture. `list` names fields, with commas between.
/// By default it has all those of the headers.
INNET_API Notes write_features(std::ostream& out, const Input& input,
                               const std::optional<std::string>& list = {},
                               const StateOptions& state = {});

struct PacketFeatures {
  std::vector<std::string> names;
  std::vector<std::vector<std::int64_t>> columns{};  ///< For each name, a value for each packet.
  Notes notes{};
};

/// The same values, in memory.
INNET_API PacketFeatures read_features(const Input& input,
                                       const std::optional<std::string>& list = {},
                                       const StateOptions& state = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/packets.hpp>
#endif
