#pragma once

#include <string>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/xdp_maps.hpp>
#include <innet/schema/detail/domain.hpp>

/// The parts of targets/xdp/policy.h that depend on the policy and the schema.
namespace innet::detail::xdp {

/// The name is a user's text, so it goes as numbers.
inline std::string name_initialiser(const XdpRule::Name& name) {
  std::vector<int> bytes;
  for (const char c : name.text) {
    if (c != 0) bytes.push_back(static_cast<signed char>(c));
  }
  return concat("{", bytes.empty() ? "0" : join(bytes, ", "), "}");
}

inline void write_rules(Writer& out, const std::vector<XdpRule>& rules) {
  for (const XdpRule& rule : rules) {
    const std::vector<std::uint32_t> numbers{rule.limit,     rule.events,    rule.forward,
                                             rule.mirror,    rule.drop,      rule.stick,
                                             rule.sure_from, rule.sets_dscp, rule.dscp};
    out.line("{", join(numbers, ", "), ", {0}, ", name_initialiser(rule.forward_name), ", ",
             name_initialiser(rule.mirror_name), "},");
  }
}

/// Turns each key back into its value.
inline void write_event_features(Writer& out, const Schema& schema) {
  for (std::size_t f = 0; f < schema.features.size(); ++f) {
    const Feature& feature = schema.features[f];
    auto value = concat("slot[", f, "] - ", feature.type.key(0).value());
    if (const auto missing = missing_key(feature))
      value = concat("(", value, ") | equal(slot[", f, "], ", missing, ")");
    out.line("event->features[", f, "] = (", value, ") & is_labelled;");
  }
}

}  // namespace innet::detail::xdp
