#pragma once

#include <array>
#include <string>
#include <vector>

#include <innet/classify/image/build.hpp>
#include <innet/codegen/generated/xdp.hpp>
#include <innet/codegen/xdp/lookup.hpp>
#include <innet/codegen/xdp_maps.hpp>
#include <innet/firewall/detail/rule_sets.hpp>

namespace innet::detail::xdp {

/// What `innet_decide` gives for a packet that a rule decides. `counter` is from FIRST_RULE.
constexpr std::uint32_t decision_for(std::size_t counter, Access access) {
  return static_cast<std::uint32_t>(2 * (xdp_undecided.size() + counter)) +
         (access == Access::deny ? 1U : 0U);
}

/// Fills in targets/xdp/rules.h, whose function `innet_decide` finds a packet's entry.
class RulesWriter {
 public:
  enum class Use {
    lists,        ///< Before a model.
    every_frame,  ///< As a firewall.
    bare_frames,  ///< As a firewall for the frames whose IP header follows Ethernet's.
  };

  /// `decisions` has one for each entry.
  RulesWriter(const std::vector<FirewallEntry>& entries,
              const std::vector<std::uint32_t>& decisions, Use use)
      : use_(use) {
    for (Version& version : versions_) lower(version, entries, decisions);
  }

  static RulesWriter of_lists(const Firewall& lists) {
    using enum FirewallField;
    const FieldSet unknown = lists.tested() & FieldSet{state, in_interface, out_interface};
    if (!unknown.empty())
      fail("the lists depend on ", describe(unknown), ", which XDP cannot know");
    std::vector<std::uint32_t> decisions;
    decisions.reserve(lists.entries.size());
    for (const FirewallEntry& entry : lists.entries)
      decisions.push_back(entry.rule == no_rule ? 0 : decision_for(0, entry.access));
    return {lists.entries, decisions, Use::lists};
  }

  std::size_t table_bytes() const { return tables_.size(); }

  void write(Writer& out) const {
    out.fill(generated::xdp_rules_h, {{"FIELDS", [&] { declare_fields(out); }},
                                      {"TESTED_IN_IPV4", versions_[0].tested},
                                      {"TESTED_IN_IPV6", versions_[1].tested},
                                      {"TABLES", [&] { tables_.write(out); }},
                                      {"LOOK_UP", [&] { write_look_ups(out); }},
                                      {"HAS_MODEL", use_ == Use::lists},
                                      {"LEAVES_WRAPPED", use_ == Use::bare_frames}});
  }

 private:
  struct Version {
    unsigned number;
    std::uint32_t tested = 0;                         ///< A bit for each field.
    std::vector<std::vector<std::string>> indexes{};  ///< The statements of each.
    std::string decision{};                           ///< In C, given the rule `first`.
  };

  static std::string constant_for(FirewallField field) {
    return "FIELD_" + upper_case(name_of(field));
  }

  static void declare_fields(Writer& out) {
    for (const FirewallField field : firewall_fields) out.line(constant_for(field), ",");
  }

  void lower(Version& version, const std::vector<FirewallEntry>& entries,
             const std::vector<std::uint32_t>& decisions) {
    const auto own = firewall::rules_of(entries, version.number);
    version.decision = concat(decisions[own.otherwise]);
    if (own.rules.size() == 0) return;

    std::vector<std::string> words;
    for (std::size_t f = 0; f < own.fields.size(); ++f) {
      const FirewallField field = own.fields[f];
      version.tested |= 1U << static_cast<unsigned>(field);
      for (unsigned w = 0; w < words_in(own.rules.fields()[f]); ++w) {
        words.push_back(field >= FirewallField::source
                            ? concat("h->", name_of(field), "[", w, "]")
                            : concat("h->field[", constant_for(field), "]"));
      }
    }
    const auto image = classify::build_image(classify::boxes_of(own.rules), classify::Effort::most);
    classify::Offset next = 0;
    do {
      limits::rule_indexes.check(versions_[0].indexes.size() + versions_[1].indexes.size() + 1);
      version.indexes.push_back(IndexLowering(image, next, words, tables_).run());
      next = classify::ImageView{{image.data()}}.at<classify::Index>(next)->next;
    } while (next != 0);

    std::vector<std::uint32_t> by_rule{decisions[own.otherwise]};
    for (const auto entry : own.entries) by_rule.push_back(decisions[entry]);
    version.decision = concat("wide(", tables_.add(bytes_of(by_rule)), ", first + 1)");
  }

  void write_look_ups(Writer& out) const {
    for (const Version& version : versions_) {
      const auto name = concat("ipv", version.number);
      for (std::size_t i = 0; i < version.indexes.size(); ++i) {
        out.line();
        out.open("GLOBAL unsigned innet_", name, "_index_", i, "(void)");
        out.line("volatile struct header *h = own_header();");
        out.line("if (!h) return NO_MATCH;");
        out.line("LET(const u8 *, t, rule_tables);");
        out.line("__attribute__((unused)) u64 first = NO_MATCH, run;");
        out.line("__attribute__((unused)) struct boxes left;");
        for (const auto& statement : version.indexes[i]) out.line(statement);
        out.line("return first;");
        out.close();
      }
      out.line();
      out.open("INLINE unsigned decide_", name, "(void)");
      if (!version.indexes.empty()) out.line("unsigned first = NO_MATCH;");
      for (std::size_t i = 0; i < version.indexes.size(); ++i)
        out.line("if (first == NO_MATCH) first = innet_", name, "_index_", i, "();");
      if (!version.indexes.empty()) out.line("LET(const u8 *, t, rule_tables);");
      out.line("return ", version.decision, ";");
      out.close();
    }
  }

  Use use_;
  RuleTables tables_;
  std::array<Version, 2> versions_{{{4}, {6}}};
};

}  // namespace innet::detail::xdp
