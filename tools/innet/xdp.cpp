// libbpf's headers clash with libpcap's, which no source of the command may therefore include.
#include "command.hpp"

#ifdef INNET_HAS_LIBBPF

#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>

#include "xdp_attachment.hpp"

namespace innet::cli {
namespace {

/// False for a signal that says to stop.
bool obey(Attachment& attachment, std::uint32_t signal) {
  if (signal == SIGHUP)
    attachment.attempt("the old " + attachment.kind() + " still serves: ",
                       [&] { attachment.swap(); });
  if (signal == SIGUSR1)
    attachment.attempt("the old policy still applies: ", [&] { attachment.change_policy(); });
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
  const itimerspec schedule{{1, 0}, {1, 0}};
  check_bpf(signals.number >= 0 && timerfd_settime(timer.number, 0, &schedule, nullptr) == 0,
            "signals cannot be waited for");

  Attachment attachment(arguments);
  for (std::uint64_t seconds = 0;;) {
    attachment.wait(signals.number, timer.number);
    if (std::uint64_t passed = 0; read(timer.number, &passed, sizeof passed) > 0) {
      attachment.watch_interfaces();
      if ((seconds += passed) >= arguments.interval) {
        seconds = 0;
        attachment.save_metrics();
        if (arguments.interval > 0) attachment.show();
      }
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
