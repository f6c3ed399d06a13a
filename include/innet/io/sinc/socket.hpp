#pragma once

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <memory>
#include <system_error>

#include <innet/io/sinc/address.hpp>
#include <innet/io/sinc/detail/batches.hpp>
#include <innet/sinc/link.hpp>

namespace innet::sinc {

/// A UDP socket that receives and sends up to 64 datagrams in one call, with Linux's recvmmsg and
/// sendmmsg. It is for one thread.
class UdpSocket {
 public:
  /// One that was received. `bytes` points into the socket's own buffer.
  using Datagram = detail::Datagram;

  /// Port 0 asks for any free one. Throws Error if it cannot be bound.
  explicit UdpSocket(const Peer& local) {
    detail::SocketAddress address{};
    socklen_t size = address.set(local);
    file_ = ::socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (file_ < 0 || ::bind(file_, &address.any, size) != 0 ||
        ::getsockname(file_, &address.any, &size) != 0) {
      const int error = errno;
      if (file_ >= 0) ::close(file_);
      detail::fail(to_string(local), ": cannot be bound: ", std::generic_category().message(error));
    }
    local_ = address.peer();
    const int wanted = 4 << 20;  // For many sources' windows. The system may give less.
    ::setsockopt(file_, SOL_SOCKET, SO_RCVBUF, &wanted, sizeof wanted);
    // A kernel that is too old for this would send a run as one long datagram.
    const int on = 1;
    if (::setsockopt(file_, SOL_UDP, UDP_GRO, &on, sizeof on) == 0) out_->allow_runs();
  }
  UdpSocket(const UdpSocket&) = delete;
  UdpSocket& operator=(const UdpSocket&) = delete;
  ~UdpSocket() { ::close(file_); }

  const Peer& local() const { return local_; }

  /// The next datagram, which lasts until the next call. When its batch is used up, it sends what
  /// is queued and waits for at most `wait`, or until a signal.
  std::optional<Datagram> receive(Duration wait) {
    if (in_->empty()) {
      flush();
      if (!refill() && !await(wait)) return std::nullopt;
    }
    const Datagram next = in_->take();
    if (in_->is_within_run()) out_->note_run_from(next.from.address);
    return next;
  }

  /// Queues a datagram. `write(Bytes)` makes it, and returns its size, or 0 if it cannot.
  template <class Write>
  void send(const Peer& to, const Write& write) {
    if (out_->is_full()) flush();
    out_->add(to, write);
  }

  void flush() { out_->flush(file_); }

  /// The datagrams that could not be made, or that the system refused.
  std::uint64_t unsent() const { return out_->unsent(); }

 private:
  bool refill() {
    if (in_->refill(file_)) return true;
    if (errno != EAGAIN && errno != EINTR) {
      const std::string cause = std::generic_category().message(errno);
      detail::fail(to_string(local_), ": cannot be read: ", cause);
    }
    return false;
  }

  /// Waking a thread can take several times as long as an answer does, so it keeps looking for a
  /// moment before it sleeps. Each look that is in vain doubles the waits before the next one.
  bool await(Duration wait) {
    constexpr Duration moment = std::chrono::microseconds(50);
    if (wait >= moment && ++waits_ >= waits_for_a_look_) {
      waits_ = 0;
      const auto end = std::chrono::steady_clock::now() + moment;
      while (std::chrono::steady_clock::now() < end) {
        if (!refill()) continue;
        waits_for_a_look_ = 1;
        return true;
      }
      waits_for_a_look_ = std::min(2 * waits_for_a_look_, 256U);
      wait -= moment;
    }
    return ready(wait) && refill();
  }

  bool ready(Duration wait) const {
    const auto nanoseconds = std::max(wait, Duration()).count();
    const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    pollfd wanted{file_, POLLIN, 0};
    return ::ppoll(&wanted, 1, &timeout, nullptr) > 0;
  }

  std::unique_ptr<detail::Inbox> in_ = std::make_unique<detail::Inbox>();
  std::unique_ptr<detail::Outbox> out_ = std::make_unique<detail::Outbox>();
  int file_ = -1;
  Peer local_;
  unsigned waits_ = 0;  ///< Since the latest look.
  unsigned waits_for_a_look_ = 1;
};

}  // namespace innet::sinc
