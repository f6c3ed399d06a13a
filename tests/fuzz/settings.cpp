// Any text is refused with an Error, or gives a schema, a profile, groups or a policy that can be
// used.
#include <set>
#include <sstream>

#include <innet/codegen/xdp_maps.hpp>
#include <innet/io/groups.hpp>
#include <innet/io/json/schema.hpp>
#include <innet/io/policy.hpp>
#include <innet/io/profile.hpp>
#include <innet/io/schema.hpp>
#include <innet/schema/schema.hpp>

#include "readers.hpp"
#include "target.hpp"

namespace settings_fuzzer {

using namespace innet;
using fuzz::accepts;
using fuzz::require;

Schema schema_in(const std::string& text) {
  const auto document = detail::parse_json(text);
  return detail::read_schema(detail::JsonView(document));
}

void try_schema(const std::string& text) {
  Schema schema;
  if (!accepts([&] { schema = schema_in(text); })) return;
  for (const Feature& feature : schema.features) {
    const auto [first, last] = detail::key_range(feature);
    require(first <= last);
    if (feature.type.is_float() && !feature.range) continue;  // Its end keys are NaNs.
    require(detail::checked_key(feature, feature.type.value(first)) == first);
    require(detail::checked_key(feature, feature.type.value(last)) == last);
  }
  require(detail::same_features(schema, schema_in(detail::schema_json(schema).dump())));
}

void try_profile(const std::string& text) {
  accepts([&] {
    const Profile profile = detail::read_profile(text, "file");
    require(profile.stages > 0 && profile.tables > 0 && profile.range_bits <= 64);
    require(!profile.name.empty() && profile.name.find('\n') == std::string::npos);
  });
}

void try_groups(const std::string& text) {
  std::istringstream in(text);
  accepts([&] {
    std::set<std::string> seen;
    for (const auto& [group, classes] : read_groups(in)) {
      require(!group.empty() && !classes.empty());
      for (const auto& name : classes) require(seen.insert(name).second);
    }
    require(!seen.empty());
  });
}

void try_policy(const std::string& text) {
  Policy policy;
  if (!accepts([&] { policy = parse_policy(text); })) return;
  PolicyTable::Program program{{"unlisted"}, true, true};
  for (const auto& listed : policy.classes) program.classes.push_back(listed.first);
  const PolicyTable table(policy, program);
  accepts([&] {
    for (const XdpRule& rule : xdp_rules(table)) {
      require(rule.dscp < 64 && rule.sure_from <= 100 && rule.forward_name.text.back() == 0);
    }
  });
}

}  // namespace settings_fuzzer

const fuzz::Target settings_target("settings", [](const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  settings_fuzzer::try_schema(text);
  settings_fuzzer::try_profile(text);
  settings_fuzzer::try_groups(text);
  settings_fuzzer::try_policy(text);
});
