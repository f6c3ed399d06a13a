#pragma once

#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include <algorithm>
#include <bitset>
#include <cerrno>
#include <cstring>

#include <innet/io/sinc/address.hpp>

/// Many datagrams in one system call. Those of one size between the same two sockets also cross the
/// network stack as one run, by Linux's UDP_SEGMENT and UDP_GRO. On the wire each is its own
/// packet.
namespace innet::sinc::detail {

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

inline constexpr unsigned batch_size = 64;  ///< Also the most datagrams that Linux takes in a run.
inline constexpr std::size_t max_run_bytes = 65'507;  ///< What one UDP packet holds in IPv4.

/// Room for the control message that gives the size of a run's datagrams.
struct alignas(cmsghdr) RunControl {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes;
};

struct Datagram {
  Bytes bytes;
  Peer from;
  bool cut = false;  ///< It was too long for the buffer.
};

class Inbox {
 public:
  Inbox() {
    for (unsigned i = 0; i < batch_size; ++i) {
      parts_[i] = {buffers_[i].data(), buffers_[i].size()};
      make_ready(i);
    }
  }

  bool empty() const { return run_ == runs_; }
  /// Whether the last datagram that was taken is of a run with more to come.
  bool is_within_run() const { return at_ != 0; }

  /// Does not wait. False, with `errno` set, if nothing came.
  bool refill(int file) {
    for (unsigned i = 0; i < runs_; ++i) make_ready(i);
    const int got = ::recvmmsg(file, headers_.data(), batch_size, MSG_DONTWAIT, nullptr);
    run_ = 0;
    runs_ = static_cast<unsigned>(std::max(got, 0));
    return got > 0;
  }

  /// It must not be empty.
  Datagram take() {
    const auto& [header, length] = headers_[run_];
    const std::size_t size = std::min<std::size_t>(datagram_size(header, length), length - at_);
    const Datagram next{Bytes(buffers_[run_]).subspan(at_, std::min(size, max_datagram)),
                        addresses_[run_].peer(), size > max_datagram};
    at_ += size;
    if (at_ == length) ++run_, at_ = 0;
    return next;
  }

 private:
  /// The kernel overwrites the two lengths.
  void make_ready(unsigned i) {
    msghdr& header = headers_[i].msg_hdr;
    header.msg_name = &addresses_[i];
    header.msg_namelen = sizeof(SocketAddress);
    header.msg_iov = &parts_[i];
    header.msg_iovlen = 1;
    header.msg_control = &controls_[i];
    header.msg_controllen = sizeof(RunControl);
  }

  /// Of each datagram but the last in a run of `length` bytes.
  static unsigned datagram_size(const msghdr& header, unsigned length) {
    const cmsghdr* const control = CMSG_FIRSTHDR(&header);
    if (control != nullptr) std::memcpy(&length, CMSG_DATA(control), sizeof length);
    return length;
  }

  unsigned runs_ = 0;
  unsigned run_ = 0;
  std::size_t at_ = 0;  ///< Within that run.
  std::array<mmsghdr, batch_size> headers_{};
  std::array<iovec, batch_size> parts_{};
  std::array<SocketAddress, batch_size> addresses_{};
  std::array<RunControl, batch_size> controls_{};
  /// They are left unwritten, so only the pages that datagrams reach take memory. A cache line more
  /// than any run keeps their starts in different sets of the cache.
  std::array<std::array<std::uint8_t, 65'536 + 64>, batch_size> buffers_;
};

class Outbox {
 public:
  Outbox() {}  // NOLINT(modernize-use-equals-default): that would write zeros to the buffers.

  void allow_runs() { too_long_for_runs_ = max_datagram + 1; }
  void note_run_from(const Address& address) { run_senders_[address.back()] = address; }
  bool is_full() const { return size_ == batch_size; }
  std::uint64_t unsent() const { return unsent_; }

  /// It must not be full.
  template <class Write>
  void add(const Peer& to, const Write& write) {
    queued_[size_] = {to, write(Bytes(buffers_[size_]))};
    if (queued_[size_].size == 0) {
      ++unsent_;
    } else {
      ++size_;
    }
  }

  void flush(int file) {
    const unsigned runs = gather();
    size_ = 0;
    for (unsigned done = 0; done < runs;) {
      const int sent = ::sendmmsg(file, &headers_[done], runs - done, 0);
      if (sent > 0) {
        done += static_cast<unsigned>(sent);
      } else if (errno != EINTR) {  // One peer that cannot be reached must not stop the others.
        send_singly(file, headers_[done++].msg_hdr);
      }
    }
  }

 private:
  struct Queued {
    Peer to;
    std::size_t size = 0;
  };

  /// A veth hands a run whole to a switch in software, which takes it for one long datagram. No run
  /// comes from such a switch, whereas Linux makes runs of the bursts that a card receives.
  bool takes_runs(const Address& address) const {
    return is_loopback(address) || run_senders_[address.back()] == address;
  }

  /// Makes a header for each run, and counts them. Each peer's datagrams keep their order.
  unsigned gather() {
    std::bitset<batch_size> taken;
    unsigned runs = 0;
    iovec* part = parts_.data();
    for (unsigned first = 0; first < size_; ++first) {
      if (taken[first]) continue;
      const auto& [to, size] = queued_[first];
      const std::size_t most =
          size < too_long_for_runs_ && takes_runs(to.address) ? max_run_bytes / size : 1;
      msghdr& header = headers_[runs].msg_hdr = {};
      header.msg_name = &addresses_[runs];
      header.msg_namelen = addresses_[runs].set(to);
      header.msg_iov = part;
      for (unsigned i = first; i < size_ && header.msg_iovlen < most; ++i) {
        if (queued_[i].to.port != to.port || queued_[i].to.address != to.address) continue;
        if (queued_[i].size != size) break;
        taken[i] = true;
        *part++ = {buffers_[i].data(), size};
        ++header.msg_iovlen;
      }
      if (header.msg_iovlen > 1) mark_as_run(header, controls_[runs]);
      ++runs;
    }
    return runs;
  }

  static void mark_as_run(msghdr& header, RunControl& room) {
    const auto size = static_cast<std::uint16_t>(header.msg_iov->iov_len);
    cmsghdr control{};
    control.cmsg_len = CMSG_LEN(sizeof size);
    control.cmsg_level = SOL_UDP;
    control.cmsg_type = UDP_SEGMENT;
    std::memcpy(room.bytes.data(), &control, sizeof control);
    std::memcpy(&room.bytes[CMSG_LEN(0)], &size, sizeof size);
    header.msg_control = &room;
    header.msg_controllen = CMSG_SPACE(sizeof size);
  }

  /// Linux refuses a run whose datagrams need fragments, or that takes a route which cannot cut it.
  void send_singly(int file, msghdr header) {
    const std::span<iovec> parts(header.msg_iov, header.msg_iovlen);
    header.msg_iovlen = 1;
    header.msg_control = nullptr;
    header.msg_controllen = 0;
    for (iovec& part : parts) {
      header.msg_iov = &part;
      if (::sendmsg(file, &header, 0) < 0) {
        ++unsent_;
      } else if (parts.size() > 1) {
        too_long_for_runs_ = std::min(too_long_for_runs_, part.iov_len);
      }
    }
  }

  unsigned size_ = 0;
  std::size_t too_long_for_runs_ = 0;
  std::uint64_t unsent_ = 0;
  std::array<Address, 256> run_senders_{};  ///< By last byte. One that is pushed out comes back.
  std::array<Queued, batch_size> queued_{};
  std::array<mmsghdr, batch_size> headers_{};
  std::array<iovec, batch_size> parts_{};
  std::array<SocketAddress, batch_size> addresses_{};
  std::array<RunControl, batch_size> controls_{};
  std::array<std::array<std::uint8_t, max_datagram>, batch_size> buffers_;
};

}  // namespace innet::sinc::detail
