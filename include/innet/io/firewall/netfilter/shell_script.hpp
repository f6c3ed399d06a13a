#pragma once

#include <map>
#include <string>
#include <string_view>

#include <innet/io/firewall/netfilter/shell_words.hpp>
#include <innet/io/firewall/words.hpp>

/// The little of a shell that plain scripts need: constants, and silenced errors.
namespace innet::detail::firewall::netfilter {

/// Throws Error if there are any such characters.
inline void check_plain(std::string_view special) {
  if (special.empty()) return;
  fail(quote(special.substr(0, 1)), " needs a shell, which innet does not run; ",
       "run the script, and give what iptables-save then prints");
}

/// A command without an ending that only hides its output or its failure.
inline std::string_view without_silencing(std::string_view line) {
  for (const std::string_view end :
       {";", "|| true", "|| :", " 2>&1", " 2>/dev/null", " 2> /dev/null", " &>/dev/null",
        " >/dev/null", " > /dev/null"}) {
    if (line.ends_with(end)) line = trim(line.substr(0, line.size() - end.size()));
  }
  return line;
}

class ShellVariables {
 public:
  /// The line with the value of each known `$NAME` and `${NAME}`. Others stay.
  std::string expanded(std::string_view line) {
    std::string text;
    char open = 0;
    while (!line.empty()) {
      const char c = line[0];
      if (c == '$' && open != '\'' && take_variable(line, text)) continue;
      if (open == 0 ? c == '"' || c == '\'' : c == open) open = open == 0 ? c : '\0';
      const auto piece = line.substr(0, c == '\\' && open != '\'' ? 2 : 1);
      text += piece;
      line.remove_prefix(piece.size());
    }
    return text;
  }

  /// False unless the line is just NAME=VALUE. Throws Error if the value needs a shell.
  bool assign(ShellLine line) {
    Words& words = line.words;
    if (words.size() > 1 && is_among(words[0], " export readonly ")) words.erase(words.begin());
    const auto name = std::string(name_at(words[0]));
    if (name.empty() || name == "IFS" || !words[0].starts_with(name + '=')) return false;
    std::string value = words[0].substr(name.size() + 1);
    if (words.size() == 2 && is_among(value, " $(which `which ") &&
        words[1].ends_with(value[0] == '$' ? ')' : '`') && !name_at(words[1]).empty()) {
      value = words[1].substr(0, words[1].size() - 1);
    } else if (words.size() > 1) {
      check_plain(line.special);
      return false;
    }
    // With none of these, a value means the same when it is pasted into a line.
    const auto special = value.find_first_of("$`;&|<>(){}\"'\\#*?[");
    if (special != std::string::npos) check_plain(value.substr(special));
    values_[name] = std::move(value);
    return true;
  }

 private:
  static std::string_view name_at(std::string_view text) {
    constexpr std::string_view letters =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
    return text.substr(0, begins_with_digit(text) ? 0 : text.find_first_not_of(letters));
  }

  /// If `line` begins with a known variable, takes that off it and adds the value to `text`.
  bool take_variable(std::string_view& line, std::string& text) {
    const bool is_braced = line.starts_with("${");
    const auto name = name_at(line.substr(is_braced ? 2 : 1));
    const auto found = values_.find(name);
    if (found == values_.end() || (is_braced && !line.substr(name.size() + 2).starts_with('}')))
      return false;
    line.remove_prefix(name.size() + (is_braced ? 3 : 1));
    pasted_.add(found->second.size());
    text += found->second;
    limits::record_bytes.check(text.size());
    return true;
  }

  std::map<std::string, std::string, std::less<>> values_;
  Tally pasted_{limits::rule_bytes};
};

}  // namespace innet::detail::firewall::netfilter
