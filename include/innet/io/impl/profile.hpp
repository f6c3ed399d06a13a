#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/io/json/json.hpp>
#include <innet/io/profile.hpp>
#include <innet/io/text/file.hpp>

namespace innet {
namespace detail {

inline Profile base_profile(const JsonView& json) {
  const std::array bases{Profile::tofino1(), Profile::tofino2(), Profile::bmv2()};
  return bases.at(json.one_of(std::array{bases[0].name, bases[1].name, bases[2].name}));
}

/// A switch may lack any one kind of memory or container, but not stages or tables.
inline std::size_t read_amount(const JsonView& json, std::size_t Profile::*member) {
  const std::size_t least = member == &Profile::stages || member == &Profile::tables ? 1 : 0;
  const std::size_t most = member == &Profile::range_bits ? 64 : Profile::unlimited;
  const auto amount = json.as<double>();
  if (amount != std::floor(amount) || amount < static_cast<double>(least) ||
      amount > static_cast<double>(most)) {
    json.refuse("is ", amount, ", but must be a whole number from ", least, " to ", most);
  }
  return static_cast<std::size_t>(amount);
}

INNET_API Profile read_profile(std::string_view text, const std::string& default_name) {
  const auto document = parse_json(text);
  const JsonView json(document);
  std::vector<std::string_view> known{"name", "base", "description"};
  for (const auto& member : profile_members) known.push_back(member.name);
  json.allow_only(known);

  const auto base = json.find("base");
  Profile profile = base ? base_profile(*base) : Profile::tofino1();
  for (const auto& member : profile_members) {
    const std::string key(member.name);
    if (!json.has(key)) continue;
    const auto given = json.find(key);
    if (!given) fail(key, " is null; give a number, or leave it out");  // It may mean no limit.
    profile.*member.value = read_amount(*given, member.value);
  }
  const auto name = json.find("name");
  profile.name = name ? name->as<std::string>() : default_name;
  const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7f; };
  if (trim(profile.name).empty() ||
      std::any_of(profile.name.begin(), profile.name.end(), is_control)) {
    fail("name is ", quote(profile.name), ", but must be one line of text");  // Messages hold it.
  }
  return profile;
}

}  // namespace detail

INNET_API Profile load_profile(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    const auto text = detail::read_file(path, detail::limits::settings_bytes);
    return detail::read_profile(text, path.stem().string());
  });
}

}  // namespace innet
