#pragma once

#include <string>

#include <innet/io/firewall/netfilter/nft_rule.hpp>

/// What nftables' rules do beside deciding. That matters even in a chain that is not chosen.
namespace innet::detail::firewall::netfilter {

/// The fields that a statement such as `ip ttl set 64` may change.
inline FieldSet fields_written(const JsonView& key) {
  using enum FirewallField;
  const auto payload = member_of(key, "payload");
  if (!payload) return {};
  const auto part = payload->find("field") ? (*payload)["field"].spelling() : "";
  const auto header = payload->find("protocol") ? (*payload)["protocol"].spelling() : "";
  if (is_among(header, " ether vlan arp ") || is_among(part, " ecn id checksum window flowlabel "))
    return {};
  if (part == "ttl" || part == "hoplimit") return {ttl};
  if (part == "dscp") return {dscp};
  if (part == "saddr") return {source};
  if (part == "daddr") return {destination};
  if (part == "sport") return {source_port, first_word};
  if (part == "dport") return {destination_port, second_word};
  FieldSet any;
  for (const FirewallField field : firewall_fields) any.add(field);
  return any - FieldSet{version, state, in_interface, out_interface};
}

/// Notes the effects of all statements and expressions within `json`.
inline void add_effects(Ruleset& all, NftTable& table, std::size_t chain, const JsonView& json,
                        const std::string& place) {
  for (std::size_t e = 0; json.is_list() && e < json.size(); ++e)
    add_effects(all, table, chain, json[e], place);
  if (!is_object(json)) return;
  for (const auto name : json.names()) {
    if (name == "right" || name == "data") continue;  // These hold only values, and may be long.
    // Some versions of nft do not name a target of iptables.
    const bool is_hidden = name == "xt" && !json.find(name);
    const bool is_dnat = is_hidden || is_among(name, " dnat redirect ");
    const bool is_nat = is_dnat || is_among(name, " snat masquerade ");
    all.translates_destination = all.translates_destination || is_dnat;
    all.translates = all.translates || is_nat;
    all.tracks = all.tracks || is_nat || name.starts_with("ct ") ||
                 is_among(name, " ct synproxy tproxy flow ");
    const auto inner = json.find(name);
    if (!inner) continue;
    if (const auto key = member_of(*inner, "key"); key && name == "mangle")
      all.add_writer(chain, fields_written(*key), place);
    if (const auto own = member_of(*inner, "name"); own && name == "xt")
      all.add_extension(chain, own->spelling(), place);
    if (const auto set = member_of(*inner, name); set && set->is_text() && inner->has("op")) {
      const auto text = set->spelling();
      table.sets[text.substr(text.starts_with('@') ? 1 : 0)].changer = place;
    }
    add_effects(all, table, chain, *inner, place);
  }
}

}  // namespace innet::detail::firewall::netfilter
