#pragma once

#include <array>
#include <optional>

#include <innet/io/json/json.hpp>
#include <innet/io/sinc/groups.hpp>
#include <innet/io/text/file.hpp>
#include <innet/sinc/detail/state.hpp>

namespace innet::sinc {
namespace detail {

using innet::detail::JsonView;

/// Leaves `out` as it is if the member is absent.
template <class Number, class Out>
void read_number(const JsonView& json, const std::string& name, Out& out) {
  if (const auto member = json.find(name)) out = member->as<Number>();
}

inline Flow read_flow(const JsonView& json) {
  json.allow_only(
      {"transport", "source", "destination", "source_port", "destination_port", "queue_pair"});
  const auto address = [&](const std::string& name) -> std::optional<Address> {
    const auto member = json.find(name);
    if (!member) return std::nullopt;
    const auto text = member->as<std::string>();
    try {
      return parse_address(text);
    } catch (const Error& error) {
      member->refuse("is wrong: ", error.what());
    }
  };
  Flow flow{.source = address("source"), .destination = address("destination")};
  if (const auto transport = json.find("transport")) {
    constexpr std::array<std::string_view, 3> names{"udp", "tcp", "roce"};
    flow.transport = static_cast<Transport>(transport->one_of(names));
  }
  read_number<std::uint16_t>(json, "source_port", flow.source_port);
  read_number<std::uint16_t>(json, "destination_port", flow.destination_port);
  read_number<std::uint32_t>(json, "queue_pair", flow.queue_pair);
  return flow;
}

inline Group read_group(const JsonView& json) {
  json.allow_only(
      {"id", "sources", "keys", "window", "bytes", "path", "flows", "lease_ms", "description"});
  Group group{json["id"].as<std::uint32_t>(), json["sources"].as<std::uint16_t>()};
  read_number<std::uint32_t>(json, "keys", group.keys);
  read_number<std::uint16_t>(json, "window", group.window);
  read_number<std::uint16_t>(json, "bytes", group.bytes);
  read_number<std::uint32_t>(json, "path", group.path);
  read_number<std::uint32_t>(json, "lease_ms", group.lease_ms);
  if (const auto flows = json.find("flows")) {
    group.flows.clear();
    for (std::size_t f = 0; f < flows->size(); ++f) group.flows.push_back(read_flow((*flows)[f]));
  }
  return group;
}

INNET_API std::vector<Group> read_groups(const std::string& text) {
  const auto document = innet::detail::parse_json(text);
  const JsonView json(document);
  std::uint32_t version = 1;
  read_number<std::uint32_t>(json, "version", version);
  if (version != 1) fail("the groups file has version ", version, ", and this innet reads up to 1");
  json.allow_only({"version", "groups", "description"});
  const auto list = json["groups"];
  if (list.size() == 0) list.refuse("is empty");
  if (list.size() > max_groups) fail("past the limit of ", max_groups, " groups");
  std::vector<Group> groups;
  groups.reserve(list.size());
  for (std::size_t g = 0; g < list.size(); ++g) groups.push_back(read_group(list[g]));
  check_state_size(checked(groups));
  return groups;
}

}  // namespace detail

INNET_API std::vector<Group> load_groups(const std::filesystem::path& path) {
  return detail::at_place(path.string(),
                          [&] { return detail::read_groups(innet::detail::read_file(path)); });
}

}  // namespace innet::sinc
