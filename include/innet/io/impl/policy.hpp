#pragma once

#include <array>

#include <innet/io/json/json.hpp>
#include <innet/io/policy.hpp>
#include <innet/io/text/file.hpp>

namespace innet {
namespace detail {

inline Port read_port(const JsonView& json) {
  if (!json.is_text()) return json.as<std::uint32_t>();
  const auto name = json.as<std::string>();
  if (name.empty()) json.refuse("is empty");
  const auto number = parse_number<std::uint32_t>(name);
  return number ? Port(*number) : Port(name);
}

inline Action read_action(const JsonView& json) {
  Action action;
  if (json.is_text()) {
    const auto word = json.one_of(std::array{"pass", "drop", "controller"});
    return {.drop = word == 1, .controller = word == 2};
  }
  json.allow_only(
      {"drop", "forward", "dscp", "limit", "mirror", "controller", "stick", "unsure_below"});
  if (const auto own = json.find("drop")) action.drop = own->as<bool>();
  if (const auto own = json.find("forward")) action.forward = read_port(*own);
  if (const auto own = json.find("dscp")) action.dscp = own->as<std::uint32_t>();
  if (const auto own = json.find("limit")) action.limit = own->as<std::uint32_t>();
  if (const auto own = json.find("mirror")) action.mirror = read_port(*own);
  if (const auto own = json.find("controller")) action.controller = own->as<bool>();
  if (const auto own = json.find("stick")) action.stick = own->as<bool>();
  if (const auto own = json.find("unsure_below")) action.unsure_below = own->as<double>();
  return action;
}

INNET_API Policy read_policy(const JsonView& json) {
  json.allow_only({"classes", "other", "unsure", "unlabelled", "unsure_below", "events_per_second",
                   "description"});
  Policy policy;
  if (const auto classes = json.find("classes")) {
    for (const auto name : classes->names()) {
      if (!classes->find(name)) fail("class ", quote(name), " is null; give it an action");
      policy.classes.emplace(name, read_action((*classes)[name]));
    }
  }
  if (const auto own = json.find("other")) policy.other = read_action(*own);
  if (const auto own = json.find("unsure")) policy.unsure = read_action(*own);
  if (const auto own = json.find("unlabelled")) policy.unlabelled = read_action(*own);
  if (const auto own = json.find("unsure_below")) policy.unsure_below = own->as<double>();
  if (const auto own = json.find("events_per_second"))
    policy.events_per_second = own->as<std::uint32_t>();
  validate(policy);
  return policy;
}

}  // namespace detail

INNET_API Policy parse_policy(std::string_view text) {
  const auto document = detail::parse_json(text);
  return detail::read_policy(detail::JsonView(document));
}

INNET_API Policy load_policy(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    Policy policy = parse_policy(detail::read_file(path, detail::limits::settings_bytes));
    policy.name = path.string();
    return policy;
  });
}

}  // namespace innet
