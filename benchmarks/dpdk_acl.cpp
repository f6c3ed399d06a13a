#include "dpdk_acl.hpp"

#include <arpa/inet.h>
#include <rte_acl.h>
#include <rte_eal.h>
#include <rte_malloc.h>
#include <rte_version.h>
#include <sched.h>

#include <array>
#include <bit>
#include <optional>

#include "timing.hpp"

namespace benchmark {
namespace {

using innet::detail::concat;
using innet::detail::fail;

struct AclRule {
  rte_acl_rule_data data;
  std::array<rte_acl_field, 5> fields;
};

struct AclBuild {
  std::shared_ptr<rte_acl_ctx> context;
  std::size_t max_size;
  double seconds;
  std::size_t bytes;
};

bool start_dpdk() {
  std::vector<std::string> words{
      "classifier",     "--no-huge",     "--no-pci", "--no-shconf",
      "--no-telemetry", "--log-level=1", "-m8192",   "--force-max-simd-bitwidth=512"};
  std::vector<char*> arguments(words.size());
  std::transform(words.begin(), words.end(), arguments.begin(),
                 [](std::string& word) { return word.data(); });
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  if (rte_eal_init(static_cast<int>(arguments.size()), arguments.data()) < 0) {
    fail("DPDK did not start");
  }

  return sched_setaffinity(0, sizeof cores, &cores) == 0;  // DPDK keeps this thread to one.
}

std::size_t bytes_in_use() {
  rte_malloc_socket_stats stats{};
  rte_malloc_get_socket_stats(0, &stats);
  return stats.heap_allocsz_bytes;
}

AclRule acl_rule(const innet::RuleSet& rules, std::size_t r) {
  AclRule rule{{1, static_cast<std::int32_t>(rules.size() - r), static_cast<std::uint32_t>(r + 1)},
               {}};
  const auto low = [&](std::size_t f) { return static_cast<std::uint32_t>(rules[r][f].low); };
  const auto high = [&](std::size_t f) { return static_cast<std::uint32_t>(rules[r][f].high); };
  rule.fields[0].value.u8 = static_cast<std::uint8_t>(low(4));
  rule.fields[0].mask_range.u8 = static_cast<std::uint8_t>(~(low(4) ^ high(4)));
  for (std::size_t f = 0; f < 2; ++f) {
    rule.fields[1 + f].value.u32 = low(f);
    rule.fields[1 + f].mask_range.u32 =
        static_cast<std::uint32_t>(std::countl_zero(low(f) ^ high(f)));
    rule.fields[3 + f].value.u16 = static_cast<std::uint16_t>(low(2 + f));
    rule.fields[3 + f].mask_range.u16 = static_cast<std::uint16_t>(high(2 + f));
  }
  return rule;
}

std::optional<AclBuild> build_acl(const innet::RuleSet& rules, std::size_t max_size) {
  static int contexts = 0;
  const auto name = concat("acl", contexts++);
  const rte_acl_param parameters{name.c_str(), 0, sizeof(AclRule),
                                 static_cast<std::uint32_t>(rules.size())};
  const std::shared_ptr<rte_acl_ctx> context(rte_acl_create(&parameters), rte_acl_free);
  if (!context) fail("rte_acl_create failed");
  for (std::size_t r = 0; r < rules.size(); ++r) {
    const AclRule rule = acl_rule(rules, r);
    if (rte_acl_add_rules(context.get(), reinterpret_cast<const rte_acl_rule*>(&rule), 1) != 0) {
      fail("rte_acl refused rule ", r);
    }
  }
  const rte_acl_config config{1,
                              5,
                              {{RTE_ACL_FIELD_TYPE_BITMASK, 1, 0, 0, 0},
                               {RTE_ACL_FIELD_TYPE_MASK, 4, 1, 1, 4},
                               {RTE_ACL_FIELD_TYPE_MASK, 4, 2, 2, 8},
                               {RTE_ACL_FIELD_TYPE_RANGE, 2, 3, 3, 12},
                               {RTE_ACL_FIELD_TYPE_RANGE, 2, 4, 3, 14}},
                              max_size};
  const auto before = bytes_in_use();
  int status = 0;
  const double seconds = seconds_for([&] { status = rte_acl_build(context.get(), &config); });
  if (status != 0) return std::nullopt;
  return AclBuild{context, max_size, seconds, bytes_in_use() - before};
}

/// With a `max_size`, rte_acl starts with few large tries, and splits them until they fit. With
/// none, it takes the last of those steps. So each limit is a little below the size before.
std::vector<AclBuild> acl_builds(const innet::RuleSet& rules, bool every_build) {
  std::vector<AclBuild> builds;
  const auto plain = build_acl(rules, 0);
  if (plain) builds.push_back(*plain);
  if (plain && !every_build) return builds;
  const auto is_new = [&](const AclBuild& build) {
    return !plain || build.bytes > plain->bytes + plain->bytes / 100 ||
           build.bytes < plain->bytes - plain->bytes / 100;
  };
  for (auto build = build_acl(rules, std::size_t{2} << 30U); build && is_new(*build);
       build = build_acl(rules, build->bytes - build->bytes / 100)) {
    builds.push_back(*build);
  }
  if (builds.empty()) fail("rte_acl cannot build these rules");
  return builds;
}

}  // namespace

AclTrace::AclTrace(std::span<const std::uint32_t> headers) {
  for (; !headers.empty(); headers = headers.subspan(5)) {
    words_.insert(words_.end(), {htonl(headers[4] << 24U), htonl(headers[0]), htonl(headers[1]),
                                 htonl(headers[2] << 16U | headers[3])});
  }
  for (std::size_t i = 0; i < words_.size(); i += 4) {
    pointers_.push_back(reinterpret_cast<const std::uint8_t*>(&words_[i]));
  }
}

std::vector<AclSetting> acl_settings(const innet::RuleSet& rules, bool every_build) {
  [[maybe_unused]] static const bool started = start_dpdk();
  constexpr std::array names{"",     "scalar",  "SSE",        "AVX2",
                             "NEON", "AltiVec", "AVX-512x16", "AVX-512x32"};
  std::vector<AclSetting> settings;
  for (const AclBuild& build : acl_builds(rules, every_build)) {
    for (std::size_t k = 1; k < names.size(); ++k) {
      const auto kernel = static_cast<enum rte_acl_classify_alg>(k);
      if (rte_acl_set_ctx_classify(build.context.get(), kernel) != 0) continue;
      const auto classify = [context = build.context, kernel](AclTrace& trace,
                                                              std::uint32_t* answers) {
        for (std::size_t i = 0; i < trace.size(); i += batch) {
          rte_acl_classify_alg(context.get(), trace.at(i), answers + i, batch, 1, kernel);
        }
      };
      settings.push_back({concat(names[k], build.max_size == 0 ? "" : ", max_size"), build.seconds,
                          build.bytes, classify});
    }
  }
  return settings;
}

std::string dpdk_version() { return rte_version(); }

}  // namespace benchmark
