#pragma once

#include <net/if.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include <innet/codegen/xdp_maps.hpp>

#include "xdp_object.hpp"

namespace innet::cli {

/// The map `.data.policy` of a loaded object.
class XdpPolicy {
 public:
  explicit XdpPolicy(const XdpObject& object)
      : object_(object), outcomes_(object.model().classes.size() + 2) {
    bytes_.resize(bpf_map__value_size(map_));
    if (bytes_.size() != offset_of(2)) XdpObject::refuse();
    check_bpf(bpf_map__lookup_elem(map_, &key, sizeof key, bytes_.data(), bytes_.size(), 0) == 0,
              "its policy cannot be read");
    std::memcpy(&head_, bytes_.data(), sizeof head_);
  }

  /// Those in force.
  std::vector<XdpRule> rules() const {
    std::vector<XdpRule> own(outcomes_);
    std::memcpy(own.data(), &bytes_[offset_of(head_.bank & 1U)], outcomes_ * sizeof(XdpRule));
    return own;
  }

  std::vector<XdpRule> rules_for(const Policy& policy) const {
    const XdpModel& model = object_.model();
    const PolicyTable table(policy, {model.classes, model.has_confidence, object_.keeps_state()});
    return about(policy.name, [&] { return xdp_rules(table); });
  }

  /// Whether an interface that goes by name has been made again since the rules went in.
  bool has_stale_index() const {
    const auto is_stale = [](std::uint32_t index, const XdpRule::Name& name) {
      const auto now = name.text[0] == 0 ? 0 : if_nametoindex(name.text.data());
      return now != 0 && now != index;
    };
    const auto own = rules();
    return std::any_of(own.begin(), own.end(), [&](const XdpRule& rule) {
      return is_stale(rule.forward, rule.forward_name) || is_stale(rule.mirror, rule.mirror_name);
    });
  }

  /// Every packet meets all of the old rules, or all of the new. If it throws, the old ones stay.
  void install(std::vector<XdpRule> rules, std::uint32_t generation) {
    for (XdpRule& rule : rules) {
      resolve(rule.forward, rule.forward_name);
      resolve(rule.mirror, rule.mirror_name);
    }
    head_ = {~head_.bank & 1U, generation};
    std::memcpy(&bytes_[offset_of(head_.bank)], rules.data(), outcomes_ * sizeof(XdpRule));
    store();
    std::memcpy(bytes_.data(), &head_, sizeof head_);
    store();
  }

 private:
  static constexpr std::uint32_t key = 0;

  std::size_t offset_of(std::size_t bank) const {
    return sizeof(XdpPolicyHead) + bank * outcomes_ * sizeof(XdpRule);
  }

  static void resolve(std::uint32_t& index, XdpRule::Name name) {
    if (index == 0) return;
    name.text.back() = 0;
    const std::string text = name.text[0] == 0 ? std::to_string(index) : name.text.data();
    if (name.text[0] != 0) index = if_nametoindex(name.text.data());
    if (if_indextoname(index, name.text.data()) != nullptr) return;
    throw Error("the policy names the interface " + printable_name(text) +
                ", which does not exist");
  }

  void store() {
    check_bpf(bpf_map__update_elem(map_, &key, sizeof key, bytes_.data(), bytes_.size(), 0) == 0,
              "the policy cannot be set");
  }

  const XdpObject& object_;
  bpf_map* map_ = object_.needed_map(".data.policy");
  std::size_t outcomes_;
  std::vector<std::uint8_t> bytes_;
  XdpPolicyHead head_{};
};

}  // namespace innet::cli
