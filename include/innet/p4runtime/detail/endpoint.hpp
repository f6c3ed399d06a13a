#pragma once

#include <algorithm>
#include <set>
#include <span>

#include <innet/core/limits.hpp>
#include <innet/p4runtime/channel.hpp>

namespace innet::detail::p4runtime {

inline constexpr Limit most_switches{4'096, "switches"};

/// Whether the text is of letters, digits and `others`, and not empty.
inline bool is_word(std::string_view text, std::string_view others) {
  return !text.empty() && text.size() < 256 && std::all_of(text.begin(), text.end(), [&](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           others.find(c) != std::string_view::npos;
  });
}

inline bool is_address(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return false;
  const auto host = text.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  return parse_number<std::uint16_t>(text.substr(colon + 1)).value_or(0) != 0 &&
         (is_bracketed ? is_word(host.substr(1, host.size() - 2), ":.") : is_word(host, ".-_"));
}

inline const std::string& name_of(const control::Endpoint& endpoint) {
  return endpoint.name.empty() ? endpoint.address : endpoint.name;
}

inline void validate(const control::Endpoint& endpoint) {
  if (!is_address(endpoint.address)) {
    fail("the address ", quote(endpoint.address),
         " is not like 192.0.2.1:9559, [2001:db8::1]:9559 or leaf1.example:9559");
  }
  if (!is_word(name_of(endpoint), ".-_:[]/"))
    fail("the name ", quote(endpoint.name), " is not of letters, digits and . - _ : [ ] /");
  if (!endpoint.device_id) fail("it needs a device id, since innet assumes none");
  if (endpoint.plaintext &&
      !(endpoint.ca + endpoint.certificate + endpoint.key + endpoint.server_name).empty())
    fail("plaintext takes no ca, certificate, key or server name");
  // A message about a file that cannot be read would show the key.
  if ((endpoint.ca + endpoint.certificate + endpoint.key).find("-----BEGIN") != std::string::npos)
    fail("the ca, the certificate and the key are paths of PEM files, and not their text");
  if (endpoint.certificate.empty() != endpoint.key.empty())
    fail("a certificate and its key go together");
  if (!(endpoint.timeout_seconds > 0 && endpoint.timeout_seconds <= 86'400))
    fail("the timeout must be above 0 seconds, and at most 86400");
  if (endpoint.election_id == 0) fail("the election id must be at least 1");
  if (endpoint.batch == 0 || endpoint.batch > 65'536) fail("a batch has from 1 to 65536 updates");
}

inline void validate(std::span<const control::Endpoint> switches) {
  if (switches.empty()) fail("there are no switches");
  most_switches.check(switches.size());
  std::set<std::string> names;
  std::set<std::pair<std::string, std::uint64_t>> devices;
  for (const auto& own : switches) {
    at_place(concat("switch ", quote(name_of(own))), [&] {
      validate(own);
      if (!devices.emplace(fold_name(own.address), own.device_id.value()).second)
        fail("an earlier switch has the same address and device id");
      if (!names.insert(name_of(own)).second) fail("an earlier switch has the same name");
    });
  }
}

}  // namespace innet::detail::p4runtime
