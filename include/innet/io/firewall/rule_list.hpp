#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include <innet/io/firewall/words.hpp>

/// What the syntaxes without chains share.
namespace innet::detail::firewall {

/// Nothing for a word that neither allows nor denies.
inline std::optional<Access> access_named(std::string_view word) {
  if (begins_with_digit(word)) return std::nullopt;
  const auto folded = fold_name(word);
  if (is_among(folded, " allow permit accept pass forward ")) return Access::allow;
  if (is_among(folded, " deny drop reject block discard ")) return Access::deny;
  return std::nullopt;
}

/// Makes a firewall of rules that come in the order in which they win.
class RuleList {
 public:
  void add(const Packets& packets, Access access, std::int32_t position, std::size_t line) {
    limits::firewall_entries.check(firewall_.entries.size() + packets.size());
    for (const PacketBox& box : packets) {
      firewall_.entries.push_back({box, access, position, line});
      (box.version() == 4 ? has_ipv4_ : has_ipv6_) = true;
    }
    allows_some_ = allows_some_ || access == Access::allow;
  }

  /// Ends the list with what holds for the other packets of each IP version.
  Firewall close(Access ipv4, Access ipv6) && {
    firewall_.entries.push_back({PacketBox(4), ipv4});
    firewall_.entries.push_back({PacketBox(6), ipv6});
    return std::move(firewall_);
  }

  /// The same for a syntax that has no policy.
  Firewall close(std::optional<Access> otherwise) && {
    if (otherwise || !allows_some_) {
      const Access rest = otherwise.value_or(Access::allow);
      return std::move(*this).close(rest, rest);
    }
    const auto spared = has_ipv4_ && has_ipv6_ ? "" : has_ipv4_ ? "IPv6" : "IPv4";
    firewall_.notes.push_back(
        concat("some rules allow, so packets that match no rule are denied",
               *spared == 0 ? "" : concat(", except ", spared, ", which no rule is for"),
               "; --otherwise changes that"));
    const auto rest = [](bool has_rules) { return has_rules ? Access::deny : Access::allow; };
    return std::move(*this).close(rest(has_ipv4_), rest(has_ipv6_));
  }

 private:
  Firewall firewall_;
  bool has_ipv4_ = false;
  bool has_ipv6_ = false;
  bool allows_some_ = false;
};

inline constexpr std::string_view stray_bits_note =
    "bits beyond a prefix or mask are set, and were taken as 0";

}  // namespace innet::detail::firewall
