#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <innet/io/firewall/netfilter/nft_effects.hpp>

/// The tables, chains, sets and rules in nftables' JSON.
namespace innet::detail::firewall::netfilter {

class NftObjects {
 public:
  /// Takes one element of the list "nftables", which begins on that line. Its document must last
  /// until `finish`.
  void read(const JsonView& item, std::size_t line) {
    const auto verb = kind_of(item);
    if (is_among(verb, " add create insert ")) {
      add(kind_of(item[verb]), item[verb], verb, line);
    } else if (is_among(verb, " flush delete destroy ")) {
      clear(verb, item[verb]);
    } else if (is_among(verb, " replace rename ")) {
      refuse_command(verb);
    } else {
      add(verb, item, "", line);
    }
  }

  Ruleset finish() && {
    std::stable_sort(rules_.begin(), rules_.end(),
                     [](const Rule& a, const Rule& b) { return a.order < b.order; });
    std::erase_if(rules_, [](const Rule& rule) { return rule.table->is_dormant; });
    for (const Rule& rule : rules_) {
      all_.facts[rule.chain].has_rules = true;
      add_effects(all_, *rule.table, rule.chain, rule.statements, rule.place);
    }
    for (const Rule& rule : rules_) {
      Watch::poll();
      ChainRule start{packets_of(all_.facts[rule.chain].version), ChainRule::Kind::back,
                      rule.position, all_.lines[static_cast<std::size_t>(rule.position)]};
      all_.try_rule(rule.chain, rule.place, [&] {
        NftRule(all_, *rule.table, rule.chain, std::move(start)).add(rule.statements);
      });
    }
    for (const auto& [name, table] : tables_) finish_table(name, table);
    for (const auto& family : other_families_)
      all_.notes.push_back(concat("rules of the family ", family, " were not read"));
    return std::move(all_);
  }

 private:
  struct Rule {
    NftTable* table;
    std::size_t chain;
    JsonView statements;
    std::string place;
    std::int32_t position;
    std::int32_t order;  ///< An inserted rule goes before all earlier ones.
  };

  [[noreturn]] static void refuse_command(std::string_view what) {
    fail("innet does not run ", quote(what), " here; load the file, and give what ",
         "`nft -j list ruleset` then prints");
  }

  /// Files begin by clearing what an earlier one made.
  void clear(const std::string& verb, const JsonView& object) const {
    const auto has_sets = [](const auto& named) { return !named.second.sets.empty(); };
    const bool takes_chains = verb != "flush" || kind_of(object) == "ruleset";
    if (!rules_.empty() || (takes_chains && !all_.chains.empty()) ||
        std::any_of(tables_.begin(), tables_.end(), has_sets)) {
      refuse_command(verb);
    }
  }

  void add(const std::string& kind, const JsonView& item, std::string_view verb, std::size_t line) {
    if (!is_among(kind, " table chain rule set map element ")) {
      if (is_among(kind, " metainfo counter quota limit flowtable secmark synproxy tunnel ") ||
          kind.starts_with("ct ")) {
        return;
      }
      fail(quote(kind), " is not one of nftables' objects");
    }
    const JsonView json = item[kind];
    if (kind == "rule") all_.lines.push_back(line);
    constexpr std::array families{"ip", "ip6", "inet", "netdev", "bridge", "arp"};
    const auto family = json["family"].one_of(families);
    if (family > 3) {
      if (kind == "rule") other_families_.insert(families[family]);
      return;
    }
    const auto table_name = json[kind == "table" ? "name" : "table"].as<std::string>();
    NftTable& table = tables_[concat(families[family], ' ', table_name)];
    if (kind == "table") return read_flags(table, json);
    if (kind == "rule") return add_rule(table, json, verb, line);
    const auto name = json["name"].as<std::string>();
    if (kind != "chain") return add_set(table.sets[name], json);
    if (!table.chains.contains(name)) {
      const unsigned version = family == 0 ? 4 : family == 1 ? 6 : 0;
      table.chains[name] = all_.add_chain(name, {table_name, version});
    }
    describe_chain(all_.facts[table.chains[name]], json, line);
  }

  /// One text, or a list of them.
  static std::vector<std::string> texts_of(const std::optional<JsonView>& json) {
    if (!json) return {};
    return json->is_list() ? json->as<std::vector<std::string>>() : std::vector{json->spelling()};
  }

  static void read_flags(NftTable& table, const JsonView& json) {
    table.is_dormant = false;
    for (const auto& flag : texts_of(json.find("flags"))) {
      if (!is_among(flag, " dormant owner persist ")) {
        fail("the table has the flag ", quote(flag),
             "; nft 1.0.6 garbles a table's flag, so write ",
             "\"dormant\" or \"owner\" there, as `nft list ruleset` shows");
      }
      table.is_dormant = table.is_dormant || flag == "dormant";
    }
  }

  static void add_set(NftSet& set, const JsonView& json) {
    if (const auto elements = json.find("elem")) add_elements(set.elements, *elements);
    const auto flags = texts_of(json.find("flags"));
    set.expires = set.expires || json.has("timeout") ||
                  std::find(flags.begin(), flags.end(), "timeout") != flags.end();
  }

  static void describe_chain(ChainFacts& facts, const JsonView& json, std::size_t line) {
    if (const auto hook = json.find("hook")) {
      facts.hook = static_cast<Hook>(hook->one_of(hook_names));
      facts.priority = json["prio"].as<int>();
      facts.is_nat = json["type"].spelling() == "nat";
      facts.devices = texts_of(json.find("dev"));
    }
    if (const auto policy = json.find("policy")) {
      if (!facts.hook) fail("only a chain with a hook has a policy");
      facts.policy =
          policy->one_of(std::array{"accept", "drop"}) == 0 ? Access::allow : Access::deny;
      facts.policy_line = line;
    }
  }

  void add_rule(NftTable& table, const JsonView& json, std::string_view verb, std::size_t line) {
    limits::rules.check(all_.lines.size());
    const auto name = json["chain"].as<std::string>();
    const auto chain = table.chains.find(name);
    if (chain == table.chains.end()) fail("the file does not declare the chain ", quote(name));
    const auto handle = json.find("handle");
    if (!verb.empty() && (handle || json.has("index")))
      refuse_command(concat(verb, " at a handle or an index"));
    const auto position = static_cast<std::int32_t>(all_.lines.size() - 1);
    auto place = concat("line ", line, ": rule ", position, " (chain ", quote(name),
                        handle ? concat(", handle ", handle->as<std::uint64_t>()) : "", ')');
    rules_.push_back({&table, chain->second, json["expr"], std::move(place), position,
                      verb == "insert" ? -position : position});
  }

  void finish_table(const std::string& name, const NftTable& table) {
    if (table.is_dormant) {
      for (const auto& [chain, own] : table.chains) all_.facts[own].hook.reset();
      all_.notes.push_back(concat("the table ", quote(name), " is dormant, so it decides nothing"));
    }
    for (const auto& [set, own] : table.sets) {
      if (own.expires && !own.changer) all_.note_expiry(set);
    }
  }

  Ruleset all_;
  std::map<std::string, NftTable> tables_;  ///< By family and name.
  std::vector<Rule> rules_;
  std::set<std::string> other_families_;
};

}  // namespace innet::detail::firewall::netfilter
