#pragma once

#include <string>

#include <innet/io/firewall/netfilter/nft_keys.hpp>

/// The right side of one of nftables' matches.
namespace innet::detail::firewall::netfilter {

inline constexpr Limit mask_steps{std::size_t{1} << 22U, "steps to apply one of nftables' masks"};

inline bool is_object(const JsonView& json) {
  return !json.is_list() && !json.is_text() && json.spelling() == "...";
}

/// The value of an object's member, if it is an object and has that.
inline std::optional<JsonView> member_of(const JsonView& json, std::string_view name) {
  return is_object(json) ? json.find(name) : std::nullopt;
}

/// A number, a name or an address. Flags may be joined by `|`, or be a list.
inline Uint128 value_of(const JsonView& json, const Key& key) {
  const auto parts = json.is_list() && key.type == Key::Type::flags ? json : member_of(json, "|");
  if (parts) {
    Uint128 all = 0;
    for (std::size_t p = 0; p < parts->size(); ++p) all |= value_of((*parts)[p], key);
    return all;
  }
  if (json.is_list() || is_object(json)) fail("innet cannot reproduce this value of ", key.name);
  const auto text = json.spelling();
  if (key.type >= Key::Type::name) fail("innet can only test whether ", key.name, " has a name");
  if (key.type == Key::Type::address) {
    const Address address = ip_address(text);
    if (address_width(address.ip_version) != key.width) fail(quote(text), " is no ", key.name);
    return address.value;
  }
  if (key.names == protocol_names && text == "ip") return 0;
  return number_or_name(text, key.names, key.name,
                        static_cast<std::uint32_t>(wide_low_bits(key.width)));
}

/// A `*` at the end stands for anything, unless a backslash is before it.
inline ValueRange interfaces_of(const JsonView& json, const Key& key) {
  auto name = json.spelling();
  if (!json.is_text() || (key.type == Key::Type::index && parse_number<unsigned>(name)))
    fail("innet knows an interface only by its name, not by ", quote(name));
  if (key.type == Key::Type::index || !name.ends_with('*')) return interface_range(name);
  const bool is_escaped = name.ends_with("\\*");
  name.erase(name.size() - (is_escaped ? 2 : 1), 1);
  return interface_range(name, !is_escaped);
}

/// A value, a range or a prefix.
inline ValueRange range_of(const JsonView& json, const Key& key) {
  if (key.type >= Key::Type::name) return interfaces_of(json, key);
  if (const auto ends = member_of(json, "range")) {
    ends->check_size(2);
    const ValueRange range{value_of((*ends)[0], key), value_of((*ends)[1], key)};
    if (range.low > range.high) fail("a range of ", key.name, " is inverted");
    return range;
  }
  if (const auto prefix = member_of(json, "prefix")) {
    const auto length = number((*prefix)["len"].spelling(), "prefix length", key.width);
    return masked(value_of((*prefix)["addr"], key), ~wide_low_bits(key.width - length),
                  key.width)[0];
  }
  return just(value_of(json, key));
}

/// The values that `op` accepts, where `right` is no set.
inline Ranges values_of(const std::string& op, const JsonView& right, const Key& key) {
  if (key.type == Key::Type::flags && (op == "in" || op == "!") && !member_of(right, "range")) {
    const auto with_none = masked(0, value_of(right, key), key.width);
    return op == "!" ? with_none : complement(with_none, key.width);
  }
  if (op == "==" || op == "in") return {range_of(right, key)};
  if (op == "!=") return complement({range_of(right, key)}, key.width);
  if (!is_among(op, " < <= > >= ")) fail("innet cannot reproduce the operator ", quote(op));
  const Uint128 value = value_of(right, key);
  const Ranges others{op == "<" || op == ">=" ? ValueRange{value, wide_low_bits(key.width)}
                                              : ValueRange{0, value}};
  return op.size() == 1 ? complement(others, key.width) : others;
}

/// The values of `width` bits that are among `values` once they are ANDed with `mask`.
inline Ranges before_mask(Ranges values, Uint128 mask, unsigned width) {
  values = merged(std::move(values));
  Ranges found;
  Tally steps(mask_steps);
  std::vector<std::pair<Uint128, unsigned>> blocks{{0, width}};  // A start, and its free bits.
  while (!blocks.empty()) {
    steps.add(1);
    const auto [start, bits] = blocks.back();
    blocks.pop_back();
    const ValueRange block{start, start | wide_low_bits(bits)};
    const ValueRange image{block.low & mask, block.high & mask};
    const auto next = std::partition_point(
        values.begin(), values.end(), [&](ValueRange range) { return range.high < image.low; });
    if (next == values.end() || next->low > image.high) continue;
    if (next->low <= image.low && image.high <= next->high) {
      found.push_back(block);
    } else {
      blocks.emplace_back(start | Uint128{1} << (bits - 1), bits - 1);
      blocks.emplace_back(start, bits - 1);
    }
  }
  return merged(std::move(found));
}

/// A key, perhaps ANDed with a mask.
inline Key masked_key_of(const JsonView& json, const Packets& so_far) {
  const auto parts = member_of(json, "&");
  if (!parts) return key_of(json, so_far);
  parts->check_size(2);
  Key key = masked_key_of((*parts)[0], so_far);
  key.keep = [keep = key.keep, mask = value_of((*parts)[1], key), width = key.width](
                 const Packets& packets, const Ranges& values) {
    return keep(packets, before_mask(values, mask, width));
  };
  return key;
}

}  // namespace innet::detail::firewall::netfilter
