#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <innet/core/limits.hpp>

/// Lines as a shell or iptables-restore splits them.
namespace innet::detail::firewall::netfilter {

using Words = std::vector<std::string>;

/// The words of a line, without their quotes and its comment.
struct ShellLine {
  Words words;
  std::string special;   ///< The characters outside quotes that have a meaning to a shell.
  std::string quoted;    ///< Each `$` and backquote between double quotes.
  bool is_open = false;  ///< It ends between quotes.

  explicit ShellLine(std::string_view text) {
    char open = 0;
    bool is_in_word = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char c = text[at];
      if (open == 0 && (c == ' ' || c == '\t')) {
        is_in_word = false;
        continue;
      }
      if (!is_in_word && c == '#') break;
      if (!is_in_word) words.emplace_back();
      is_in_word = true;
      if (c == '\\' && open != '\'' && at + 1 < text.size()) {
        words.back() += text[++at];
      } else if (open == 0 ? c == '"' || c == '\'' : c == open) {
        open = open == 0 ? c : '\0';
      } else {
        words.back() += c;
        note(c, open);
      }
    }
    is_open = open != 0;
  }

 private:
  void note(char c, char open) {
    if (open == '"' && (c == '$' || c == '`')) quoted += c;
    if (open == 0 && std::string_view("$`;&|<>(){}").find(c) != std::string::npos) special += c;
  }
};

/// A line without a prompt that was pasted with it, such as `$ ` or `root@host:~# `. A bare `#`
/// begins a comment.
inline std::string_view without_prompt(std::string_view line) {
  if (line.starts_with("$ ")) return trim(line.substr(2));
  const auto first_word = line.substr(0, line.find(' '));
  const auto end = line.find_first_of("#$");
  if (first_word.find('@') >= end || end == std::string_view::npos || line[0] == '-') return line;
  return trim(line.substr(end + 1));
}

/// The name of the program that a line runs, without `sudo` and its folder. It takes those words
/// off the line.
inline std::string take_program(Words& words) {
  if (words.size() > 1 && words[0] == "sudo") words.erase(words.begin());
  std::string name = words[0];
  if (name.find('=') == std::string::npos) name.erase(0, name.rfind('/') + 1);
  words.erase(words.begin());
  return name;
}

/// The first name in a list such as " --source -s --src | --jump -j " that has `word` among its
/// other spellings. A word that is in none stays as it is.
inline std::string_view usual_spelling(std::string_view word, std::string_view list) {
  if (!word.starts_with('-') || word.find(' ') != std::string_view::npos) return word;
  const auto found = list.find(concat(' ', word, ' '));
  if (found == std::string_view::npos) return word;
  const auto bar = list.rfind('|', found);
  list.remove_prefix(bar == std::string_view::npos ? 1 : bar + 2);
  return list.substr(0, list.find(' '));
}

}  // namespace innet::detail::firewall::netfilter
