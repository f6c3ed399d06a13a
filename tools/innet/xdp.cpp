// libbpf's headers clash with libpcap's, which no source of the command may therefore include.
#include "command.hpp"

#ifdef INNET_HAS_LIBBPF

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <memory>

#include "console.hpp"
#include "xdp_interface.hpp"
#include "xdp_object.hpp"

namespace innet::cli {
namespace {

/// Holds a program on an interface by a link, which the kernel undoes however this process ends.
class Attachment {
 public:
  explicit Attachment(const XdpArguments& arguments) : arguments_(arguments), object_(load()) {
    about(arguments.interface,
          [&] { link_.reset(XdpInterface(arguments.interface).attach(object_)); });
    std::cout << "attached model 1 to " << arguments.interface << std::endl;
  }

  void show() const {
    std::cout << "model " << number_ << ':';
    std::uint32_t label = 0;
    for (const auto& name : object_.classes()) {
      std::cout << ' ' << printable_name(name) << ' ' << object_.count(label++) << ',';
    }
    std::cout << " unlabelled " << object_.count(label) << std::endl;
  }

  /// If it throws, the old model still serves.
  void swap() {
    XdpObject next = load();
    about(arguments_.interface, [&] { XdpInterface(arguments_.interface).check_takes(next); });
    check_bpf(bpf_link__update_program(link_.get(), next.program()) == 0, "cannot be swapped in");
    show_last();
    object_ = std::move(next);
    std::cout << "swapped in model " << ++number_ << std::endl;
  }

  void detach() {
    link_.reset();
    show_last();
    std::cout << "detached from " << arguments_.interface << std::endl;
  }

 private:
  struct Destroy {
    void operator()(bpf_link* link) const { bpf_link__destroy(link); }
  };

  XdpObject load() const {
    return about(arguments_.object, [&] {
      XdpObject object(arguments_.object);
      const auto& classes = object.classes();
      for (const auto& name : arguments_.drop) {
        if (std::count(classes.begin(), classes.end(), name) == 0) {
          throw Error("it has no class " + printable_name(name) + " to drop");
        }
        for (std::uint32_t label = 0; label < classes.size(); ++label) {
          if (classes[label] == name) object.drop(label);
        }
      }
      if (arguments_.drop_unlabelled) object.drop(static_cast<std::uint32_t>(classes.size()));
      return object;
    });
  }

  /// The barrier waits for packets that are still in the program. Where a kernel lacks it, the
  /// counts may miss one for each processor.
  void show_last() const {
    syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
    show();
  }

  const XdpArguments& arguments_;
  XdpObject object_;
  std::unique_ptr<bpf_link, Destroy> link_;
  unsigned number_ = 1;
};

}  // namespace

void serve_xdp(const XdpArguments& arguments) {
  libbpf_set_print(nullptr);  // A failure is one line.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);

  Attachment attachment(arguments);
  const timespec interval{static_cast<std::time_t>(arguments.interval), 0};
  while (true) {
    const int signal =
        sigtimedwait(&signals, nullptr, arguments.interval > 0 ? &interval : nullptr);
    if (signal == SIGINT || signal == SIGTERM) break;
    if (signal != SIGHUP) {
      attachment.show();
      continue;
    }
    try {
      attachment.swap();
    } catch (const Error& error) {
      print_message(std::string("the old model still serves: ") + error.what());
    }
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
