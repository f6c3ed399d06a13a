// The clients have the default options. After each restart the switch also gets the requests that
// its forerunner got: see Network::restart.
#include <algorithm>
#include <optional>

#include <innet/sinc/lock.hpp>
#include <innet/sinc/reduce.hpp>
#include <innet/sinc/sequencer.hpp>

#include "network.hpp"
#include "requests.hpp"
#include "support/catch.hpp"

namespace sinc_restart_test {

using namespace innet::sinc;
using namespace sinc_support;
using namespace std::chrono_literals;

const Group three{.sources = 3, .keys = 4, .window = 4, .bytes = 16};

struct Restarting : Network {
  explicit Restarting(unsigned seed, unsigned faults = 20) : Network(three, seed, faults) {
    one_clock = true;
  }

  /// Its date is up to a lease from any other's.
  Host& add_skewed_host() {
    Host& host = add_host();
    host.skew = std::chrono::milliseconds(draw(three.lease_ms + 1));
    return host;
  }
};

TEST_CASE("An epoch begins once, by a proposal that was made to this very switch") {
  Switch node = joined_switch(three);
  const auto add = [&](std::uint64_t epoch) {
    const Header header{true, 0, 3, 0, 0, Operation::fetch_add, 28};
    return offer(node, in_nsh(stamped(message<int>(header, {1}), epoch))).drop;
  };
  const auto [nonce, none] = propose(node, three, 0, 5);
  CHECK(none == 0);
  CHECK(add(0) == Drop::epoch);
  CHECK(propose(node, three, nonce, 6)[1] == 6);
  CHECK(propose(node, three, nonce, 7)[1] == 6);
  CHECK(add(7) == Drop::epoch);
  CHECK(add(6) == Drop::none);

  node = joined_switch(three);
  CHECK(propose(node, three, nonce, 6)[1] == 0);
  CHECK(add(6) == Drop::epoch);
}

TEST_CASE("Sequence numbers only rise, wherever the switch restarts") {
  int interrupted = 0;
  for (unsigned seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    Restarting network(seed);
    std::array<std::optional<NetSequencer>, 3> clients;
    std::uint64_t end = 0;  // Past all that have been given.
    const auto given = [&](std::uint64_t first, std::uint64_t count) {
      REQUIRE(first >= end);
      end = first + count;
    };
    for (int call = 0; call < 100; ++call) {
      if (network.restart_in == 0) network.restart_in = 1 + network.draw(120);
      const auto source = static_cast<std::uint16_t>(network.draw(3));
      auto& client = clients[source];
      std::vector<std::uint64_t> numbers(network.draw(2) == 0 ? 0 : 6);
      try {
        if (!client) client.emplace(network.add_skewed_host(), three, source);
        const std::uint64_t count = std::uint64_t{1} << network.draw(32);
        given(client->next(0, count), count);
        client->fill(numbers);
        for (const auto number : numbers) given(number, 1);
      } catch (const Timeout&) {
        REQUIRE(numbers == std::vector<std::uint64_t>(numbers.size()));
        client.reset();
        ++interrupted;
      }
    }
    REQUIRE(end != 0);
  }
  CHECK(interrupted > 400);
}

TEST_CASE("A sequencer holds for clocks that are a lease apart, and refuses wilder ones") {
  Restarting network(1, 0);
  auto& fast = network.add_host();
  fast.skew = 1s;
  const std::uint64_t first = NetSequencer(fast, three, 0).next(0, 1000);
  network.restart();
  NetSequencer second(network.add_host(), three, 1);
  CHECK(second.next() >= first + 1000);
  CHECK_THROWS_WITH(second.next(0, std::uint64_t{1} << 40U), says("longer than the timeout"));

  auto& slow = network.add_host();
  slow.skew = -1h;
  CHECK_THROWS_WITH(NetSequencer(slow, three, 2), says("s ahead of this host's clock"));
  Client(fast, three, 0).apply(Operation::write, 0, ~std::uint64_t{0});
  CHECK_THROWS_WITH(second.next(), says("only sequencers may change a counter"));

  network.restart();
  slow.skew = -1'800'000'000s;
  CHECK_THROWS_WITH(NetSequencer(slow, three, 2), says("a host whose clock is not set"));
}

/// What the holders of one lock have been promised.
class Promises {
 public:
  /// `client` has just been told that it holds the lock.
  void made(std::size_t client, LockMode mode, Duration now) {
    for (const auto& [other, promise] : live_) {
      if (other == client || promise.until <= now) continue;
      REQUIRE((mode == LockMode::shared && promise.mode == LockMode::shared));
    }
    live_[client] = {mode, now + std::chrono::milliseconds(three.lease_ms)};
  }

  void given_up(std::size_t client) { live_.erase(client); }

 private:
  struct Promise {
    LockMode mode{};
    Duration until{};
  };

  std::map<std::size_t, Promise> live_;
};

TEST_CASE("No lock has a rival within a lease, and tokens rise, whatever restarts") {
  int grants = 0;
  int losses = 0;
  for (unsigned seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    Restarting network(seed);
    Link& clock = network.add_host();
    std::vector<NetLock> clients;  // One that was replaced or cut off is still asked what it holds.
    Promises promises;
    std::uint64_t last_token = 0;
    for (int call = 0; call < 200; ++call) {
      if (network.restart_in == 0) network.restart_in = 1 + network.draw(150);
      try {
        if (clients.size() < 2 || network.draw(5) == 0) {
          clients.emplace_back(network.add_skewed_host(), three,
                               static_cast<std::uint16_t>(network.draw(3)));
        }
        const std::size_t c = clients.size() - 1 - network.draw(clients.size() < 3 ? 1 : 3);
        NetLock& client = clients[c];
        const bool was_held = client.held().contains(0);
        if (was_held) promises.made(c, client.held().begin()->second, clock.now());
        const auto mode = network.draw(4) == 0 ? LockMode::shared : LockMode::exclusive;
        if (!was_held && client.try_lock(0, mode)) {
          promises.made(c, mode, clock.now());
          ++grants;
        } else if (was_held && network.draw(2) == 0) {
          promises.given_up(c);
          client.unlock(0);
        } else if (was_held) {
          const std::uint64_t token = client.token(0);
          REQUIRE(token > std::exchange(last_token, token));
        }
      } catch (const innet::Error&) {
        ++losses;
      }
    }
  }
  CHECK(grants > 400);
  CHECK(losses > 400);
}

TEST_CASE("A holder keeps its lock for as long as it likes, and finds out when that is lost") {
  const bool switch_restarts = GENERATE(true, false);
  Restarting network(2, 0);
  auto& link = network.add_host();
  NetLock holder(link, three, 0);
  const Duration opened = link.now();
  NetLock rival(network.add_host(), three, 1);
  CHECK(link.now() == opened);  // Only the epoch's first client waits.
  holder.lock(0);
  CHECK_THROWS_WITH(rival.lock(0), says("source 0 has it"));
  REQUIRE(holder.held().contains(0));
  const std::uint64_t token = holder.token(0);

  const Duration promised = link.now() + 1s;
  if (switch_restarts) network.restart();
  NetLock heir(network.add_host(), three, switch_restarts ? 1 : 0);
  if (switch_restarts) heir.lock(0);
  CHECK(link.now() > promised);
  CHECK(heir.token(0) > token);
  CHECK(holder.held().empty());
  CHECK_THROWS_WITH(holder.token(0), says("make a new client"));
  CHECK_THROWS_WITH(holder.unlock(0), says("make a new client"));
}

/// Stalls just before it hands over an answer.
class StallingLink : public Link {
 public:
  explicit StallingLink(Link& real) : real_(real) {}

  void send(ConstBytes message) override { real_.send(message); }
  Duration now() override { return real_.now(); }
  Duration date() override { return real_.date(); }

  ConstBytes receive(Duration wait) override {
    const ConstBytes answer = real_.receive(wait);
    if (!answer.empty() && meanwhile) std::exchange(meanwhile, {})();
    return answer;
  }

  std::function<void()> meanwhile;

 private:
  Link& real_;
};

TEST_CASE("A grant that arrives after a restart and a rival's grant is not believed") {
  Restarting network(3, 0);
  StallingLink link(network.add_host());
  NetLock late(link, three, 0);
  link.meanwhile = [&] {
    network.restart();
    NetLock(network.add_host(), three, 1).lock(0);
  };
  CHECK_THROWS_AS(late.lock(0), Timeout);
  CHECK(late.held().empty());
}

TEST_CASE("A holder whose steady clock stood still finds out too") {
  Network network(three, 4, 0);  // Each host's time passes only while it waits.
  auto& suspended = network.add_host();
  NetLock holder(suspended, three, 0);
  holder.lock(0);
  network.restart();
  suspended.skew = 1min;
  CHECK(holder.held().empty());
}

TEST_CASE("An all-reduce that a restart meets is right, or throws and leaves its values") {
  int right = 0;
  int interrupted = 0;
  for (unsigned seed = 1; seed <= 40; ++seed) {
    Restarting network(seed);
    for (const float run : {1.0F, 10.0F, 100.0F, 1000.0F}) {
      network.restart_in = 1 + network.draw(250);
      network.run(3, [&](std::uint16_t source, Link& link) {
        const std::vector own(12, run);
        auto values = own;
        try {
          // Every run has the same SeqNums, so only the epoch tells their packets apart.
          NetReduce(link, three, source, {.first_sequence = 0}).all_reduce(std::span(values));
        } catch (const Timeout&) {
          if (values != own) throw std::logic_error("the values were lost");
          ++interrupted;
          return;
        }
        if (values != std::vector(12, 3 * run)) throw std::logic_error("a wrong sum");
        ++right;
      });
    }
  }
  CHECK(right > 100);
  CHECK(interrupted > 100);
}

}  // namespace sinc_restart_test
