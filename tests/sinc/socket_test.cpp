#include <random>
#include <vector>

#include <innet/io/sinc/link.hpp>

#include "support/catch.hpp"

// tests/system/test_sinc_runs.py looks at the packets on a wire.
namespace sinc_socket_test {

using namespace innet::sinc;
using Message = std::vector<std::uint8_t>;

TEST_CASE("Datagrams arrive whole and in order, whichever of them are sent as runs") {
  std::mt19937 random(1);
  const std::array<std::size_t, 5> sizes{1, 48, 48, 1'100, detail::max_datagram};
  UdpSocket sender(parse_peer("0"));
  std::array<UdpSocket, 2> receivers{UdpSocket(parse_peer("0")), UdpSocket(parse_peer("0"))};
  for (int round = 0; round < 200; ++round) {
    std::array<std::vector<Message>, 2> sent;
    std::size_t size = 48;
    // An unprivileged socket holds about 200 kB.
    for (std::size_t count = random() % 100, bytes = 0; count > 0 && bytes < 90'000; --count) {
      if (random() % 8 == 0) size = sizes.at(random() % sizes.size());
      bytes += size;
      const auto to = random() % 4 / 3;
      Message& message = sent.at(to).emplace_back(size, static_cast<std::uint8_t>(random()));
      message.back() = static_cast<std::uint8_t>(count);
      sender.send(receivers.at(to).local(), detail::copy_of(message));
    }
    sender.flush();
    for (std::size_t r = 0; r < receivers.size(); ++r) {
      std::vector<Message> received;
      while (received.size() < sent.at(r).size()) {
        const auto datagram = receivers.at(r).receive(std::chrono::seconds(30));
        REQUIRE((datagram && !datagram->cut && datagram->from.port == sender.local().port));
        received.emplace_back(datagram->bytes.begin(), datagram->bytes.end());
      }
      REQUIRE((received == sent.at(r)));
      REQUIRE(!receivers.at(r).receive(Duration()));
    }
  }
  CHECK(sender.unsent() == 0);
}

TEST_CASE("A run that cannot be sent counts each datagram, and holds up no other") {
  UdpSocket sender(parse_peer("0"));
  UdpSocket receiver(parse_peer("0"));
  const Message message(48);
  for (int i = 0; i < 3; ++i) sender.send(parse_peer("127.0.0.1:0"), detail::copy_of(message));
  sender.send(receiver.local(), detail::copy_of(message));
  sender.flush();
  CHECK(sender.unsent() == 3);
  CHECK(receiver.receive(std::chrono::seconds(30)));
}

TEST_CASE("An idle socket waits for as long as it is asked, whether or not it looks first") {
  UdpSocket socket(parse_peer("0"));
  for (const int microseconds : {200, 200, 10, 50, 200, 60, 200, 200}) {
    const Duration wait = std::chrono::microseconds(microseconds);
    const auto start = std::chrono::steady_clock::now();
    CHECK(!socket.receive(wait));
    CHECK(std::chrono::steady_clock::now() - start >= wait);
  }
}

}  // namespace sinc_socket_test
