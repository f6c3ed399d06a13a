#pragma once

#include <arpa/inet.h>

#include <array>

#include <innet/io/json/json.hpp>

namespace innet::detail {

inline std::string address_text(const std::array<std::uint8_t, 16>& address, unsigned version) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool is_ipv4 = version == 4;
  inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &address[is_ipv4 ? 12 : 0], text.data(), text.size());
  return text.data();
}

/// The members that the events of XDP and of P4 have in common.
void add_event(Json& json, const auto& event, const std::vector<std::string>& classes,
               bool is_labelled, bool has_confidence) {
  if (event.ip_version != 0) {
    json["src"] = address_text(event.source, event.ip_version);
    json["dst"] = address_text(event.destination, event.ip_version);
    json["proto"] = event.protocol;
    json["srcport"] = event.source_port;
    json["dstport"] = event.destination_port;
  }
  json["outcome"] = event.outcome < classes.size() ? "class"
                    : is_labelled                  ? "unsure"
                                                   : "unlabelled";
  json["class"] =
      is_labelled && event.label < classes.size() ? text_json(classes[event.label]) : Json();
  json["confidence"] = is_labelled && has_confidence ? Json(event.confidence / 100.0) : Json();
}

}  // namespace innet::detail
