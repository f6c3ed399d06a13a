#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <innet/classify/rules.hpp>

struct rte_acl_ctx;

/// DPDK's rte_acl, for IPv4 five-tuples. Only its own source gets DPDK's compiler flags.
namespace benchmark {

/// Headers a call, for both classifiers.
inline constexpr std::size_t batch = 256;

/// Headers as rte_acl takes them: 16 bytes each in network order, and a pointer to each.
class AclTrace {
 public:
  explicit AclTrace(std::span<const std::uint32_t> headers);

  std::size_t size() const { return pointers_.size(); }
  const std::uint8_t** at(std::size_t i) { return &pointers_[i]; }

 private:
  std::vector<std::uint32_t> words_;
  std::vector<const std::uint8_t*> pointers_;
};

/// One kernel on one build.
struct AclSetting {
  std::string name;
  double build_seconds;
  std::size_t bytes;
  /// An answer is the rule's position plus one.
  std::function<void(AclTrace&, std::uint32_t* answers)> classify;
};

/// Every kernel that runs here, on every different build that some `max_size` gives, or only on the
/// build with none.
std::vector<AclSetting> acl_settings(const innet::RuleSet& rules, bool every_build);

std::string dpdk_version();

}  // namespace benchmark
