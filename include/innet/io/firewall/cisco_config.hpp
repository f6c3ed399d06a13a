#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <innet/io/firewall/cisco_entry.hpp>
#include <innet/io/firewall/text_lines.hpp>

/// Finding the access lists in a configuration, in typed commands, or in `show access-lists`.
namespace innet::detail::firewall::cisco {

struct Entry {
  Line line;  ///< From after its action.
  Access access;
  std::size_t position;
};

using List = std::map<std::uint64_t, Entry>;        ///< By sequence number.
using ListName = std::pair<std::string, unsigned>;  ///< With its IP version.

struct Config {
  std::map<ListName, List> lists;  ///< Entries that come before any heading have the name "".
  Groups groups;
  std::vector<std::size_t> lines;  ///< Of the entries of all lists.
  Remark other_lines;
};

/// Without a prompt such as `R1(config)#`, and empty for a comment.
inline std::string_view command_in(std::string_view line) {
  line = trim(line);
  if (line.starts_with('#') || line.starts_with('!')) return {};
  const auto prompt = line.substr(0, line.find_first_of(" \t")).find_first_of("#>");
  return prompt == std::string_view::npos ? line : trim(line.substr(prompt + 1));
}

inline std::optional<Access> takes_action(Words& words) {
  if (words.takes("permit", 3)) return Access::allow;
  return words.takes("deny", 3) ? std::optional(Access::deny) : std::nullopt;
}

/// The list that a heading names, such as `ip access-list extended X` or `IPv6 access list X`.
inline std::optional<ListName> heading(Words words) {
  const auto takes_kind = [&] { return words.takes("standard", 2) || words.takes("extended", 2); };
  takes_kind();
  const unsigned version = words.takes("ipv6") ? 6 : 4;
  if (version == 4 && !words.takes("ip") && !words.takes("ipv4")) return std::nullopt;
  if (!words.takes("access-list", 8) && !(words.takes("access") && words.takes("list"))) {
    return std::nullopt;
  }
  if (words.rest().size() == 2) takes_kind();
  if (words.rest().size() != 1 || is_among(words.peek(), " persistent match-local-traffic ")) {
    return std::nullopt;
  }
  return ListName(words.peek(), version);
}

class ConfigReader {
 public:
  Config read(std::string_view text) && {
    for_each_indented_line(text, [&](std::string_view line, std::size_t place) {
      place_ = place;
      indent_ = line.find_first_not_of(" \t");
      if (!banner_end_.empty()) {
        if (line.find(banner_end_) != std::string_view::npos) banner_end_.clear();
      } else if (const Words words(command_in(line)); !words.empty()) {
        if (!read_heading(words) && !read_within(words)) skip(words, line);
      }
    });
    if (!banner_end_.empty()) fail("line ", heading_place_, ": the banner has no end");
    return std::move(config_);
  }

 private:
  void begin_section() {
    list_ = nullptr;
    group_ = nullptr;
    is_other_list_ = false;
    heading_indent_ = indent_;
    heading_place_ = place_;
  }

  bool read_heading(Words words) {
    const bool removes = words.takes("no");
    if (const auto name = heading(words)) {
      begin_section();
      if (removes) config_.lists.erase(*name);
      if (!removes) list_ = &config_.lists[*name];
    } else if (words.takes("access-list", 3)) {
      begin_section();
      read_numbered(words, removes);
    } else if (words.takes("object-group") && is_among(words.peek(), " network service ")) {
      begin_section();
      const bool is_network = words.take("a kind") == "network";
      const std::string name(words.take("a name"));
      if (removes) config_.groups.erase(name);
      if (!removes) group_ = &config_.groups.try_emplace(name, Group{is_network}).first->second;
    } else {
      return false;
    }
    return true;
  }

  void read_numbered(Words& words, bool removes) {
    const auto name = words.take("the number of a list");
    if (is_among(name, " compiled dynamic-extended rate-limit ")) return;
    if (!is_number(name) || is_among(fold_name(words.peek()), " extended standard line ")) {
      fail("this list is an ASA's, which has netmasks and lets replies in; innet reads IOS's");
    }
    const auto n = number(name, "list", 9'999);
    if (n >= 200 && (n < 1'300 || n > 2'699)) return;  // For MAC addresses and other protocols.
    const ListName key(name, 4);
    if (removes) {
      if (!words.empty()) fail("IOS would remove the whole list, and not just this entry");
      config_.lists.erase(key);
    } else if (!read_entry(config_.lists[key], words)) {
      refuse(words);
    }
  }

  [[noreturn]] static void refuse(const Words& words) {
    fail(quote(join(words.rest(), " ")), " is not an entry that innet can read");
  }

  /// False if the words do not begin as an entry does.
  bool read_entry(List& list, Words words) {
    std::optional<std::uint64_t> sequence;
    if (words.takes("sequence", 3) || is_number(words.peek())) {
      sequence = number(words.take("a number"), "sequence number", ~0U);
    }
    if (words.takes("remark", 3)) return true;
    const auto access = takes_action(words);
    if (!access) return false;
    auto rest = words.rest();
    if (rest.size() > 2 && fold_name(rest[rest.size() - 2]) == "sequence") {
      sequence = number(rest.back(), "sequence number", ~0U);
      rest = rest.first(rest.size() - 2);
    }
    const auto next = list.empty() ? 10 : list.rbegin()->first + 10;
    const Entry entry{{join(rest, " "), place_}, *access, config_.lines.size()};
    const auto [own, is_new] = list.try_emplace(sequence.value_or(next), entry);
    if (!is_new) fail("line ", own->second.line.place, " has the same sequence number");
    config_.lines.push_back(place_);
    limits::rules.check(config_.lines.size());
    return true;
  }

  /// False if the line is no part of the list or the group in hand.
  bool read_within(const Words& words) {
    const auto first = fold_name(words.peek());
    if (is_among(first, " exit end ")) return false;
    if (group_ != nullptr) {
      if (first == "description") return true;
      const bool is_member =
          indent_ > heading_indent_ || begins_with_digit(first) || look_up(first, protocols) ||
          is_among(first, " any host range tcp-udp group-object ") ||
          (first == "ip" && words.rest().size() == 1) || (first == "no" && !is_setting(words, 1));
      if (is_member) group_->members.push_back({join(words.rest(), " "), place_});
      return is_member;
    }
    if (config_.lists.empty() && !is_other_list_ && has_entry(words, 2)) {
      begin_section();
      list_ = &config_.lists[{"", 4}];
    }
    if (list_ == nullptr) return false;
    if (read_entry(*list_, words) || is_among(first, " statistics counters do ")) return true;
    if (first == "no" && words.rest().size() == 2 && is_number(words.peek(1))) {
      list_->erase(number(words.peek(1), "sequence number", ~0U));
      return true;
    }
    if (indent_ > heading_indent_ || !is_setting(words, first == "no" ? 1 : 0)) refuse(words);
    return false;
  }

  /// Whether the words from `at` on may be a command that has nothing to do with a list, and not
  /// an entry with a slip in it, or the end of a wrapped one.
  static bool is_setting(const Words& words, std::size_t at) {
    constexpr std::string_view parts =
        " permit deny sequence evaluate dynamic fragments any host eq neq lt gt range established"
        " log tcp udp icmp group-object ";
    const auto second = fold_name(words.peek(at + 1));
    const auto third = fold_name(words.peek(at + 2));
    return !begins_with_digit(words.peek(at)) && !is_among(fold_name(words.peek(at)), parts) &&
           second != "any" &&
           !(is_protocol(second) && (is_among(third, " any host ") || begins_with_digit(third)));
  }

  /// Whether one of the first words is an action, and then comes what an entry has.
  static bool has_entry(Words words, std::size_t within) {
    for (; within > 0 && !words.empty(); --within) {
      if (takes_action(words)) {
        return is_protocol(words.peek()) || is_among(fold_name(words.peek()), " any host ") ||
               (begins_with_digit(words.peek()) && begins_with_digit(words.peek(1)));
      }
      if (is_among(fold_name(words.take("")), " description remark ")) break;
    }
    return false;
  }

  void skip(const Words& words, std::string_view line) {
    const auto first = fold_name(words.peek());
    const auto second = fold_name(words.peek(1));
    const bool is_entry = begins_with_digit(first) || is_among(first, " permit deny ");
    if (is_other_list_ && is_entry) return;
    const bool is_stray = is_among(first, " permit deny ") ||
                          (is_entry && is_among(second, " permit deny ")) || has_entry(words, 3);
    if (is_stray) fail("the entry is in no access list");
    if (second == "access-list" && words.peek(2) == "resequence") {
      fail("innet does not renumber a list; give it the configuration that results");
    }
    const bool stays_in_other_list = is_other_list_ && indent_ > heading_indent_;
    if (stays_in_other_list) return;
    begin_section();
    is_other_list_ = second == "mac" || second.ends_with("-list") ||
                     is_among(first, " reflexive role-based mac arp ");
    if (!is_among(first, " exit end show sh configure conf enable "))
      config_.other_lines.count(place_);
    if (first != "banner" || words.rest().size() < 3) return;
    const auto text = line.substr(static_cast<std::size_t>(words.peek(2).data() - line.data()));
    const auto mark = text.substr(0, text.starts_with("^C") ? 2 : 1);
    if (text.find(mark, mark.size()) == std::string_view::npos) banner_end_ = mark;
  }

  Config config_;
  std::size_t place_ = 0;
  std::size_t indent_ = 0;

  // The section in hand.
  List* list_ = nullptr;
  Group* group_ = nullptr;
  bool is_other_list_ = false;  ///< Such as one of MAC addresses, whose entries are passed over.
  std::string banner_end_;
  std::size_t heading_indent_ = 0;
  std::size_t heading_place_ = 0;
};

}  // namespace innet::detail::firewall::cisco
