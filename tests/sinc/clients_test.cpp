#include <algorithm>
#include <deque>
#include <numeric>

#include <innet/sinc/lock.hpp>
#include <innet/sinc/reduce.hpp>
#include <innet/sinc/sequencer.hpp>

#include "network.hpp"
#include "support/catch.hpp"

namespace sinc_clients_test {

using namespace innet::sinc;
using sinc_support::Network;

/// Simulated time is free. SeqNum wraps early in each run.
const ClientOptions patient{.timeout = std::chrono::hours(1), .first_sequence = 0xffff'ff00};

void check_faults_were_met(const Network& network, std::uint64_t requests) {
  const Counters& counters = network.node.counters();
  CHECK(counters[Drop::none] - counters.duplicates >= requests);
  CHECK(counters.duplicates > requests / 5);
  CHECK(counters[Drop::window] > 100);
  CHECK(counters[Drop::conflict] == 0);
}

TEST_CASE("A million sequence numbers over a bad network have no repeat and no gap") {
  const Group group{.sources = 4, .window = 32, .bytes = 16};
  Network network(group, 1);
  network.idle_turn = 64;
  std::vector<std::uint64_t> numbers(1'000'000);
  network.run(4, [&](std::uint16_t source, Link& link) {
    const auto own = std::span(numbers).subspan(source * std::size_t{250'000}, 250'000);
    for (std::size_t life = 0; life < 5; ++life) {  // The last one's packets are still about.
      NetSequencer sequencer(link, group, source, patient);
      const auto part = own.subspan(life * 50'000, 50'000);
      for (auto& number : part.first(1000)) number = sequencer.next();
      sequencer.fill(part.subspan(1000));
    }
    if (!std::is_sorted(own.begin(), own.end())) throw std::logic_error("a number went back");
  });
  std::vector<std::uint8_t> seen(numbers.size());
  NetSequencer last(network.add_host(), group, 0, patient);
  for (const auto number : numbers) seen.at(number - last.epoch()) = 1;
  CHECK(std::count(seen.begin(), seen.end(), 0) == 0);
  CHECK(last.next() == last.epoch() + 1'000'000);
  check_faults_were_met(network, 1'000'000);
}

TEST_CASE("A million contributions over a bad network give exact sums") {
  const Group group{.sources = 4, .window = 1024, .bytes = 16};
  Network network(group, 2);
  const auto value = [](std::uint64_t source, std::uint64_t i) {
    return (i + 1) * (0x9e37'79b9'7f4a'7c15 >> source);
  };
  std::size_t right = 0;
  network.run(4, [&](std::uint16_t source, Link& link) {
    NetReduce reduce(link, group, source, patient);
    std::vector<std::uint64_t> values(100'000);
    for (std::size_t first = 0; first < 500'000; first += values.size()) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = value(source, first + i);
      reduce.all_reduce(std::span(values));
      for (std::size_t i = first; i < first + values.size(); ++i) {
        right +=
            values[i - first] == value(0, i) + value(1, i) + value(2, i) + value(3, i) ? 1U : 0U;
      }
    }
  });
  CHECK(right == 2'000'000);
  check_faults_were_met(network, 1'000'000);
}

TEST_CASE("In a million lock requests over a bad network, a writer is always alone") {
  const Group group{.sources = 70, .keys = 12, .window = 1, .bytes = 24};
  Network network(group, 3);
  network.idle_turn = 256;
  std::array<int, 4> readers{};
  std::array<int, 4> writers{};
  int clashes = 0;
  std::array<int, 3> outcomes{};  // Refused, taken, and shared with another.
  const auto requests = [&] {
    return network.node.counters()[Drop::none] - network.node.counters().duplicates;
  };
  network.run(4, [&](std::uint16_t host, Link& link) {
    NetLock locks(link, group, static_cast<std::uint16_t>(host * 23), patient);
    while (requests() < 1'000'000 || !locks.held().empty()) {
      const std::uint32_t lock = network.draw(4);
      const auto own = locks.held().find(lock);
      if (own != locks.held().end()) {
        --(own->second == LockMode::shared ? readers : writers)[lock];
        locks.unlock(lock);
        continue;
      }
      const bool shared = network.draw(3) != 0;
      if (!locks.try_lock(lock, shared ? LockMode::shared : LockMode::exclusive)) {
        ++outcomes[0];
        continue;
      }
      clashes += writers[lock] + (shared ? 0 : readers[lock]);
      ++outcomes[readers[lock] == 0 ? 1 : 2];
      ++(shared ? readers : writers)[lock];
    }
  });
  CHECK(clashes == 0);
  for (const int count : outcomes) CHECK(count > 50'000);
  std::vector<std::uint64_t> keys(12);
  Client(network.add_host(), group, 1, patient).apply(Operation::read, 0, std::span(keys));
  CHECK(keys == std::vector<std::uint64_t>(12));
  check_faults_were_met(network, 1'000'000);
}

TEST_CASE("Locks among too many sources are refused, with advice only where it would help") {
  const auto locks_among = [](std::uint16_t sources, std::uint16_t bytes) {
    const Group group{.sources = sources, .keys = 1024, .window = 1, .bytes = bytes};
    Network network(group, 1, 0);
    return NetLock(network.add_host(), group, 0).size();
  };
  CHECK(locks_among(64, 16) == 512);
  CHECK_THROWS_WITH(locks_among(65, 16), says("bytes to be 24 or more"));
  CHECK_THROWS_WITH(locks_among(65'472, 16), says("bytes to be 8192 or more"));
  CHECK_THROWS_WITH(locks_among(65'473, 16), says("past the limit of 65472 sources"));
}

TEST_CASE("A dead holder's locks stay held until its source takes them up again") {
  const Group group{.sources = 2, .keys = 8, .window = 2, .bytes = 16};
  Network network(group, 4, 0);
  auto& doomed_link = network.add_host();
  NetLock doomed(doomed_link, group, 0);
  NetLock other(network.add_host(), group, 1);
  doomed.lock(0);
  doomed.lock(1, LockMode::shared);
  other.lock(2);
  doomed_link.sends_left = 1;  // It counts itself as a reader, and cannot back out.
  CHECK_THROWS_AS(doomed.lock(2, LockMode::shared), Timeout);

  CHECK_THROWS_WITH(other.lock(0),
                    "group 0, source 1: did not get lock 0 in 10 s; source 0 has it");
  CHECK_THROWS_WITH(other.lock(1), says("it is shared"));
  NetLock heir(network.add_host(), group, 0);
  CHECK(heir.held() ==
        std::map<std::uint32_t, LockMode>{{0, LockMode::exclusive}, {1, LockMode::shared}});
  heir.unlock(0);
  heir.unlock(1);
  other.unlock(2);
  for (std::uint32_t lock = 0; lock < 3; ++lock) CHECK(other.try_lock(lock));

  CHECK_THROWS_WITH(other.lock(0, LockMode::shared), says("lock 0 is already held"));
  CHECK_THROWS_WITH(heir.unlock(0), says("lock 0 is not held"));
  CHECK_THROWS_WITH(heir.lock(4), says("lock 4 is past the group's 4 locks"));
}

TEST_CASE("A run of all-reduce takes nothing from runs that died at any point") {
  for (unsigned seed = 1; seed <= 150; ++seed) {
    const Group group{
        .sources = 3, .window = static_cast<std::uint16_t>(1U << seed % 3), .bytes = 16};
    Network network(group, seed);
    int right = 0;
    for (const int run : {1, 2, 3}) {
      network.run(3, [&](std::uint16_t source, Network::Host& link) {
        ClientOptions options = patient;
        if (run < 3) {
          link.sends_left = network.draw(16);
          options.timeout = std::chrono::milliseconds(200);
        }
        std::vector values(12, run);
        try {
          NetReduce(link, group, source, options).all_reduce(std::span(values));
        } catch (const Timeout&) {
          return;
        }
        if (values != std::vector(12, 3 * run)) throw std::logic_error("a wrong sum");
        right += run == 3 ? 1 : 0;
      });
    }
    REQUIRE(right == 3);
  }
}

TEST_CASE("A source gets its last result although another has made a new NetReduce") {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    const Group group{
        .sources = 3, .window = static_cast<std::uint16_t>(1U << seed % 3), .bytes = 16};
    Network network(group, seed);
    int right = 0;
    network.run(3, [&](std::uint16_t source, Link& link) {
      for (int call = 1; call <= 10; ++call) {
        std::vector values(12, call);
        NetReduce(link, group, source, patient).all_reduce(std::span(values));
        right += values == std::vector(12, 3 * call) ? 1 : 0;
      }
    });
    REQUIRE(right == 30);
  }
}

/// Holds each message for a time before it sends it.
class FarLink : public Link {
 public:
  FarLink(Link& near, Duration delay) : near_(near), delay_(delay) {}

  void send(ConstBytes message) override {
    held_.push_back({now() + delay_, {message.begin(), message.end()}});
  }

  ConstBytes receive(Duration wait) override {
    for (; !held_.empty() && held_.front().due <= now(); held_.pop_front()) {
      near_.send(held_.front().message);
    }
    return near_.receive(held_.empty() ? wait : std::min(wait, held_.front().due - now()));
  }

  Duration now() override { return near_.now(); }

 private:
  struct Held {
    Duration due;
    std::vector<std::uint8_t> message;
  };

  Link& near_;
  Duration delay_;
  std::deque<Held> held_;
};

TEST_CASE("Sources meet when a round trip is many times their retry") {
  const Group group{.sources = 3, .window = 1, .bytes = 16};
  for (const int milliseconds : {1, 100, 500}) {
    CAPTURE(milliseconds);
    Network network(group, 9, 0);
    std::vector values{1, 2, 4};
    network.run(3, [&](std::uint16_t source, Link& near) {
      FarLink link(near, std::chrono::milliseconds(milliseconds));
      NetReduce(link, group, source).all_reduce(std::span(values).subspan(source, 1));
    });
    CHECK(values == std::vector{7, 7, 7});
  }
}

TEST_CASE("A client splits a long vector, and compares each value") {
  const Group group{.keys = 11, .window = 2, .bytes = 16};
  Network network(group, 7);
  Client client(network.add_host(), group, 0, patient);
  std::vector<int> values(9);
  std::iota(values.begin(), values.end(), -4);
  client.apply(Operation::write, 2, std::span(values));
  values.assign(9, 100);
  client.apply(Operation::compare_add, 2, std::span(values),
               std::vector{0, -3, 0, 0, 0, 0, 0, 0, 4});
  client.apply(Operation::read, 2, std::span(values));
  CHECK(values == std::vector{-4, 97, -2, -1, 100, 1, 2, 3, 104});
  CHECK(client.apply(Operation::compare_swap, 10, 5, 104) == 104);
  CHECK(client.apply(Operation::read, 10, 0) == 5);
  CHECK_THROWS_WITH(client.apply(Operation::read, 11, 0), says("key 11 is past the group's 11"));
  CHECK_THROWS_WITH(client.apply(Operation::sum, 0, 0), says("is no update"));
  CHECK_THROWS_WITH(client.apply(Operation::compare_swap, 0, std::span(values)),
                    says("takes 9 expected values, not 0"));
}

TEST_CASE("A client that cannot go on says why") {
  const Group group{.id = 9, .sources = 2, .bytes = 16};
  Network network(group, 8, 0);
  auto& link = network.add_host();
  CHECK_THROWS_WITH(Client(link, group, 2), "group 9, source 2: the source is 2, not 0 to 1");
  CHECK_THROWS_WITH(Client(link, {.id = 8}, 0), says("no answer from the switch in 10 s"));
  CHECK(link.now() == std::chrono::seconds(10));
  CHECK_THROWS_WITH(Client(link, {.id = 9, .sources = 2}, 0), says("16 bytes, not 64 and 1024"));
  CHECK_THROWS_WITH(NetReduce(link, group, 0), says("the other sources did not all join in 10 s"));

  NetSequencer replaced(link, group, 0);
  NetSequencer current(network.add_host(), group, 0);
  CHECK_THROWS_AS(replaced.next(), Timeout);
  CHECK_THROWS_WITH(replaced.next(), says("make a new client"));
  CHECK(current.next(0, 10) == current.epoch());
  CHECK(current.next() == current.epoch() + 10);

  const auto unequal = [&](std::uint16_t source, Link& own) {
    std::vector<int> values(std::size_t{4} * (1U + source));
    NetReduce(own, group, source).all_reduce(std::span(values));
  };
  CHECK_THROWS_WITH(network.run(2, unequal), says("made another call"));

  network.node = Switch({group});  // Its counter is 0 again, which must not be given out.
  CHECK_THROWS_WITH(current.next(), says("stopped or restarted"));
}

}  // namespace sinc_clients_test
