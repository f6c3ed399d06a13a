#pragma once

#include <bpf/bpf.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "xdp_object.hpp"

/// What the loader reads of a firewall's object.
namespace innet::cli {

/// Every counter of a per-CPU array, over all processors.
inline std::vector<std::uint64_t> sums_of(const bpf_map* map) {
  constexpr std::uint32_t at_a_time = 4'096;
  const std::size_t processors = possible_processors();
  std::vector<std::uint64_t> sums(bpf_map__max_entries(map));
  std::vector<std::uint32_t> keys(at_a_time);
  std::vector<std::uint64_t> each(at_a_time * processors);
  std::uint32_t done = 0;
  for (std::uint32_t place = 0; done < sums.size();) {
    auto count = std::min(at_a_time, static_cast<std::uint32_t>(sums.size()) - done);
    if (bpf_map_lookup_batch(bpf_map__fd(map), done == 0 ? nullptr : &place, &place, keys.data(),
                             each.data(), &count, nullptr) != 0 ||
        count == 0)
      break;
    for (std::size_t i = 0; i < count * processors; ++i) sums.at(keys[i / processors]) += each[i];
    done += count;
  }
  for (; done < sums.size(); ++done)
    sums[done] = sum_of(map, done);  // Linux 5.10 has no such batch.
  return sums;
}

/// Adds to the sums, and replaces the counts of the rules.
inline void add_rule_counts(XdpRuleCounts& counts, const XdpObject& object) {
  const auto rules = object.text_in(".rodata.rules");
  const auto sums = sums_of(object.needed_map("innet_counts"));
  if (sums.size() != xdp_undecided.size() + rules.size() / sizeof(XdpCountedRule))
    XdpObject::refuse();
  for (std::size_t u = 0; u < xdp_undecided.size(); ++u) counts.undecided.at(u) += sums[u];
  counts.rules.clear();
  for (std::size_t r = 0; r + xdp_undecided.size() < sums.size(); ++r) {
    const std::uint64_t count = sums[r + xdp_undecided.size()];
    if (count == 0) continue;
    XdpCountedRule rule{};
    std::memcpy(&rule, &rules[r * sizeof rule], sizeof rule);
    (rule.denies != 0 ? counts.denied : counts.allowed) += count;
    counts.rules.emplace_back(rule, count);
  }
}

/// Refuses an interface that the rules treat differently from the one that they were compiled for.
inline void check_compiled_for(const XdpObject& object, const std::string& interface) {
  if (object.find_map(".rodata.interfaces") == nullptr) return;
  const auto names = object.names_in(".rodata.interfaces");
  std::string padded = interface;
  padded.resize(15);
  for (std::size_t i = 1; i + 1 < names.size(); i += 2) {
    if (names[i] <= padded && padded <= names[i + 1]) return;
  }
  if (names.empty()) XdpObject::refuse();
  throw Error("the rules were compiled for " +
              (names[0].empty() ? "an interface that they do not name" : printable_name(names[0])) +
              ", and treat this one differently; compile them with --interface " + interface);
}

}  // namespace innet::cli
