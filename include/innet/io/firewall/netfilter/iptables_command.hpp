#pragma once

#include <optional>
#include <string>
#include <vector>

#include <innet/io/firewall/netfilter/shell_words.hpp>
#include <innet/io/firewall/words.hpp>

/// One call of iptables, split into its options.
namespace innet::detail::firewall::netfilter {

struct Option {
  std::string name;  ///< In its usual spelling.
  Words values{};
  bool is_negated = false;

  /// Throws Error unless it has just `count` values.
  const std::string& value(std::size_t index = 0, std::size_t count = 1) const {
    if (values.size() < count) fail(quote(name), " lacks a value");
    if (values.size() > count) fail(quote(values[count]), " is not an option");
    return values[index];
  }

  bool operator==(const Option&) const = default;
};

inline constexpr std::string_view option_spellings =
    " -A --append | -I --insert | -D --delete | -R --replace | -N --new-chain --new | -P --policy"
    " | -F --flush | -X --delete-chain | -Z --zero | -L --list -nL -vL -nvL -vnL | -S --list-rules"
    " | -C --check | -E --rename-chain | -t --table | -w --wait -W --wait-interval | -4 --ipv4"
    " | -6 --ipv6 | -v --verbose -n --numeric --line-numbers -x --exact | -c --set-counters"
    " | -s --source --src | -d --destination --dst --dest | -p --protocol --proto"
    " | -i --in-interface | -o --out-interface | -f --fragment | -m --match | -j --jump | -g --goto"
    " | --sport --source-port --sports --source-ports | --ports --port"
    " | --dport --destination-port --dports --destination-ports | --ctstate --state"
    " | --ttl-eq --ttl | --hl-eq --hl | --match-set --set ";

/// Whether the next word is free text, which may look like an option.
inline bool takes_text(std::string_view name) {
  return is_among(name, " --comment --log-prefix --nflog-prefix --ulog-prefix --string ");
}

/// Each option with the words up to the next. It takes `--dport=22` and `-ptcp` too.
inline std::vector<Option> options_in(const Words& words) {
  std::vector<Option> options;
  bool is_negated = false;
  for (const std::string& word : words) {
    const bool is_text =
        !options.empty() && options.back().values.empty() && takes_text(options.back().name);
    if (is_text || (word != "!" && !word.starts_with('-'))) {
      if (is_negated) fail("put the ! before the option, not before ", quote(word));
      if (options.empty()) fail(quote(word), " is not an option");
      options.back().values.push_back(word);
    } else if (word == "!") {
      if (std::exchange(is_negated, true)) fail("there are two ! in a row");
    } else {
      const bool is_joined =
          word.size() > 2 && is_among(word.substr(0, 2), " -p -j -m -s -d -t -w ");
      const auto end = is_joined ? 2 : std::min(word.find('='), word.size());
      const auto name = std::string_view(word).substr(0, end);
      options.push_back({std::string(usual_spelling(name, option_spellings)), {}, is_negated});
      if (end < word.size()) options.back().values.push_back(word.substr(is_joined ? 2 : end + 1));
      is_negated = false;
    }
  }
  if (is_negated) fail("nothing follows the !");
  return options;
}

struct Command {
  Option verb;  ///< Such as -A, with its chain.
  std::string table;
  std::vector<Option> rule{};  ///< The matches and the target.
  std::size_t line = 0;
  unsigned version = 0;  ///< 4, 6, or 0 for both or for one not yet known.
  std::int32_t position = no_rule;

  bool is(std::string_view verbs) const { return is_among(verb.name, verbs); }
};

/// `table` holds unless the words name another.
inline Command command_in(const Words& words, std::string table) {
  Command command{{}, std::move(table)};
  for (Option& option : options_in(words)) {
    if (is_among(option.name, " -A -I -D -R -N -P -F -X -Z -L -S -C -E ")) {
      if (!command.verb.name.empty()) fail(option.name, " cannot go with ", command.verb.name);
      command.verb = std::move(option);
    } else if (option.name == "-t") {
      command.table = option.value();
    } else if (is_among(option.name, " -4 -6 ")) {
      command.version = option.name == "-4" ? 4 : 6;
    } else if (!is_among(option.name, " -w -v -c ")) {
      command.rule.push_back(std::move(option));
    }
  }
  if (command.verb.name.empty()) fail("there is no command, such as -A, -I or -P");
  return command;
}

}  // namespace innet::detail::firewall::netfilter
