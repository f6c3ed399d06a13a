#pragma once

#include <bpf/libbpf.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <string>
#include <system_error>
#include <vector>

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

/// What clang made of an XDP program of innet's, loaded into the kernel.
/// Its labels are those of the classes, and then one for packets that get none.
class XdpObject {
 public:
  explicit XdpObject(const std::string& path) {
    // libbpf does not say why a file cannot be read.
    if (!std::ifstream(path))
      throw Error("cannot be read: " + std::generic_category().message(errno));
    if (std::filesystem::is_directory(path)) throw Error("is a directory");
    object_.reset(bpf_object__open(path.c_str()));
    if (!object_) refuse();
    read_classes();
    counts_ = map_by_label("innet_counts");
    drops_ = map_by_label("innet_drops");
    if (program() == nullptr || bpf_program__type(program()) != BPF_PROG_TYPE_XDP) refuse();
    const int result = bpf_object__load(object_.get());
    if (result == -EACCES || result == -E2BIG) {
      throw Error(
          "the kernel's verifier refused it; build it with clang -O2 -g -target bpf, and "
          "run with CAP_PERFMON");
    }
    check_bpf(result == 0, "the kernel did not load it");
  }

  /// The last in the source.
  bpf_program* program() const { return bpf_object__prev_program(object_.get(), nullptr); }
  const std::vector<std::string>& classes() const { return classes_; }

  /// True if the model reads a field that a VLAN tag changes.
  bool needs_vlan_tags() const { return find_map(".rodata.tags") != nullptr; }

  void drop(std::uint32_t label) {
    const std::uint32_t yes = 1;
    check_bpf(bpf_map__update_elem(drops_, &label, sizeof label, &yes, sizeof yes, 0) == 0,
              "a verdict cannot be set");
  }

  /// The packets on all processors.
  std::uint64_t count(std::uint32_t label) const {
    const int processors = libbpf_num_possible_cpus();
    check_bpf(processors > 0, "the processors cannot be counted");
    std::vector<std::uint64_t> each(static_cast<std::size_t>(processors));
    check_bpf(
        bpf_map__lookup_elem(counts_, &label, sizeof label, each.data(), 8 * each.size(), 0) == 0,
        "a count cannot be read");
    return std::accumulate(each.begin(), each.end(), std::uint64_t{0});
  }

 private:
  struct Close {
    void operator()(bpf_object* object) const { bpf_object__close(object); }
  };

  [[noreturn]] static void refuse() {
    throw Error(
        "it is not what clang -O2 -g -target bpf -c makes of the main.c of innet compile --target "
        "xdp");
  }

  bpf_map* find_map(const char* name) const {
    return bpf_object__find_map_by_name(object_.get(), name);
  }

  bpf_map* map_by_label(const char* name) const {
    bpf_map* const map = find_map(name);
    if (map == nullptr || bpf_map__max_entries(map) != classes_.size() + 1) refuse();
    return map;
  }

  void read_classes() {
    bpf_map* const map = find_map(".rodata.classes");
    std::size_t size = 0;
    const void* const bytes = map == nullptr ? nullptr : bpf_map__initial_value(map, &size);
    if (bytes == nullptr || size == 0) refuse();
    for (std::string_view rest(static_cast<const char*>(bytes), size - 1); !rest.empty();) {
      const auto colon = rest.find(':');
      const auto length = whole_number<std::size_t>(rest.substr(0, colon));
      if (colon == std::string_view::npos || !length || *length >= rest.size() - colon) refuse();
      classes_.emplace_back(rest.substr(colon + 1, *length));
      rest.remove_prefix(colon + 1 + *length);
    }
  }

  std::unique_ptr<bpf_object, Close> object_;
  std::vector<std::string> classes_;
  bpf_map* counts_ = nullptr;
  bpf_map* drops_ = nullptr;
};

}  // namespace innet::cli
