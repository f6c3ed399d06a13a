#pragma once

#include <innet/io/json/json.hpp>
#include <innet/io/text/file.hpp>
#include <innet/p4runtime/detail/endpoint.hpp>
#include <innet/p4runtime/inventory.hpp>

namespace innet {
namespace detail::p4runtime {

/// A JSON number is read as a double, which would round a large id to another.
inline std::uint64_t read_id(const JsonView& json) {
  if (json.is_text()) {
    const auto id = parse_number<std::uint64_t>(json.as<std::string>());
    if (!id) json.refuse("is not a decimal number of up to 64 bits");
    return id.value();
  }
  const auto id = json.as<std::uint64_t>();
  if (id >> 53U != 0) json.refuse("is 2^53 or more; put it in quotation marks");
  return id;
}

/// Puts what `json` sets in place of what `endpoint` has.
inline void read_settings(const JsonView& json, const std::filesystem::path& folder,
                          control::Endpoint& endpoint) {
  if (const auto own = json.find("device_id")) endpoint.device_id = read_id(*own);
  if (const auto own = json.find("election_id")) endpoint.election_id = read_id(*own);
  if (const auto own = json.find("timeout_seconds")) endpoint.timeout_seconds = own->as<double>();
  if (const auto own = json.find("batch")) endpoint.batch = own->as<std::uint32_t>();
  if (const auto own = json.find("plaintext")) endpoint.plaintext = own->as<bool>();
  for (const auto& [name, member] : {std::pair{"ca", &endpoint.ca},
                                     {"certificate", &endpoint.certificate},
                                     {"key", &endpoint.key},
                                     {"server_name", &endpoint.server_name}}) {
    if (endpoint.plaintext) member->clear();  // The defaults' are for the other switches.
    const auto own = json.find(name);
    if (!own) continue;
    if (endpoint.plaintext) own->refuse("is for TLS, and \"plaintext\" is true");
    const auto text = own->as<std::string>();
    if (text.empty() || text.find('\0') != std::string::npos) own->refuse("is empty, or has a NUL");
    *member = member == &endpoint.server_name ? text : (folder / text).string();
  }
}

}  // namespace detail::p4runtime

INNET_API std::vector<control::Endpoint> parse_inventory(std::string_view text,
                                                         const std::filesystem::path& folder) {
  using namespace detail::p4runtime;
  const auto document = detail::parse_json(text);
  const detail::JsonView json(document);
  json.allow_only({"switches", "defaults", "description"});
  std::vector<std::string_view> members{
      "device_id",   "plaintext",       "ca",   "certificate", "key", "server_name",
      "election_id", "timeout_seconds", "batch"};
  control::Endpoint defaults;
  if (const auto own = json.find("defaults")) {
    own->allow_only(members);
    read_settings(*own, folder, defaults);
  }
  members.insert(members.begin(), {"name", "address", "description"});
  const auto list = json["switches"].within(most_switches);
  std::vector<control::Endpoint> switches(list.size(), defaults);
  for (std::size_t s = 0; s < switches.size(); ++s) {
    const auto own = list[s];
    own.allow_only(members);
    switches[s].address = own["address"].as<std::string>();
    if (const auto name = own.find("name")) switches[s].name = name->as<std::string>();
    read_settings(own, folder, switches[s]);
  }
  validate(switches);
  return switches;
}

INNET_API std::vector<control::Endpoint> load_inventory(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    return parse_inventory(detail::read_file(path, detail::limits::settings_bytes),
                           path.parent_path());
  });
}

}  // namespace innet
