// Usage: sinc_host sequence|reduce|lock proxy|switch ADDRESS SOURCE REQUESTS
// One of the four hosts of tests/system/test_sinc_udp.py, on a link that it makes unreliable.
#include <array>
#include <iostream>
#include <memory>
#include <random>

#include <innet/io/sinc/link.hpp>
#include <innet/sinc/lock.hpp>
#include <innet/sinc/reduce.hpp>
#include <innet/sinc/sequencer.hpp>

namespace sinc_host {

namespace sinc = innet::sinc;

/// In each direction a fifth of the messages are lost, a fifth of the rest come twice, and a fifth
/// of the copies change places with an earlier one that was held back.
class BadLink : public sinc::Link {
 public:
  BadLink(sinc::Link& real, unsigned seed) : real_(real), random_(seed) {}

  void send(sinc::ConstBytes message) override {
    carry(message, held_out_, [&](const Message& copy) { real_.send(copy); });
  }

  sinc::ConstBytes receive(sinc::Duration wait) override {
    if (inbox_.empty()) {
      carry(real_.receive(wait), held_in_, [&](const Message& copy) { inbox_.push_back(copy); });
    }
    if (inbox_.empty()) return {};
    last_ = std::move(inbox_.back());
    inbox_.pop_back();
    return last_;
  }

 private:
  using Message = std::vector<std::uint8_t>;
  using Held = std::array<Message, 8>;

  bool fault() { return random_() % 5 == 0; }

  void carry(sinc::ConstBytes message, Held& held, const auto& deliver) {
    if (message.empty() || fault()) return;
    for (int copies = fault() ? 2 : 1; copies > 0; --copies) {
      Message copy(message.begin(), message.end());
      if (fault()) copy.swap(held[random_() % held.size()]);
      if (!copy.empty()) deliver(copy);
    }
  }

  sinc::Link& real_;
  std::mt19937 random_;
  Held held_out_;
  Held held_in_;
  std::vector<Message> inbox_;
  Message last_;
};

const sinc::Group shape{.id = 1, .sources = 4, .keys = 8, .window = 64, .bytes = 16};

/// Prints the numbers, less the epoch.
void sequence(sinc::NetSequencer sequencer, std::size_t requests) {
  std::vector<std::uint64_t> numbers(requests);
  for (auto& number : std::span(numbers).first(20)) number = sequencer.next();
  sequencer.fill(std::span(numbers).subspan(20));
  for (const auto number : numbers) std::cout << number - sequencer.epoch() << '\n';
}

/// Prints the sums, of which a request has two.
void reduce(sinc::NetReduce reducer, std::uint16_t source, std::size_t requests) {
  std::vector<std::uint64_t> values(2 * requests);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (i + 1) * (0x9e37'79b9'7f4a'7c15 >> source);
  }
  reducer.all_reduce(std::span(values));
  for (const auto value : values) std::cout << value << '\n';
}

/// Prints "TIME LOCK EVENT" after it takes or is refused a lock, and before it gives one up.
/// All processes have the same steady clock.
void lock(sinc::NetLock locks, sinc::Link& link, std::uint16_t source, std::size_t requests) {
  std::mt19937 random(source);
  for (std::size_t made = 0; made < requests || !locks.held().empty(); ++made) {
    const auto number = made < requests ? static_cast<std::uint32_t>(random() % locks.size())
                                        : locks.held().begin()->first;
    const auto say = [&](const char* event) {
      std::cout << link.now().count() << ' ' << number << ' ' << event << '\n';
    };
    if (locks.held().contains(number)) {
      say("unlock");
      locks.unlock(number);
    } else if (random() % 2 == 0) {
      say(locks.try_lock(number) ? "exclusive" : "refused");
    } else {
      say(locks.try_lock(number, sinc::LockMode::shared) ? "shared" : "refused");
    }
  }
}

void run(const std::vector<std::string>& words) {
  const sinc::Peer to = sinc::parse_peer(words.at(3));
  const auto source = static_cast<std::uint16_t>(std::stoul(words.at(4)));
  const std::size_t requests = std::stoul(words.at(5));
  std::unique_ptr<sinc::Link> real;
  if (words[2] == "proxy") {
    real = std::make_unique<sinc::ProxyLink>(to);
  } else {
    real = std::make_unique<sinc::SwitchLink>(to, shape.path);
  }
  BadLink link(*real, source);
  const sinc::ClientOptions options{.retry = std::chrono::microseconds(300),
                                    .timeout = std::chrono::seconds(60),
                                    .first_sequence = 0xffff'ff00};
  if (words[1] == "sequence") sequence({link, shape, source, options}, requests);
  if (words[1] == "reduce") reduce({link, shape, source, options}, source, requests);
  if (words[1] == "lock") lock({link, shape, source, options}, link, source, requests);
}

}  // namespace sinc_host

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  sinc_host::run({argv, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
