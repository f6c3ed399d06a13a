// Usage: sinc_puppet GROUPS ADDRESS SOURCE
// A client of the file's first group, for tests/system/sinc_scenes.py. Each line of standard input
// is a call. Each line of output is its result, or "error" and the message.
//
//   next COUNT                       NetSequencer's.
//   try N, held N, token N           NetLock's.
//   float BITS..., double BITS...    NetReduce's, with each value's bits in decimal.
//   replay                           Sends all that it has ever sent, again.
#include <bit>
#include <iostream>
#include <optional>
#include <sstream>

#include <innet/io/sinc/groups.hpp>
#include <innet/io/sinc/link.hpp>
#include <innet/sinc/lock.hpp>
#include <innet/sinc/reduce.hpp>
#include <innet/sinc/sequencer.hpp>

namespace sinc_puppet {

namespace sinc = innet::sinc;
using Numbers = std::vector<std::uint64_t>;

class RecordingLink : public sinc::SwitchLink {
 public:
  using SwitchLink::SwitchLink;

  void send(sinc::ConstBytes message) override {
    sent_.emplace_back(message.begin(), message.end());
    SwitchLink::send(message);
  }

  void replay() {
    for (const auto& message : sent_) {
      SwitchLink::send(message);
      receive(std::chrono::milliseconds(1));
    }
  }

 private:
  std::vector<std::vector<std::uint8_t>> sent_;
};

class Puppet {
 public:
  Puppet(const sinc::Group& group, const sinc::Peer& to, std::uint16_t source)
      : group_(group), link_(to, group.path), source_(source) {}

  Numbers call(const std::string& name, const Numbers& numbers) {
    if (name == "float") return sum<float, std::uint32_t>(numbers);
    if (name == "double") return sum<double, std::uint64_t>(numbers);
    if (name == "next") return {made(sequencer_).next(0, numbers.at(0))};
    if (name == "replay") {
      link_.replay();
      return {};
    }
    const auto lock = static_cast<std::uint32_t>(numbers.at(0));
    if (name == "try") return {made(locks_).try_lock(lock) ? 1U : 0U};
    if (name == "held") return {made(locks_).held().count(lock)};
    return {made(locks_).token(lock)};
  }

 private:
  template <class Client>
  Client& made(std::optional<Client>& client) {
    if (client) return *client;
    return client.emplace(link_, group_, source_);
  }

  template <class Float, class Bits>
  Numbers sum(Numbers numbers) {
    std::vector<Float> values;
    for (const auto bits : numbers) values.push_back(std::bit_cast<Float>(static_cast<Bits>(bits)));
    made(reduce_).all_reduce(std::span(values));
    for (std::size_t i = 0; i < values.size(); ++i) numbers[i] = std::bit_cast<Bits>(values[i]);
    return numbers;
  }

  sinc::Group group_;
  RecordingLink link_;
  std::uint16_t source_;
  std::optional<sinc::NetSequencer> sequencer_;
  std::optional<sinc::NetLock> locks_;
  std::optional<sinc::NetReduce> reduce_;
};

void obey(Puppet& puppet, const std::string& line) {
  std::istringstream words(line);
  std::string name;
  words >> name;
  Numbers numbers;
  for (std::uint64_t number = 0; words >> number;) numbers.push_back(number);
  try {
    for (const auto result : puppet.call(name, numbers)) std::cout << result << ' ';
  } catch (const innet::Error& error) {
    std::cout << "error " << error.what();
  }
  std::cout << std::endl;
}

}  // namespace sinc_puppet

int main(int argc, char** argv) try {
  if (argc != 4) throw innet::Error("usage: sinc_puppet GROUPS ADDRESS SOURCE");
  sinc_puppet::Puppet puppet(innet::sinc::load_groups(argv[1]).front(),
                             innet::sinc::parse_peer(argv[2]),
                             static_cast<std::uint16_t>(std::stoul(argv[3])));
  for (std::string line; std::getline(std::cin, line);) sinc_puppet::obey(puppet, line);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
