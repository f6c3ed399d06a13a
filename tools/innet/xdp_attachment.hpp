#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "console.hpp"
#include "xdp_interface.hpp"
#include "xdp_served.hpp"

namespace innet::cli {

/// Waits for the packets that are still in a program. Where a kernel lacks this, the last counts
/// may miss one for each processor.
inline void wait_for_packets() { syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0); }

/// Holds a program on interfaces by links, which the kernel undoes however this process ends.
/// With a policy, nothing that happens to its output takes the program off them.
class Attachment {
 public:
  explicit Attachment(const XdpArguments& arguments)
      : arguments_(arguments), served_(std::make_unique<Served>(arguments, nullptr, events_)) {
    if (arguments.metrics) write_metrics(*arguments.metrics, counts());
    links_.reserve(arguments.interfaces.size());
    for (const auto& name : arguments.interfaces) {
      attach(links_.emplace_back(Link{name}));
      interfaces_ += (interfaces_.empty() ? "" : " and ") + name;
    }
    say("attached " + served_name() + " to " + interfaces_);
    for (const auto& caveat : served_->caveats) say(caveat);
  }

  /// Moves events and copies on, and returns once there are more, or either descriptor is ready.
  void wait(int first, int second) {
    XdpRings* const rings = served_->rings ? &served_->rings.value() : nullptr;
    const bool has_more = rings != nullptr && rings->read_some();
    events_.write_some();
    messages_.write_some();
    std::array<pollfd, 6> waits{{{first, POLLIN, 0},
                                 {second, POLLIN, 0},
                                 {rings == nullptr ? -1 : rings->descriptor(0), POLLIN, 0},
                                 {rings == nullptr ? -1 : rings->descriptor(1), POLLIN, 0},
                                 events_.wait(),
                                 messages_.wait()}};
    poll(waits.data(), waits.size(), has_more ? 0 : -1);
  }

  void show() {
    XdpCounts own;
    served_->add_to(own);
    if (own.firewall) return say(served_name() + ": " + describe(*own.firewall));
    std::string line = served_name() + ':';
    std::uint32_t label = 0;
    for (const auto& name : served_->object.model().classes)
      line +=
          ' ' + printable_name(name) + ' ' + std::to_string(served_->object.count(label++)) + ',';
    line += " unlabelled " + std::to_string(served_->object.count(label));
    own.totals.at(lost_events) += events_.lost(links_.empty()) - lost_earlier_;
    for (std::size_t t = 0; t < xdp_totals.size(); ++t) {
      if (own.totals.at(t) == 0) continue;
      line += "; " + std::string(xdp_totals.at(t).name) + ' ' + std::to_string(own.totals.at(t));
    }
    say(line);
  }

  /// Runs `work`, and prints any Error from it after `before`.
  void attempt(const std::string& before, const std::function<void()>& work) try {
    work();
  } catch (const Error& error) {
    messages_.push([&] { return message_line(before + error.what()); });
  }

  void save_metrics() {
    if (arguments_.metrics) attempt("", [&] { write_metrics(*arguments_.metrics, counts()); });
  }

  /// Says which interfaces have gone, and attaches to those that have been made again.
  void watch_interfaces() {
    for (Link& link : links_) {
      const auto index = if_nametoindex(link.name.c_str());
      std::array<char, IF_NAMESIZE> other_name{};
      const bool is_renamed = link.link && if_indextoname(link.index, other_name.data()) != nullptr;
      if (index == link.index || is_renamed) continue;
      link.link.reset();
      link.index = index;
      attempt("", [&] {
        attach(link);
        say("attached " + served_name() + " to " + link.name + " again");
      });
    }
    if (!served_->rings) return;
    attempt("", [&] {
      XdpPolicy policy(served_->object);
      if (policy.has_stale_index()) policy.install(policy.rules(), served_->generation);
    });
  }

  /// "model" or "rule set".
  std::string kind() const { return served_->kind(); }

  /// If it throws, the old program still serves.
  void swap() {
    watch_interfaces();
    auto next = std::make_unique<Served>(arguments_, served_.get(), events_);
    for (const Link& link : links_) {
      with_name(link, [&](const char* name) {
        XdpInterface(name).check_takes(next->object, arguments_.every_packet);
      });
    }
    try {
      for (const Link& link : links_) update(link, next->object);
    } catch (const Error&) {
      for (const Link& link : links_) attempt("", [&] { update(link, served_->object); });
      throw;
    }
    retire();
    const bool had_flows = served_->object.keeps_state();
    served_->add_to(earlier_counts_);
    lost_earlier_ = events_.lost();
    served_ = std::move(next);
    ++number_;
    say("swapped in " + served_name() +
        (!had_flows                       ? ""
         : served_->object.shares_state() ? ", with the flows kept"
                                          : ", whose state differs, so the flows are forgotten"));
    for (const auto& caveat : served_->caveats) say(caveat);
  }

  /// If it throws, the old policy still applies.
  void change_policy() {
    if (!arguments_.policy) throw Error("there is no --policy to read again");
    served_->set_policy(arguments_);
    wait_for_packets();  // The next change overwrites the rules that they follow.
    say("changed the policy");
  }

  void detach() {
    links_.clear();
    retire();
    save_metrics();
    say("detached from " + interfaces_);
    messages_.write_some(last_patience);
  }

 private:
  static constexpr int last_patience = 2'000;  // Milliseconds.
  static constexpr std::size_t lost_events = xdp_totals.size() - 2;
  static_assert(xdp_totals[lost_events].name == "lost_events");

  struct Destroy {
    void operator()(bpf_link* link) const { bpf_link__destroy(link); }
  };

  struct Link {
    std::string name;
    unsigned index = 0;
    std::unique_ptr<bpf_link, Destroy> link{};  ///< Null while the interface is gone.
  };

  std::string served_name() const { return kind() + ' ' + std::to_string(number_); }

  void attach(Link& link) const {
    link.index = if_nametoindex(link.name.c_str());
    about(link.name, [&] {
      link.link.reset(XdpInterface(link.name).attach(served_->object, arguments_.every_packet));
    });
  }

  /// Calls `work` with the name that the interface has now, unless it has gone.
  static void with_name(const Link& link, const std::function<void(const char*)>& work) {
    std::array<char, IF_NAMESIZE> name{};
    if (!link.link || if_indextoname(link.index, name.data()) == nullptr) return;
    about(name.data(), [&] { work(name.data()); });
  }

  static void update(const Link& link, const XdpObject& object) {
    with_name(link, [&](const char* /*name*/) {
      check_bpf(bpf_link__update_program(link.link.get(), object.program()) == 0,
                "cannot be swapped in");
    });
  }

  /// With a policy, standard output is for events.
  void say(const std::string& line) {
    if (served_->rings) {
      messages_.push([&] { return line + '\n'; });
    } else {
      messages_.write_some();
      std::cout << line << std::endl;
    }
  }

  XdpCounts counts() const {
    XdpCounts all = earlier_counts_;
    served_->add_to(all);
    all.totals.at(lost_events) += events_.lost(links_.empty());
    return all;
  }

  /// Prints the last events and counts of a program that no interface has any more.
  void retire() {
    wait_for_packets();
    while (served_->rings && served_->rings->read_some()) events_.write_some();
    events_.write_some(links_.empty() ? last_patience : 0);
    show();
  }

  const XdpArguments& arguments_;
  LineQueue events_{STDOUT_FILENO};
  LineQueue messages_{STDERR_FILENO};
  std::unique_ptr<Served> served_;
  std::vector<Link> links_;
  std::string interfaces_;
  XdpCounts earlier_counts_;        ///< Of the models that were swapped out.
  std::uint64_t lost_earlier_ = 0;  ///< The lines that `events_` lost in their time.
  unsigned number_ = 1;
};

}  // namespace innet::cli
