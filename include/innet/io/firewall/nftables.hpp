#pragma once

#include <string_view>
#include <vector>

#include <innet/io/firewall/netfilter/hooks.hpp>
#include <innet/io/firewall/netfilter/nft_objects.hpp>
#include <innet/io/firewall/netfilter/shell_words.hpp>
#include <innet/io/firewall/text_lines.hpp>

/// nftables' JSON, as `nft -j list ruleset` prints it and `nft -j -f` takes it.
namespace innet::detail::firewall {
namespace netfilter {

/// The text after any warnings of nft's, and after a command that was pasted with its output.
inline std::string_view without_preface(std::string_view text) {
  for (auto rest = text; !rest.empty(); text = rest) {
    const auto line = take_line(rest);
    const bool is_command = without_prompt(line) != line && line.find("nft ") != line.npos;
    if (line.starts_with('{') || !(line.empty() || line[0] == '#' || is_command)) break;
  }
  return text;
}

inline bool is_nft_json(std::string_view text) {
  text = trim(text.substr(0, 4'096));
  return text.starts_with('{') && trim(text.substr(1)).starts_with("\"nftables\"");
}

/// Whether a line is in nft's own syntax, or runs nft.
inline bool is_nft_text(std::string_view line) {
  auto words = words_of(without_prompt(line.substr(0, 256)), " \t");
  if (!words.empty() && words[0] == "sudo") words.erase(words.begin());
  if (words.size() < 2) return false;
  return words[0] == "nft" || words[0].ends_with("/nft") ||
         (words[0] == "flush" && words[1] == "ruleset") ||
         (words[0] == "table" && words.back().ends_with('{')) ||
         (words.size() > 3 && words[0] == "table" && is_among(words[1], " ip ip6 inet netdev ")) ||
         (words.size() > 2 && words[0] == "add" && is_among(words[1], " table chain rule "));
}

/// The line on which each object begins that is two levels within the JSON at `start`.
inline std::vector<std::size_t> lines_of_objects(std::string_view text, std::size_t start) {
  std::vector<std::size_t> lines;
  std::size_t line = 1;
  std::size_t depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n' || (c == '\r' && !text.substr(at).starts_with("\r\n"))) ++line;
    if (at < start) continue;
    if (c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (c == '{' && depth == 2) lines.push_back(line);
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
  }
  return lines;
}

}  // namespace netfilter

/// It is true of nft's own syntax too, for which `read_nftables` says what to do.
inline bool looks_like_nftables(std::string_view text) {
  text = netfilter::without_preface(text);
  if (trim(text).starts_with('{')) return netfilter::is_nft_json(text);
  for (std::size_t lines = 0; lines < 1'000 && !text.empty(); ++lines) {
    if (netfilter::is_nft_json(text) || netfilter::is_nft_text(take_line(text))) return true;
  }
  return false;
}

inline Firewall read_nftables(std::string_view text, const FirewallOptions& options) {
  using namespace netfilter;
  const auto json = without_preface(text);
  if (!is_nft_json(json)) {
    if (json.find("\"nftables\":") != std::string_view::npos)
      fail(quote(json.substr(0, json.find_first_of("\r\n"))), " comes before the JSON; remove it");
    fail("this is nft's own syntax, and innet reads its JSON; load the rules, and give what ",
         "`nft -j list ruleset` prints");
  }
  const JsonDocument document = parse_json(json);
  const JsonView root(document);
  root.allow_only({"nftables"});
  const JsonView items = root["nftables"];
  const auto lines = lines_of_objects(text, text.size() - json.size());
  NftObjects objects;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const JsonView item = items[i];
    if (!is_object(item)) item.refuse("must be an object");
    at_place(concat("line ", lines[i]), [&] { objects.read(item, lines[i]); });
  }
  return HookReader(std::move(objects).finish(), options).run();
}

}  // namespace innet::detail::firewall
