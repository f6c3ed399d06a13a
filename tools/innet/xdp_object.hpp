#pragma once

#include <bpf/libbpf.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <string>
#include <system_error>
#include <vector>

#include <innet/driver/xdp_output.hpp>

#include "command.hpp"

namespace innet::cli {

inline std::string bpf_cause(int code) {
  return std::generic_category().message(code) +
         (code == EPERM ? "; run as root, or with CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN" : "");
}

/// Throws with errno's message, which libbpf sets, unless `done`.
inline void check_bpf(bool done, const std::string& what) {
  if (!done) throw Error(what + ": " + bpf_cause(errno));
}

inline std::size_t possible_processors() {
  const int processors = libbpf_num_possible_cpus();
  check_bpf(processors > 0, "the processors cannot be counted");
  return static_cast<std::size_t>(processors);
}

/// A per-CPU counter, over all processors.
inline std::uint64_t sum_of(const bpf_map* map, std::uint32_t key) {
  std::vector<std::uint64_t> each(possible_processors());
  check_bpf(bpf_map__lookup_elem(map, &key, sizeof key, each.data(), 8 * each.size(), 0) == 0,
            "a count cannot be read");
  return std::accumulate(each.begin(), each.end(), std::uint64_t{0});
}

/// Closes a file descriptor.
struct Descriptor {
  explicit Descriptor(int own) : number(own) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  int number;
};

/// What clang made of an XDP program of innet's, loaded into the kernel.
/// Its labels are those of the classes, and then one for packets that get none. A firewall's has no
/// class, and that one label is for the frames that it cannot read.
class XdpObject {
 public:
  /// It shares the flows and hosts of `earlier`, if that keeps them in the same way.
  XdpObject(const std::string& path, const XdpObject* earlier) {
    // libbpf does not say why a file cannot be read.
    if (!std::ifstream(path))
      throw Error("cannot be read: " + std::generic_category().message(errno));
    if (std::filesystem::is_directory(path)) throw Error("is a directory");
    object_.reset(bpf_object__open(path.c_str()));
    if (!object_) refuse();
    if (!is_firewall()) model_.classes = names_in(".rodata.classes");
    if (has_policy()) model_.features = names_in(".rodata.features");
    model_.has_confidence = find_map(".rodata.confidence") != nullptr;
    if (find_map(".rodata.state") != nullptr) state_layout_ = text_in(".rodata.state");
    counts_ = is_firewall() ? nullptr : map_by_label("innet_counts");
    drops_ = map_by_label("innet_drops");
    if (program() == nullptr || bpf_program__type(program()) != BPF_PROG_TYPE_XDP) refuse();
    if (earlier != nullptr && keeps_state() && state_layout_ == earlier->state_layout_)
      share_state(*earlier);
    const int result = bpf_object__load(object_.get());
    if (result == -EACCES || result == -E2BIG) {
      throw Error(
          "the kernel's verifier refused it; build it with clang -O2 -g -target bpf, and "
          "run with CAP_PERFMON");
    }
    check_bpf(result == 0, "the kernel did not load it");
  }

  [[noreturn]] static void refuse() {
    throw Error(
        "it is not what clang -O2 -g -target bpf -c makes of the main.c of innet compile --target "
        "xdp");
  }

  /// The last in the source.
  bpf_program* program() const { return bpf_object__prev_program(object_.get(), nullptr); }
  const XdpModel& model() const { return model_; }

  bool is_firewall() const { return find_map(".rodata.rules") != nullptr; }
  /// True if the program depends on something that a VLAN tag changes.
  bool needs_vlan_tags() const { return find_map(".rodata.tags") != nullptr; }
  bool has_policy() const { return find_map(".data.policy") != nullptr; }
  bool keeps_state() const { return !state_layout_.empty(); }
  bool shares_state() const { return shares_state_; }

  /// Null if there is none.
  bpf_map* find_map(const char* name) const {
    return bpf_object__find_map_by_name(object_.get(), name);
  }

  bpf_map* needed_map(const char* name) const {
    bpf_map* const map = find_map(name);
    if (map == nullptr) refuse();
    return map;
  }

  std::string_view text_in(const char* section) const {
    std::size_t size = 0;
    const void* const bytes = bpf_map__initial_value(needed_map(section), &size);
    if (bytes == nullptr || size == 0) refuse();
    return {static_cast<const char*>(bytes), size - 1};
  }

  /// Each name follows its length and a colon.
  std::vector<std::string> names_in(const char* section) const {
    std::vector<std::string> names;
    for (auto rest = text_in(section); !rest.empty();) {
      const auto colon = rest.find(':');
      const auto length = whole_number<std::size_t>(rest.substr(0, colon));
      if (colon == std::string_view::npos || !length || *length >= rest.size() - colon) refuse();
      names.emplace_back(rest.substr(colon + 1, *length));
      rest.remove_prefix(colon + 1 + *length);
    }
    return names;
  }

  void drop(std::uint32_t label) {
    const std::uint32_t yes = 1;
    check_bpf(bpf_map__update_elem(drops_, &label, sizeof label, &yes, sizeof yes, 0) == 0,
              "a verdict cannot be set");
  }

  std::uint64_t count(std::uint32_t label) const { return sum_of(counts_, label); }

  /// One of `xdp_totals`.
  std::uint64_t total(std::uint32_t index) const {
    const bpf_map* const map = find_map("innet_totals");
    return map == nullptr ? 0 : sum_of(map, index);
  }

 private:
  struct Close {
    void operator()(bpf_object* object) const { bpf_object__close(object); }
  };

  bpf_map* map_by_label(const char* name) const {
    bpf_map* const map = needed_map(name);
    if (bpf_map__max_entries(map) != model_.classes.size() + 1) refuse();
    return map;
  }

  void share_state(const XdpObject& earlier) {
    for (const char* name :
         {"innet_flow_tags", "innet_flows", "innet_host_tags", "innet_hosts", "innet_locks"}) {
      check_bpf(bpf_map__reuse_fd(needed_map(name), bpf_map__fd(earlier.needed_map(name))) == 0,
                "the flows cannot be kept");
    }
    shares_state_ = true;
  }

  std::unique_ptr<bpf_object, Close> object_;
  XdpModel model_;
  std::string state_layout_;  ///< Empty if it keeps no state.
  bool shares_state_ = false;
  bpf_map* counts_ = nullptr;
  bpf_map* drops_ = nullptr;
};

}  // namespace innet::cli
