#pragma once

#include <vector>

#include <innet/firewall/describe.hpp>
#include <innet/firewall/firewall.hpp>

namespace innet::detail::firewall {

/// The bits that a field's values take.
constexpr unsigned width_of(FirewallField field, unsigned version) {
  unsigned width = 1;
  while (wide_low_bits(width) < PacketBox::domain(field, version).high) ++width;
  return width;
}

/// The entries of one IP version, as a Classifier takes them.
struct VersionRules {
  std::vector<FirewallField> fields;  ///< Those that they test. There is at least one.
  RuleSet rules;
  std::vector<std::uint32_t> entries{};  ///< For each rule, its place among the entries.
  std::uint32_t otherwise = 0;           ///< The entry of the packets that match none of those.

  /// Appends the header of the packet at the lowest corner of `box`.
  void append_header(std::vector<std::uint32_t>& headers, const PacketBox& box) const {
    for (std::size_t f = 0; f < fields.size(); ++f)
      append_words(headers, box[fields[f]].low, words_in(rules.fields()[f]));
  }

  std::uint32_t entry_of(std::int32_t rule) const {
    return rule == no_rule ? otherwise : entries[static_cast<std::size_t>(rule)];
  }
};

/// The `ignored` fields count as untested. The first entry that tests nothing ends the rules. If
/// none does, the last is taken for it, since every packet is in some entry.
inline VersionRules rules_of(const std::vector<FirewallEntry>& entries, unsigned version,
                             FieldSet ignored = {}) {
  std::vector<std::uint32_t> own;
  FieldSet tested;
  for (std::uint32_t e = 0; e < entries.size(); ++e) {
    if (entries[e].box.version() != version) continue;
    own.push_back(e);
    const FieldSet fields = entries[e].box.tested() - ignored;
    if (fields.empty()) break;
    tested = tested | fields;
  }
  if (own.empty()) fail("the firewall has no entry for IPv", version);
  if (tested.empty()) tested = {FirewallField::protocol};

  std::vector<FirewallField> fields;
  std::vector<RuleField> named;
  for (const FirewallField field : firewall_fields) {
    if (!tested.has(field)) continue;
    fields.push_back(field);
    named.push_back({std::string(name_of(field)), width_of(field, version)});
  }
  VersionRules all{fields, RuleSet(named), {own.begin(), own.end() - 1}, own.back()};
  RuleSet::Rule rule;
  for (const auto e : all.entries) {
    rule.clear();
    for (const FirewallField field : fields) {
      const auto [low, high] = entries[e].box[field];
      rule.push_back(entries[e].box.tests(field) ? Condition::range(low, high) : Condition::any());
    }
    all.rules.add(rule);
  }
  return all;
}

}  // namespace innet::detail::firewall
