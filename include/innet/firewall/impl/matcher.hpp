#pragma once

#include <algorithm>
#include <mutex>
#include <optional>

#include <innet/classify/classifier.hpp>
#include <innet/firewall/detail/rule_sets.hpp>
#include <innet/firewall/detail/subtract.hpp>
#include <innet/firewall/matcher.hpp>

namespace innet {

/// A Classifier for each IP version finds the first entry that may hold a header. That is the
/// answer if it holds all of it. The rest, which are few, are searched for among the boxes.
class FirewallMatcher::Parts {
 public:
  Parts(Firewall own, const FirewallMatcherOptions& options)
      : firewall(std::move(own)), ipv4_(firewall, 4, options), ipv6_(firewall, 6, options) {}

  void find_first(std::span<const PacketBox> headers, std::span<const FirewallEntry*> first) const {
    std::vector<std::uint32_t> words;
    std::vector<std::size_t> places;
    std::vector<std::int32_t> answers;
    for (const Version* const own : {&ipv4_, &ipv6_}) {
      words.clear();
      places.clear();
      for (std::size_t h = 0; h < headers.size(); ++h) {
        if (headers[h].version() != own->version || !own->has_values(headers[h])) continue;
        own->rules.append_header(words, headers[h]);
        places.push_back(h);
      }
      answers.resize(places.size());
      own->classifier.classify(words, answers);
      for (std::size_t p = 0; p < places.size(); ++p)
        first[places[p]] = &firewall.entries[own->rules.entry_of(answers[p])];
    }
  }

  const detail::firewall::BoxIndex& index() {
    std::call_once(indexed_, [&] { index_.emplace(detail::firewall::boxes_in(firewall.entries)); });
    return index_.value();
  }

  const Firewall firewall;

 private:
  struct Version {
    Version(const Firewall& all, unsigned number, const FirewallMatcherOptions& options)
        : version(number),
          rules(detail::firewall::rules_of(all.entries, number, options.unknown)),
          classifier(rules.rules, {options.kernel}) {}

    bool has_values(const PacketBox& header) const {
      return std::all_of(rules.fields.begin(), rules.fields.end(),
                         [&](auto field) { return header[field].low == header[field].high; });
    }

    unsigned version;
    detail::firewall::VersionRules rules;
    Classifier classifier;
  };

  Version ipv4_;
  Version ipv6_;
  std::once_flag indexed_;
  std::optional<detail::firewall::BoxIndex> index_;
};

INNET_API FirewallMatcher::FirewallMatcher(Firewall firewall, const FirewallMatcherOptions& options)
    : parts_(std::make_unique<Parts>(std::move(firewall), options)) {}

INNET_API FirewallMatcher::~FirewallMatcher() = default;

INNET_API const Firewall& FirewallMatcher::firewall() const { return parts_->firewall; }

INNET_API std::vector<const FirewallEntry*> FirewallMatcher::decide(
    std::span<const PacketBox> headers) const {
  std::vector<const FirewallEntry*> entries(headers.size());
  parts_->find_first(headers, entries);
  for (std::size_t h = 0; h < headers.size(); ++h) {
    if (entries[h] != nullptr && entries[h]->box.contains(headers[h])) continue;
    const auto all = deciders(headers[h]);
    entries[h] = all.size() == 1 ? all[0] : nullptr;
  }
  return entries;
}

INNET_API std::vector<const FirewallEntry*> FirewallMatcher::deciders(
    const PacketBox& packets) const {
  using namespace detail::firewall;
  std::vector<const FirewallEntry*> found;
  for (const auto position : parts_->index().overlapping(packets)) {
    const FirewallEntry& entry = firewall().entries[position];
    const PacketBox own = entry.box & packets;
    BoxList earlier;
    for (const FirewallEntry* other : found) {
      if (other->box.overlaps(own)) earlier.push_back(&other->box);
    }
    if (find_uncovered(own, std::move(earlier))) found.push_back(&entry);
    if (own == packets) break;
  }
  return found;
}

}  // namespace innet
