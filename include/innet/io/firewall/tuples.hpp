#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include <innet/io/firewall/rule_list.hpp>
#include <innet/io/firewall/text_lines.hpp>
#include <innet/io/rules.hpp>

/// ClassBench's rules as a firewall.
namespace innet::detail::firewall {

/// Whether the first line of data is one of ClassBench's rules.
inline bool begins_with_tuple(std::string_view text) try {
  TextStream in(text);
  RuleSet rules;
  return classbench::RuleParser(in, rules, {}).next().has_value();
} catch (const Error&) {
  return false;
}

/// Whether prefixes of both versions are anywhere in the text, even in comments.
inline bool has_prefixes_of_both_versions(std::string_view text) {
  bool has_ipv4 = false;
  bool has_ipv6 = false;
  for (auto slash = text.find('/'); slash != std::string_view::npos; slash = text.find('/')) {
    const auto before = text.substr(0, slash);
    const auto word = before.substr(before.find_last_not_of("0123456789abcdefABCDEF.:") + 1);
    has_ipv4 = has_ipv4 || std::count(word.begin(), word.end(), '.') == 3;
    has_ipv6 = has_ipv6 || std::count(word.begin(), word.end(), ':') >= 2;
    if (has_ipv4 && has_ipv6) return true;
    text.remove_prefix(slash + 1);
  }
  return false;
}

inline bool has_tuples_of_both_versions(std::string_view text) try {
  if (!classbench::looks_like_rules(text) || !has_prefixes_of_both_versions(text)) return false;
  TextStream in(text);
  classbench::TupleLines lines(in, classbench::Holds::rules);
  bool has_ipv4 = false;
  bool has_ipv6 = false;
  const auto note_version = [&](std::string_view line) {
    const auto& header = lines.header();
    auto source = header ? lines.cells(line)[header->columns[0]] : line;
    source = source.substr(0, source.find('/'));
    (source.find(':') == std::string_view::npos ? has_ipv4 : has_ipv6) = true;
  };
  while (lines.next(note_version)) {
    if (has_ipv4 && has_ipv6) return true;
  }
  return false;
} catch (const Error&) {
  return false;  // `read_rules` will say what is wrong.
}

inline RuleFile read_tuples(std::string_view text, const RuleOptions& columns) {
  TextStream in(text);
  return classbench::read_rule_file(in, columns, classbench::Versions::both);
}

/// What the words after a rule, or in its action column, say. Nothing if there are none.
inline std::optional<Access> access_in(std::string_view text) {
  std::optional<Access> access;
  for (const auto word : words_of(text, classbench::between_words)) {
    if (fold_name(word) == "log") continue;
    const auto own = access_named(word);
    if (!own && !access) break;
    if (own && access && own != access) fail("the action ", quote(text), " both allows and denies");
    if (own) access = own;
  }
  if (!access && !text.empty()) fail("the action ", quote(text), " is neither allow nor deny");
  return access;
}

inline FirewallField firewall_field(const RuleField& field) {
  using enum FirewallField;
  for (const auto& tuple : {ipv4_five_tuple(), ipv6_five_tuple()}) {
    constexpr std::array own{source, destination, source_port, destination_port, protocol};
    for (std::size_t f = 0; f < own.size(); ++f) {
      if (field.name == tuple[f].name && field.width == tuple[f].width) return own[f];
    }
  }
  for (unsigned bit = 0; bit < tcp_flag_names.size(); ++bit) {
    if (field.name == tcp_flag_names[bit] && field.width == 1)
      return static_cast<FirewallField>(static_cast<unsigned>(fin) + bit);
  }
  if (field.name == classbench::version_field) return version;
  fail("the field ", quote(field.name), " is not of the five-tuple, nor one of TCP's flags");
}

/// `file` has its flags as fields.
inline Firewall firewall_of_tuples(const RuleFile& file, const FirewallOptions& options) {
  std::vector<FirewallField> fields;
  Packets all = every_packet();
  for (const RuleField& field : file.rules.fields()) fields.push_back(firewall_field(field));
  if (std::count(fields.begin(), fields.end(), FirewallField::version) == 0) {
    for (const RuleField& field : file.rules.fields()) {
      if (field.width >= 32)
        all = where(all, FirewallField::version, {just(field.width == 32 ? 4 : 6)});
    }
  }
  auto lines = file.lines;
  if (lines.empty()) {  // The rules were made in memory.
    lines.resize(file.rules.size());
    std::iota(lines.begin(), lines.end(), 1);
  }
  RuleList list;
  for (std::size_t r = 0; r < file.rules.size(); ++r) {
    Packets packets = all;
    for (std::size_t f = 0; f < fields.size(); ++f)
      packets = where(packets, fields[f], {file.rules[r][f]});
    const auto position = file.position(static_cast<std::int32_t>(r));
    at_place(concat("line ", lines[r]), [&] {
      const auto access = r < file.actions.size() ? access_in(file.actions[r]) : std::nullopt;
      list.add(packets, access.value_or(options.action.value_or(Access::deny)), position, lines[r]);
    });
  }
  Firewall firewall = std::move(list).close(options.otherwise);
  lines.insert(lines.end(), file.disabled_lines.begin(), file.disabled_lines.end());
  std::sort(lines.begin(), lines.end());
  firewall.lines = std::move(lines);
  firewall.notes.insert(firewall.notes.begin(), file.notes.begin(), file.notes.end());
  return firewall;
}

}  // namespace innet::detail::firewall
