#pragma once

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include <innet/io/sinc/address.hpp>
#include <innet/sinc/link.hpp>

namespace innet::sinc {
namespace detail {

/// Room for the two largest vectors under any headers.
inline constexpr std::size_t max_datagram = 2 * max_vector_bytes + 256;

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  socklen_t set(const Peer& peer) {
    if (!is_ipv4(peer.address)) {
      v6 = {};
      v6.sin6_family = AF_INET6;
      v6.sin6_port = network_order(peer.port);
      std::memcpy(&v6.sin6_addr, peer.address.data(), 16);
      return sizeof v6;
    }
    v4 = {};
    v4.sin_family = AF_INET;
    v4.sin_port = network_order(peer.port);
    std::memcpy(&v4.sin_addr, &peer.address[12], 4);
    return sizeof v4;
  }

  Peer peer() const {
    if (any.sa_family == AF_INET6) {
      return {to_address(v6.sin6_addr.s6_addr), network_order(v6.sin6_port)};
    }
    return {to_address({reinterpret_cast<const std::uint8_t*>(&v4.sin_addr), 4}),
            network_order(v4.sin_port)};
  }
};

/// The datagrams of one system call.
struct Batch {
  static constexpr unsigned most = 64;

  Batch() {
    for (std::size_t i = 0; i < most; ++i) {
      parts[i] = {buffers[i].data(), max_datagram};
      headers[i].msg_hdr.msg_name = &addresses[i];
      headers[i].msg_hdr.msg_namelen = sizeof(SocketAddress);
      headers[i].msg_hdr.msg_iov = &parts[i];
      headers[i].msg_hdr.msg_iovlen = 1;
    }
  }

  unsigned size = 0;
  std::array<mmsghdr, most> headers{};
  std::array<iovec, most> parts{};
  std::array<SocketAddress, most> addresses{};
  std::array<std::array<std::uint8_t, max_datagram>, most> buffers;
};

}  // namespace detail

/// A UDP socket that receives and sends up to 64 datagrams in one call, with Linux's recvmmsg and
/// sendmmsg. It is for one thread.
class UdpSocket {
 public:
  /// One that was received. `bytes` points into the socket's own buffer.
  struct Datagram {
    Bytes bytes;
    Peer from;
    bool cut = false;  ///< It was too long for the buffer.
  };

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
  }
  UdpSocket(const UdpSocket&) = delete;
  UdpSocket& operator=(const UdpSocket&) = delete;
  ~UdpSocket() { ::close(file_); }

  const Peer& local() const { return local_; }

  /// The next datagram, which lasts until the next call. When its batch is used up, it sends what
  /// is queued and waits for at most `wait`, or until a signal.
  std::optional<Datagram> receive(Duration wait) {
    if (taken_ == in_->size) {
      flush();
      if (!refill() && !(ready(wait) && refill())) return std::nullopt;
    }
    const unsigned i = taken_++;
    return Datagram{Bytes(in_->buffers[i]).first(in_->headers[i].msg_len), in_->addresses[i].peer(),
                    (in_->headers[i].msg_hdr.msg_flags & MSG_TRUNC) != 0};
  }

  /// Queues a datagram. `write(Bytes)` makes it, and returns its size, or 0 if it cannot.
  template <class Write>
  void send(const Peer& to, const Write& write) {
    if (out_->size == detail::Batch::most) flush();
    const unsigned i = out_->size;
    out_->parts[i].iov_len = write(Bytes(out_->buffers[i]));
    out_->headers[i].msg_hdr.msg_namelen = out_->addresses[i].set(to);
    if (out_->parts[i].iov_len == 0) {
      ++unsent_;
    } else {
      ++out_->size;
    }
  }

  void flush() {
    for (unsigned done = 0; done < out_->size;) {
      const int sent = ::sendmmsg(file_, &out_->headers[done], out_->size - done, 0);
      if (sent > 0) {
        done += static_cast<unsigned>(sent);
      } else if (errno != EINTR) {  // One peer that cannot be reached must not stop the others.
        ++done;
        ++unsent_;
      }
    }
    out_->size = 0;
  }

  /// The datagrams that could not be made, or that the system refused.
  std::uint64_t unsent() const { return unsent_; }

 private:
  bool refill() {
    const int got = ::recvmmsg(file_, in_->headers.data(), detail::Batch::most, MSG_DONTWAIT, {});
    if (got < 0 && errno != EAGAIN && errno != EINTR) {
      const std::string cause = std::generic_category().message(errno);
      detail::fail(to_string(local_), ": cannot be read: ", cause);
    }
    taken_ = 0;
    in_->size = static_cast<unsigned>(std::max(got, 0));
    return got > 0;
  }

  bool ready(Duration wait) const {
    const auto nanoseconds = std::max(wait, Duration()).count();
    const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    pollfd wanted{file_, POLLIN, 0};
    return ::ppoll(&wanted, 1, &timeout, nullptr) > 0;
  }

  std::unique_ptr<detail::Batch> in_ = std::make_unique<detail::Batch>();
  std::unique_ptr<detail::Batch> out_ = std::make_unique<detail::Batch>();
  int file_ = -1;
  Peer local_;
  unsigned taken_ = 0;
  std::uint64_t unsent_ = 0;
};

}  // namespace innet::sinc
