#pragma once

#include <algorithm>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/driver/input.hpp>
#include <innet/driver/packets/firewall_headers.hpp>
#include <innet/firewall/assume.hpp>
#include <innet/firewall/describe.hpp>
#include <innet/firewall/matcher.hpp>
#include <innet/io/trace.hpp>

/// What a firewall does with each header of a trace or a capture.
namespace innet::detail::firewall {

struct Ruling {
  std::int32_t rule;
  Access access;
};

/// Which part of a Ruling is wanted. A header is refused only if that part is in doubt.
enum class Wanted { rule, access };

/// The ruling on a header that several entries may decide. Throws Error if they differ.
inline Ruling common_ruling(const FirewallMatcher& matcher, const PacketBox& header,
                            Wanted wanted) {
  using enum FirewallField;
  const auto entries = matcher.deciders(header);
  const FirewallEntry& first = *entries.at(0);
  const auto rival = std::find_if(entries.begin(), entries.end(), [&](const FirewallEntry* other) {
    return other->access != first.access || (wanted == Wanted::rule && other->rule != first.rule);
  });
  if (rival == entries.end()) return {first.rule, first.access};
  FieldSet open;
  for (const FirewallField field : firewall_fields) {
    if ((first.box & header)[field] != header[field]) open.add(field);
  }
  fail("it is ", describe(first), " or ", describe(**rival), ", depending on ", describe(open),
       open.has(state)           ? "; give --state"
       : open.has(in_interface)  ? "; give --interface"
       : open.has(out_interface) ? "; give --out-interface"
                                 : ", which the input does not show");
}

/// A source's rules, built for one kind of input.
class Rulings {
 public:
  /// `unknown` is as in FirewallMatcherOptions.
  Rulings(const Source& source, FirewallMatcherOptions options)
      : matcher_(for_host(source, notes_), options),
        flags_(flags_in(matcher_.firewall().tested())) {}

  const Notes& notes() const { return notes_; }
  std::uint8_t flags() const { return flags_; }

  /// Calls `use(ruling)` for each header of the input, and returns the notes on it.
  template <class Use>
  Notes of_input(const Input& input, Wanted wanted, const Use& use) const {
    Notes notes;
    at_place(input.name(), [&] {
      if (input.is_capture()) {
        CapturedArrivals packets(input.stream(), matcher_.firewall());
        run([&] { return packets.next(); }, "packet ", 1, wanted, use);
        add_notes(notes, input.name(), packets.notes());
      } else {
        TraceReader trace(input.stream(), {.tcp_flags = flags_});
        of_tuples(trace, "header ", 1, wanted, use);
        add_notes(notes, input.name(), trace.notes());
      }
    });
    return notes;
  }

  /// The same for a reader of five-tuples. An Error calls the first `unit` and `number`.
  template <class Reader, class Use>
  void of_tuples(Reader& reader, std::string_view unit, std::size_t number, Wanted wanted,
                 const Use& use) const {
    const auto next = [&] {
      const auto tuple = reader.next();
      return tuple ? std::optional(arrival_of(*tuple, flags_)) : std::nullopt;
    };
    run(next, unit, number, wanted, use);
  }

 private:
  /// Where the rules name several interfaces, only a packet that needs one is refused.
  static Firewall for_host(const Source& source, Notes& notes) {
    const bool has_default = !source.firewall || default_interface(*source.firewall);
    Firewall firewall = has_default ? arriving_firewall(source, notes) : firewall_of(source);
    add_notes(notes, source.name, firewall.notes);
    if (const FieldSet changed = firewall.rewritten & firewall.tested(); !changed.empty()) {
      notes.push_back(concat(source.name, ": other rules may change ", describe(changed),
                             "; the headers are taken to be as the chain sees them"));
    }
    return firewall;
  }

  template <class Next, class Use>
  void run(const Next& next, std::string_view unit, std::size_t number, Wanted wanted,
           const Use& use) const {
    constexpr std::size_t at_a_time = 512;
    std::vector<PacketBox> headers;
    std::vector<std::size_t> places;
    std::vector<Ruling> rulings;
    do {
      Watch::poll();
      number += rulings.size();
      headers.clear();
      places.clear();
      rulings.clear();
      while (rulings.size() < at_a_time) {
        const auto arrival = next();
        if (!arrival) break;
        if (arrival->header) headers.push_back(*arrival->header);
        if (arrival->header) places.push_back(rulings.size());
        rulings.push_back({no_rule, arrival->otherwise});
      }
      const auto entries = matcher_.decide(headers);
      for (std::size_t h = 0; h < headers.size(); ++h) {
        const auto in_doubt = [&] { return common_ruling(matcher_, headers[h], wanted); };
        rulings[places[h]] = entries[h] != nullptr
                                 ? Ruling{entries[h]->rule, entries[h]->access}
                                 : at_place(concat(unit, number + places[h]), in_doubt);
      }
      for (const Ruling& ruling : rulings) use(ruling);
    } while (rulings.size() == at_a_time);
  }

  Notes notes_;
  FirewallMatcher matcher_;
  std::uint8_t flags_;
};

/// The actions of rules in ClassBench's format, by their positions.
class PositionActions {
 public:
  PositionActions(const Source& source, Notes& notes) {
    const Firewall firewall = firewall_of(source);
    const RuleFile& file = source.rules.value();
    actions_.resize(1 + file.rules.size() + file.disabled);
    for (const FirewallEntry& entry : firewall.entries) {
      if (entry.box.version() == file.rules.ip_version())
        actions_.at(static_cast<std::size_t>(entry.rule) + 1) = entry.access;
    }
    for (const auto& note : firewall.notes) {
      if (std::count(file.notes.begin(), file.notes.end(), note) == 0)
        add_notes(notes, source.name, {note});
    }
  }

  /// `is_own` says whether the header is of the rules' IP version.
  Access of(std::int32_t position, bool is_own) const {
    return is_own ? actions_[static_cast<std::size_t>(position) + 1] : Access::allow;
  }

 private:
  std::vector<Access> actions_;  ///< The first is for `no_rule`.
};

}  // namespace innet::detail::firewall
