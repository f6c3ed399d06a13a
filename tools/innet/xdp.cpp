// libbpf's headers clash with libpcap's, which no source of the command may therefore include.
#include "command.hpp"

#ifdef INNET_HAS_LIBBPF

#include <linux/membarrier.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <memory>

#include <innet/io/policy.hpp>

#include "console.hpp"
#include "xdp_interface.hpp"
#include "xdp_policy.hpp"
#include "xdp_rings.hpp"

namespace innet::cli {
namespace {

/// Waits for the packets that are still in a program. Where a kernel lacks this, the last counts
/// may miss one for each processor.
void wait_for_packets() { syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0); }

/// One object in the kernel, with the verdicts and the policy that the arguments ask for.
struct Served {
  Served(const XdpArguments& arguments, const Served* earlier)
      : object(about(arguments.object, [&] {
          return XdpObject(arguments.object, earlier == nullptr ? nullptr : &earlier->object);
        })) {
    about(arguments.object, [&] {
      set_drops(arguments);
      if (!object.has_policy() && (arguments.policy || (earlier != nullptr && earlier->rings)))
        throw Error("it has no policy; compile it with --policy");
      if (object.has_policy()) rings.emplace(object);
    });
    // A verdict that has stuck is a label, which means something else among other classes.
    if (earlier != nullptr)
      generation =
          earlier->generation + (earlier->object.model().classes == object.model().classes ? 0 : 1);
    if (rings) set_policy(arguments);
  }

  void set_drops(const XdpArguments& arguments) {
    const auto& classes = object.model().classes;
    for (const auto& name : arguments.drop) {
      if (std::count(classes.begin(), classes.end(), name) == 0) {
        throw Error("it has no class " + printable_name(name) + " to drop");
      }
      for (std::uint32_t label = 0; label < classes.size(); ++label) {
        if (classes[label] == name) object.drop(label);
      }
    }
    if (arguments.drop_unlabelled) object.drop(static_cast<std::uint32_t>(classes.size()));
  }

  void set_policy(const XdpArguments& arguments) {
    XdpPolicy policy(object);
    const auto rules =
        arguments.policy ? policy.rules_for(load_policy(*arguments.policy)) : policy.rules();
    for (const XdpRule& rule : rules) {
      if (rule.mirror != 0) rings.value().prepare_to_mirror();
    }
    about(arguments.policy.value_or(arguments.object), [&] { policy.install(rules, generation); });
  }

  void add_to(XdpCounts& counts) const {
    std::uint32_t label = 0;
    for (const auto& name : object.model().classes) counts.classes[name] += object.count(label++);
    counts.unlabelled += object.count(label);
    for (std::uint32_t t = 0; t < xdp_totals.size(); ++t) counts.totals.at(t) += object.total(t);
    static_assert(xdp_totals.back().name == "lost_copies");
    if (rings) counts.totals.back() += rings->unsent();
  }

  XdpObject object;
  std::optional<XdpRings> rings;  ///< If it has a policy.
  std::uint32_t generation = 0;
};

/// Holds a program on interfaces by links, which the kernel undoes however this process ends.
class Attachment {
 public:
  explicit Attachment(const XdpArguments& arguments)
      : arguments_(arguments), served_(std::make_unique<Served>(arguments, nullptr)) {
    if (arguments.metrics) write_metrics(*arguments.metrics, counts());
    links_.reserve(arguments.interfaces.size());
    for (const auto& name : arguments.interfaces) {
      about(name, [&] { links_.emplace_back(XdpInterface(name).attach(served_->object)); });
      interfaces_ += (interfaces_.empty() ? "" : " and ") + name;
    }
    say("attached model 1 to " + interfaces_);
  }

  /// Null if the program has no policy.
  XdpRings* rings() const { return served_->rings ? &served_->rings.value() : nullptr; }

  void show() const {
    std::string line = "model " + std::to_string(number_) + ':';
    std::uint32_t label = 0;
    for (const auto& name : served_->object.model().classes)
      line +=
          ' ' + printable_name(name) + ' ' + std::to_string(served_->object.count(label++)) + ',';
    line += " unlabelled " + std::to_string(served_->object.count(label));
    XdpCounts own;
    served_->add_to(own);
    for (std::size_t t = 0; t < xdp_totals.size(); ++t) {
      if (own.totals.at(t) == 0) continue;
      line += "; " + std::string(xdp_totals.at(t).name) + ' ' + std::to_string(own.totals.at(t));
    }
    say(line);
  }

  /// A full disk must not take the program off its interfaces.
  void save_metrics() const try {
    if (arguments_.metrics) write_metrics(*arguments_.metrics, counts());
  } catch (const Error& error) {
    print_message(error.what());
  }

  /// If it throws, the old model still serves.
  void swap() {
    auto next = std::make_unique<Served>(arguments_, served_.get());
    for (const auto& name : arguments_.interfaces)
      about(name, [&] { XdpInterface(name).check_takes(next->object); });
    for (const auto& link : links_) {
      if (bpf_link__update_program(link.get(), next->object.program()) == 0) continue;
      const auto cause = bpf_cause(errno);
      for (const auto& own : links_) bpf_link__update_program(own.get(), served_->object.program());
      throw Error("cannot be swapped in: " + cause);
    }
    retire();
    const bool had_flows = served_->object.keeps_state();
    served_->add_to(earlier_counts_);
    served_ = std::move(next);
    say("swapped in model " + std::to_string(++number_) +
        (!had_flows                       ? ""
         : served_->object.shares_state() ? ", with the flows kept"
                                          : ", whose state differs, so the flows are forgotten"));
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
  }

 private:
  struct Destroy {
    void operator()(bpf_link* link) const { bpf_link__destroy(link); }
  };

  /// With a policy, standard output is for events.
  void say(const std::string& line) const {
    (served_->rings ? std::cerr : std::cout) << line + '\n' << std::flush;
  }

  XdpCounts counts() const {
    XdpCounts all = earlier_counts_;
    served_->add_to(all);
    return all;
  }

  /// Prints the last events and counts of a program that no interface has any more.
  void retire() const {
    wait_for_packets();
    while (rings() != nullptr && rings()->read_some()) {
    }
    show();
  }

  const XdpArguments& arguments_;
  std::unique_ptr<Served> served_;
  std::vector<std::unique_ptr<bpf_link, Destroy>> links_;
  std::string interfaces_;
  XdpCounts earlier_counts_;  ///< Of the models that were swapped out.
  unsigned number_ = 1;
};

/// False for a signal that says to stop.
bool obey(Attachment& attachment, std::uint32_t signal) {
  try {
    if (signal == SIGHUP) attachment.swap();
    if (signal == SIGUSR1) attachment.change_policy();
  } catch (const Error& error) {
    const std::string old = signal == SIGHUP ? "model still serves: " : "policy still applies: ";
    print_message("the old " + old + error.what());
  }
  return signal == SIGHUP || signal == SIGUSR1;
}

}  // namespace

void serve_xdp(const XdpArguments& arguments) {
  libbpf_set_print(nullptr);  // A failure is one line.
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int signal : {SIGHUP, SIGUSR1, SIGINT, SIGTERM}) sigaddset(&wanted, signal);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  const Descriptor signals(signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK));
  const Descriptor timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  const timespec period{std::max(arguments.interval, 1U), 0};
  const itimerspec schedule{period, period};
  check_bpf(signals.number >= 0 && timerfd_settime(timer.number, 0, &schedule, nullptr) == 0,
            "signals cannot be waited for");

  Attachment attachment(arguments);
  while (true) {
    XdpRings* const rings = attachment.rings();
    std::array<pollfd, 4> waits{{{signals.number, POLLIN, 0},
                                 {timer.number, POLLIN, 0},
                                 {rings == nullptr ? -1 : rings->descriptor(0), POLLIN, 0},
                                 {rings == nullptr ? -1 : rings->descriptor(1), POLLIN, 0}}};
    const bool has_more = rings != nullptr && rings->read_some();
    poll(waits.data(), waits.size(), has_more ? 0 : -1);
    if (std::uint64_t periods = 0; read(timer.number, &periods, sizeof periods) > 0) {
      attachment.save_metrics();
      if (arguments.interval > 0) attachment.show();
    }
    signalfd_siginfo signal{};
    if (read(signals.number, &signal, sizeof signal) > 0 && !obey(attachment, signal.ssi_signo))
      break;
  }
  attachment.detach();
}

}  // namespace innet::cli

#else

void innet::cli::serve_xdp(const XdpArguments& /*arguments*/) {
  throw Error(
      "this innet was built without libbpf, which xdp needs; install pkg-config and libbpf-dev 1.0 "
      "or later, and configure and build again");
}

#endif
