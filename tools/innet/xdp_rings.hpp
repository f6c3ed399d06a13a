#pragma once

#include <linux/if_packet.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <cstring>
#include <exception>
#include <memory>
#include <optional>
#include <span>

#include "line_queue.hpp"
#include "xdp_object.hpp"

namespace innet::cli {

/// Empties the ring buffers of an object that has a policy: it queues the events, and sends the
/// mirrored packets on.
class XdpRings {
 public:
  XdpRings(const XdpObject& object, LineQueue& events) : model_(object.model()), events_(events) {
    const auto open = [&](const char* name, ring_buffer_sample_fn take) {
      Ring ring(ring_buffer__new(bpf_map__fd(object.needed_map(name)), take, this, nullptr));
      check_bpf(ring != nullptr, "its events cannot be read");
      return ring;
    };
    rings_ = {open("innet_events", call<&XdpRings::print>),
              open("innet_copies", call<&XdpRings::send>)};
  }
  XdpRings(const XdpRings&) = delete;
  XdpRings& operator=(const XdpRings&) = delete;

  /// For `poll`, of ring 0 or 1.
  int descriptor(std::size_t ring) const { return ring_buffer__epoll_fd(rings_.at(ring).get()); }

  /// Call it before a policy that mirrors goes in.
  void prepare_to_mirror() {
    if (socket_) return;
    const int opened = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (opened < 0) throw Error("mirror needs a packet socket; run as root, or with CAP_NET_RAW");
    socket_.emplace(opened);
  }

  /// Takes some records, and says whether there may be more. A flood must not hold signals up.
  bool read_some() {
    bool stopped = false;
    for (const Ring& ring : rings_) stopped = ring_buffer__consume(ring.get()) < 0 || stopped;
    if (failure_) std::rethrow_exception(failure_);
    return stopped;
  }

  /// The copies that an interface did not take.
  std::uint64_t unsent() const { return unsent_; }

 private:
  struct Free {
    void operator()(ring_buffer* rings) const { ring_buffer__free(rings); }
  };

  using Ring = std::unique_ptr<ring_buffer, Free>;
  using Record = std::span<const std::uint8_t>;

  /// libbpf stops, after the record in hand, if this gives less than 0.
  template <void (XdpRings::*Take)(Record)>
  static int call(void* context, void* data, std::size_t size) {
    constexpr std::uint64_t at_a_time = 1'024;
    auto& self = *static_cast<XdpRings*>(context);
    try {
      (self.*Take)({static_cast<const std::uint8_t*>(data), size});
    } catch (...) {  // It must not pass through C.
      self.failure_ = std::current_exception();
    }
    return self.failure_ || ++self.records_ % at_a_time == 0 ? -1 : 0;
  }

  void print(Record record) {
    using namespace std::chrono;
    const nanoseconds boot =
        system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
    events_.push(
        [&] { return event_line(record, model_, static_cast<std::uint64_t>(boot.count())); });
  }

  void send(Record record) {
    XdpCopy copy{};
    if (record.size() < sizeof copy) XdpObject::refuse();
    std::memcpy(&copy, record.data(), sizeof copy);
    const auto frame = record.subspan(sizeof copy);
    sockaddr_ll to{};
    to.sll_family = AF_PACKET;
    to.sll_ifindex = static_cast<int>(copy.interface);
    const auto* const address = reinterpret_cast<const sockaddr*>(&to);
    if (!socket_ || sendto(socket_->number, frame.data(), frame.size(), 0, address, sizeof to) < 0)
      ++unsent_;
  }

  XdpModel model_;
  LineQueue& events_;
  std::array<Ring, 2> rings_;
  std::optional<Descriptor> socket_;
  std::exception_ptr failure_;
  std::uint64_t records_ = 0;
  std::uint64_t unsent_ = 0;
};

}  // namespace innet::cli
