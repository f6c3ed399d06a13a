#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include <innet/sinc/link.hpp>
#include <innet/sinc/switch.hpp>

namespace sinc_support {

namespace sinc = innet::sinc;

/// Hosts around a switch, with the same faults on the way to it and back: of every 100 packets,
/// `faults` are lost, as many of the rest come twice, and as many copies are held back. A few are
/// held for thousands of packets. Only one host runs at a time, and time is simulated, so a seed
/// fixes the whole run. Vectors are of at most 64 bytes.
class Network {
 public:
  class Host : public sinc::Link {
   public:
    Host(Network& network, std::uint16_t number) : network_(network), number_(number) {}

    void send(sinc::ConstBytes message) override {
      if (sends_left == 0) return;
      --sends_left;
      Flight flight{number_, true};
      flight.size = sinc::write_nsh(
          flight.bytes, {.path = 1, .context = message.first(16), .payload = message.subspan(16)});
      network_.carry(flight);
    }

    sinc::ConstBytes receive(sinc::Duration wait) override {
      const bool idle = inbox_.empty();
      if (network_.draw(idle ? network_.idle_turn : 256) == 0) network_.pass_turn(number_);
      if (inbox_.empty()) {
        clock() += wait;
        return {};
      }
      last_ = inbox_.back();
      inbox_.pop_back();
      return sinc::ConstBytes(last_.bytes).first(last_.size).subspan(sinc::nsh_bytes);
    }

    sinc::Duration now() override { return clock(); }

    sinc::Duration date() override { return std::chrono::seconds(1'800'000'000) + skew + now(); }

    std::uint64_t sends_left = ~std::uint64_t{0};  ///< After these, it is cut off.
    sinc::Duration skew{};                         ///< How far its date is ahead.

   private:
    friend Network;

    struct Flight {
      std::uint16_t host = 0;
      bool to_switch = false;
      std::size_t size = 0;
      std::array<std::uint8_t, 160> bytes{};
    };

    sinc::Duration& clock() { return network_.one_clock ? network_.clock_ : clock_; }

    Network& network_;
    std::uint16_t number_;
    std::vector<Flight> inbox_;
    Flight last_;
    sinc::Duration clock_{};
    std::condition_variable woken_;
    bool running_ = false;
  };

  Network(const sinc::Group& group, unsigned seed, unsigned faults = 20)
      : node({group}), group_(group), faults_(faults), random_(seed) {}

  Host& add_host() { return hosts_.emplace_back(*this, static_cast<std::uint16_t>(hosts_.size())); }

  /// Runs `work(i, link)` on `count` new hosts by turns, and rethrows the first exception.
  void run(std::uint16_t count, const std::function<void(std::uint16_t, Host&)>& work) {
    const std::size_t first = turn_ = hosts_.size();
    for (std::uint16_t i = 0; i < count; ++i) add_host().running_ = true;
    std::exception_ptr failure;
    std::vector<std::thread> threads;
    for (std::uint16_t i = 0; i < count; ++i) {
      threads.emplace_back([&, i] {
        wait_for_turn(first + i);
        try {
          work(i, hosts_[first + i]);
        } catch (...) {
          if (!failure) failure = std::current_exception();
        }
        hosts_[first + i].running_ = false;
        give_turn(first + i);
      });
    }
    for (auto& thread : threads) thread.join();
    if (failure) std::rethrow_exception(failure);
  }

  unsigned draw(unsigned bound) { return static_cast<unsigned>(random_() >> 8U) % bound; }

  /// Replaces the switch. It then gets the old one's requests again, in order, up to a random one;
  /// and for as long as it runs, others of those among its own.
  void restart() {
    node = sinc::Switch({group_});
    stale_ = std::exchange(history_, {});
    const std::size_t replayed = draw(static_cast<unsigned>(stale_.size()) + 1);
    for (std::size_t i = 0; i < replayed; ++i) process(stale_[i]);
  }

  sinc::Switch node;
  /// Whether the hosts share their time, and requests are kept for `restart`.
  bool one_clock = false;
  /// The switch restarts when this many more requests have reached it. 0 is for never.
  unsigned restart_in = 0;
  /// A host with nothing to receive lets the next one run once in this many times.
  unsigned idle_turn = 1;

 private:
  using Flight = Host::Flight;

  void carry(const Flight& flight) {
    if (draw(100) < faults_) return;
    for (int copies = draw(100) < faults_ ? 2 : 1; copies > 0; --copies) {
      Flight next = flight;
      if (draw(100) < faults_) {
        std::swap(next, draw(100) == 0 ? long_held_[draw(64)] : held_[draw(8)]);
      }
      if (next.size != 0) deliver(next);
    }
  }

  void deliver(const Flight& flight) {
    if (!flight.to_switch) {
      hosts_[flight.host].inbox_.push_back(flight);
      return;
    }
    if (one_clock) history_.push_back(flight);
    process(flight);
    if (!stale_.empty()) process(stale_[draw(static_cast<unsigned>(stale_.size()))]);
    if (restart_in != 0 && --restart_in == 0) restart();
  }

  void process(Flight flight) {
    // Carrying an answer can bring a held request to the switch, which is not reentrant.
    const std::size_t first = answers_.size();
    node.process(sinc::Bytes(flight.bytes).first(flight.size), {.port = flight.host},
                 [&](const sinc::Peer& to, sinc::ConstBytes packet) {
                   Flight& answer = answers_.emplace_back(Flight{to.port, false, packet.size()});
                   std::copy(packet.begin(), packet.end(), answer.bytes.begin());
                 });
    while (answers_.size() > first) {
      const Flight answer = answers_.back();
      answers_.pop_back();
      carry(answer);
    }
  }

  void pass_turn(std::size_t host) {
    if (!hosts_[host].running_) return;
    give_turn(host);
    wait_for_turn(host);
  }

  void give_turn(std::size_t from) {
    std::size_t next = (from + 1) % hosts_.size();
    while (next != from && !hosts_[next].running_) next = (next + 1) % hosts_.size();
    {
      const std::lock_guard guard(mutex_);
      turn_ = next;
    }
    hosts_[next].woken_.notify_one();
  }

  void wait_for_turn(std::size_t host) {
    std::unique_lock guard(mutex_);
    hosts_[host].woken_.wait(guard, [&] { return turn_ == host; });
  }

  sinc::Group group_;
  unsigned faults_;
  std::minstd_rand random_;
  std::deque<Host> hosts_;
  std::array<Flight, 8> held_{};
  std::array<Flight, 64> long_held_{};
  std::vector<Flight> answers_;
  std::vector<Flight> history_;
  std::vector<Flight> stale_;
  sinc::Duration clock_{};
  std::mutex mutex_;
  std::size_t turn_ = 0;
};

}  // namespace sinc_support
