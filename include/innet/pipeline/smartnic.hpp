#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <innet/core/error.hpp>

namespace innet {

/// A card of microengines with eight threads each. The defaults are Netronome's NFP-4000.
/// A word is 32 bits.
struct SmartNic {
  std::string chip = "nfp-4xxx-b0";  ///< As the compiler names it.
  unsigned first_island = 32;
  unsigned islands = 5;
  unsigned engines_per_island = 12;
  unsigned signals = 15;                  ///< For each thread.
  unsigned transfer_words = 32;           ///< For each thread, to read; and as many to write.
  unsigned send_words = 8;                ///< In one write to another engine.
  std::size_t instructions = 8192;        ///< In each engine's code store.
  std::size_t local_words = 1024;         ///< In each engine.
  std::size_t island_words = 16'384;      ///< In each island's scratch memory, CLS.
  std::size_t external_words = 1U << 22;  ///< Of external memory, that tables may take.
};

/// Where the parts of a pipeline run on a SmartNic.
struct Placement {
  enum class Scheme {
    every_island,      ///< One feature an engine, and copies of it all on every island.
    one_feature,       ///< One feature an engine, across the card.
    several_features,  ///< Several features an engine, balanced by work.
  };
  /// An engine takes requests in, looks features up, joins vectors, or gives the answer.
  enum class Role { collect, feature, aggregate, decide };

  /// One engine of a copy, and what it holds.
  struct Microengine {
    Role role;
    std::uint32_t sends_to = 0;             ///< A position in `engines`. Not for the collector.
    std::vector<std::uint32_t> features{};  ///< Positions in the schema.
    std::size_t instructions = 0;           ///< An estimate.
    std::size_t table_words = 0;
  };

  Scheme scheme = Scheme::every_island;
  /// Of one copy, as they lie on the card. The first collects, and the second decides.
  std::vector<Microengine> engines;
  unsigned copies = 1;
  unsigned threads = 8;          ///< The requests that each copy works on at once.
  unsigned levels = 1;           ///< Of aggregation, with the engine that decides.
  std::size_t vector_words = 0;  ///< What an engine passes on for each request.
  std::size_t sends = 1;         ///< The parts in which it sends those words.
};

namespace detail::nic {

inline constexpr unsigned threads = 8;

/// By the values of Placement::Role and Placement::Scheme.
inline constexpr std::array role_names{"collect", "feature", "aggregate", "decide"};
inline constexpr std::array scheme_names{"every_island", "one_feature", "several_features"};

/// The upper limits are the widths of fields in the instructions that engines talk with.
inline void validate(const SmartNic& card) {
  const auto within = [](std::string_view name, unsigned value, unsigned least, unsigned most) {
    if (value < least || value > most) {
      fail("the card's ", name, " is ", value, ", not ", least, " to ", most);
    }
  };
  within("first_island", card.first_island, 1, 63);
  within("islands", card.islands, 1, 64 - card.first_island);
  within("engines_per_island", card.engines_per_island, 1, 12);
  within("signals", card.signals, 1, 15);
  within("transfer_words", card.transfer_words, 1, 32);
  within("send_words", card.send_words, 2, 8);
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-";
  if (card.chip.empty() || card.chip.find_first_not_of(allowed) != std::string::npos) {
    fail("the card's chip ", quote(card.chip), " must be of a-z, 0-9 and -");
  }
}

inline void require(std::size_t needed, std::size_t available, std::string_view resource) {
  if (needed > available) {
    fail("it does not fit the card: it needs ", needed, " ", resource, ", ", needed - available,
         " more than the ", available, " available");
  }
}

}  // namespace detail::nic
}  // namespace innet
