#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/firewall/netfilter/nft_values.hpp>

/// One of nftables' rules.
namespace innet::detail::firewall::netfilter {

using Elements = std::vector<JsonView>;

/// A named set or map.
struct NftSet {
  Elements elements;
  bool expires = false;
  std::optional<std::string> changer{};  ///< The place of a rule that adds to it or deletes.
};

struct NftTable {
  std::map<std::string, std::size_t> chains;  ///< Each with its position in the Ruleset.
  std::map<std::string, NftSet> sets;
  bool is_dormant = false;
};

/// Adds the elements of a set, which may be one alone.
inline void add_elements(Elements& elements, const JsonView& json) {
  if (const auto inner = member_of(json, "set")) return add_elements(elements, *inner);
  if (!json.is_list()) return elements.push_back(json);
  limits::firewall_entries.check(elements.size() + json.size());
  for (std::size_t e = 0; e < json.size(); ++e) elements.push_back(json[e]);
}

class NftRule {
 public:
  /// `rule` has its position and line, and the packets of its family.
  NftRule(Ruleset& all, const NftTable& table, std::size_t chain, ChainRule rule)
      : all_(all), table_(table), chain_(chain), rule_(std::move(rule)) {}

  /// Adds it to its chain, if it decides anything. Throws Error if we cannot reproduce it.
  void add(const JsonView& statements) && {
    for (std::size_t s = 0; s < statements.size(); ++s) {
      const JsonView statement = statements[s];
      const auto kind = kind_of(statement);
      if (kind == "match") {
        match(statement[kind]);
      } else if (kind == "vmap") {
        return verdict_map(statement[kind]);
      } else if (is_among(kind, " accept drop reject return jump goto continue ")) {
        return decide(statement, rule_.packets);
      } else if (may_end_rule(statement, kind)) {
        doubt_ = kind;
      }
    }
  }

 private:
  /// Whether a statement without a verdict may keep the rest of the rule from running.
  static bool may_end_rule(const JsonView& statement, const std::string& kind) {
    if (is_among(kind, " counter log comment notrack last ")) return false;
    if (kind == "mangle") {
      const JsonView change = statement[kind];
      return is_object(change["value"]) || !is_among(kind_of(change["key"]), " meta ct ");
    }
    if (is_among(kind, " limit quota meter set map ") || kind == "ct helper") return true;
    if (kind != "xt") fail("innet cannot reproduce the statement ", quote(kind));
    const auto name = statement.find(kind) ? member_of(statement[kind], "name") : std::nullopt;
    if (name && is_among(name->spelling(), " comment LOG NFLOG ")) return false;
    fail("iptables made this rule, and nft shows only part of it; give what iptables-save prints");
  }

  std::vector<Key> keys_of(const JsonView& json) const {
    const auto parts = member_of(json, "concat");
    if (!parts) return {masked_key_of(json, rule_.packets)};
    if (parts->size() == 0 || parts->size() > 16) parts->refuse("must have 1 to 16 parts");
    std::vector<Key> keys;
    keys.reserve(parts->size());
    for (std::size_t p = 0; p < parts->size(); ++p)
      keys.push_back(masked_key_of((*parts)[p], rule_.packets));
    return keys;
  }

  static bool names_set(const JsonView& json) {
    return json.is_text() && json.spelling().starts_with('@');
  }

  /// Those of a named set, or else `own` with those that `json` lists.
  const Elements& elements_of(const JsonView& json, Elements& own) const {
    if (!names_set(json)) return add_elements(own, json), own;
    const auto name = json.spelling().substr(1);
    const auto set = table_.sets.find(name);
    if (set == table_.sets.end())
      fail("the file lacks the set ", quote(name), "; give what `nft -j list ruleset` prints");
    if (const auto& changer = set->second.changer)
      fail("the set ", quote(name), " is changed as packets come, by ", *changer);
    return set->second.elements;
  }

  /// An element without its comment, counter or timeout.
  static JsonView bare(const JsonView& element) {
    const auto wrapped = member_of(element, "elem");
    return wrapped ? (*wrapped)["val"] : element;
  }

  static bool is_catch_all(const JsonView& element) {
    return element.is_text() && element.spelling() == "*";
  }

  void note_interface(const Key& key, const JsonView& value) {
    if (key.name.starts_with("iif")) interfaces_.push_back(value.spelling());
  }

  /// The rule's packets that have all the keys. Any other meets no match on them, even by `!=`.
  Packets having(const std::vector<Key>& keys) const {
    Packets packets = rule_.packets;
    for (const Key& key : keys) packets = key.keep(packets, key.all());
    return packets;
  }

  /// The rule's packets that are among the elements, or that are not.
  Packets among(const std::vector<Key>& keys, const Elements& elements, bool is_negated) {
    Ranges values;
    Packets packets;
    for (const JsonView& listed : elements) {
      Watch::poll();
      const JsonView element = bare(listed);
      if (is_catch_all(element)) return is_negated ? Packets{} : having(keys);
      if (keys.size() == 1) {
        values.push_back(range_of(element, keys[0]));
        note_interface(keys[0], element);
        continue;
      }
      const JsonView parts = element["concat"];
      parts.check_size(keys.size());
      Packets own = rule_.packets;
      for (std::size_t k = 0; k < keys.size(); ++k) {
        own = keys[k].keep(own, {range_of(parts[k], keys[k])});
        note_interface(keys[k], parts[k]);
      }
      packets = either(std::move(packets), own);
    }
    if (keys.size() > 1) return is_negated ? except(having(keys), packets) : packets;
    return keys[0].keep(rule_.packets, is_negated ? complement(values, keys[0].width) : values);
  }

  /// Whether it is `ct status dnat`.
  static bool asks_if_translated(const JsonView& json, const std::string& op) {
    const auto tracking = member_of(json["left"], "ct");
    return op == "in" && tracking && (*tracking)["key"].spelling() == "status" &&
           json["right"].is_text() && json["right"].spelling() == "dnat";
  }

  void match(const JsonView& json) {
    const auto op = json["op"].as<std::string>();
    if (asks_if_translated(json, op) && !all_.translates_destination) return rule_.packets.clear();
    const auto keys = keys_of(json["left"]);
    const JsonView right = json["right"];
    if (keys.size() == 1 && !names_set(right) && !member_of(right, "set")) {
      rule_.packets = keys[0].keep(rule_.packets, values_of(op, right, keys[0]));
      return note_interface(keys[0], right);
    }
    if (!is_among(op, " == != in ")) fail("innet cannot reproduce ", quote(op), " with a set");
    Elements own;
    rule_.packets = among(keys, elements_of(right, own), op == "!=");
  }

  /// Its keys do not overlap, so each element can be a rule of its own.
  void verdict_map(const JsonView& json) {
    const auto keys = keys_of(json["key"]);
    Elements own;
    Elements listed;
    std::optional<JsonView> otherwise;
    for (const JsonView& pair : elements_of(json["data"], own)) {
      pair.check_size(2);
      if (is_catch_all(bare(pair[0]))) {
        otherwise = pair[1];
      } else {
        listed.push_back(pair[0]);
        decide(pair[1], among(keys, {pair[0]}, false));
      }
    }
    if (otherwise) decide(*otherwise, among(keys, listed, true));
  }

  /// A way to reject implies a version or a protocol, whose test nft may leave out.
  static Packets rejected(const JsonView& statement, const Packets& packets) {
    const auto type = statement.find("reject") ? statement["reject"].find("type") : std::nullopt;
    const auto name = type ? type->spelling() : "";
    if (name == "tcp reset") return where(packets, FirewallField::protocol, {tcp});
    return both(packets, packets_of(name == "icmp" ? 4 : name == "icmpv6" ? 6 : 0));
  }

  void decide(const JsonView& verdict, const Packets& packets) {
    using enum ChainRule::Kind;
    const auto kind = kind_of(verdict);
    if (kind == "continue") return;
    ChainRule rule{kind == "reject" ? rejected(verdict, packets) : packets, deny, rule_.position,
                   rule_.line};
    if (kind == "jump" || kind == "goto") {
      const auto name = verdict[kind]["target"].as<std::string>();
      const auto chain = table_.chains.find(name);
      if (chain == table_.chains.end()) fail("the table has no chain ", quote(name));
      rule.kind = kind == "jump" ? jump : go_to;
      rule.chain = chain->second;
    } else if (kind == "accept" || kind == "return") {
      rule.kind = kind == "accept" ? allow : back;
    } else if (kind != "drop" && kind != "reject") {
      fail(quote(kind), " is not a verdict");
    }
    all_.add_rule(chain_, std::move(rule));
    if (doubt_) all_.doubt_last_rule(chain_, quote(*doubt_));
    for (auto& name : std::exchange(interfaces_, {}))
      all_.chains[chain_].interfaces.push_back(std::move(name));
  }

  Ruleset& all_;
  const NftTable& table_;
  std::size_t chain_;
  ChainRule rule_;
  std::vector<std::string> interfaces_;
  std::optional<std::string> doubt_;  ///< An earlier statement that may have ended the rule.
};

}  // namespace innet::detail::firewall::netfilter
