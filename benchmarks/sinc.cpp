// Prints SINC's table in docs/reference/performance.md. With the arguments WINDOW COUNT, it times
// the sequencer for interfaces/sinc.py instead.
#include <future>
#include <iomanip>
#include <iostream>

#include <innet/io/sinc/serve.hpp>
#include <innet/sinc/sequencer.hpp>

#include "sinc/requests.hpp"
#include "timing.hpp"

namespace sinc_benchmark {

namespace sinc = innet::sinc;
using sinc::Operation;
using sinc_support::Packet;

constexpr std::size_t payload_bytes = 1024;
constexpr int turns = 15;

void row(std::string_view name, double rate, std::string_view unit, double ratio = 0) {
  std::cout << std::fixed << std::setprecision(rate < 1 ? 3 : 2) << "| " << name << " | " << rate
            << ' ' << unit << " | " << std::setprecision(2);
  if (ratio != 0) std::cout << ratio << ' ';
  std::cout << '|' << std::endl;
}

/// The compiler must take it that the memory is read and changed.
void touch(const void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

Packet sum_request(const sinc::Group& group) {
  return sinc_support::request(group, 0, 0, Operation::sum, std::vector<int>(payload_bytes / 4, 1));
}

Packet add_request(const sinc::Group& group) {
  return sinc_support::request<std::uint64_t>(group, 0, 0, Operation::fetch_add, {1});
}

/// Makes the nth request from a like one: the sources take turns, and SeqNum counts their rounds.
void number(std::uint8_t* packet, const Packet& model, std::uint32_t n, std::uint32_t sources) {
  std::memcpy(packet, model.data(), sinc::nsh_bytes);
  sinc::detail::put<std::uint16_t>(packet + sinc::nsh_bytes + 6, n % sources);
  sinc::detail::put<std::uint32_t>(packet + sinc::nsh_bytes + 8, n / sources);
}

void check_all_new(const sinc::Counters& counters) {
  std::uint64_t all = counters.duplicates;
  for (const auto count : counters.packets) all += count;
  if (all != counters[sinc::Drop::none]) throw innet::Error("a request was dropped or repeated");
}

/// Each pass takes one window of packets from every source, where a NIC might have left them.
void sum_beside_memcpy() {
  constexpr std::uint16_t sources = 8;
  const sinc::Group group{.sources = sources};
  const Packet model = sum_request(group);
  const std::uint32_t count = std::uint32_t{sources} * group.window;
  sinc::detail::Vectors packets(count, model.size());
  for (std::size_t i = 0; i < count; ++i) std::memcpy(packets[i], model.data(), model.size());
  sinc::detail::Vectors totals(group.window, payload_bytes);
  volatile std::size_t unknown_size = payload_bytes;  // So that the C library's memcpy is called.
  const auto each_payload = [&](auto loop) {
    return [&, loop] {
      const std::size_t size = unknown_size;
      for (std::size_t i = 0; i < count; ++i) {
        loop(totals[i / sources], packets[i] + model.size() - payload_bytes, size);
        touch(totals[0]);
      }
    };
  };
  sinc::Switch node = sinc_support::joined_switch(group);
  std::uint32_t n = 0;
  const auto whole = [&] {
    for (std::size_t i = 0; i < count; ++i) {
      number(packets[i], model, n++, sources);
      node.process({packets[i], model.size()}, {},
                   [](const sinc::Peer&, sinc::ConstBytes answer) { touch(answer.data()); });
    }
  };
  const auto add =
      sinc::detail::fast_combines<sinc::detail::Add>(innet::supported_kernels().back());
  const auto copy = [](void* to, const void* from, std::size_t size) {
    std::memcpy(to, from, size);
  };
  const auto seconds =
      benchmark::take_turns({each_payload(copy), each_payload(add[1]), whole}, turns);
  check_all_new(node.counters());
  const std::array names{"`memcpy`, 1 kB", "SUM's loop, 1 kB",
                         "SUM through `Switch::process`, 1 kB"};
  for (std::size_t p = 0; p < names.size(); ++p) {
    row(names[p], count * 1e-9 * payload_bytes / benchmark::median(seconds[p]), "GB/s",
        p == 0 ? 0 : benchmark::median_ratio(seconds[0], seconds[p]));
  }
}

void in_process() {
  constexpr std::uint32_t count = 1024;
  const sinc::Group group{.bytes = 16};
  const Packet model = add_request(group);
  Packet packet = model;
  Packet frame(sinc::vxlan_gpe_bytes + model.size());
  const auto encode = [&] {
    for (std::uint32_t i = 0; i < count; ++i) {
      std::array<std::uint8_t, sinc::header_bytes> context{};
      sinc::write_header(context, {true, 1, 1, 0, i, Operation::fetch_add});
      const sinc::Bytes nsh = sinc::Bytes(frame).subspan(sinc::write_vxlan_gpe(frame, {i}));
      const std::size_t at = sinc::write_nsh(nsh, {.path = i, .context = context});
      sinc::write_operands(nsh.subspan(at), {sinc::Type::u64, 1, i});
      touch(frame.data());
    }
  };
  const auto decode = [&] {
    for (std::uint32_t i = 0; i < count; ++i) {
      const auto tunnel = sinc::read_vxlan_gpe(frame);
      const auto nsh = sinc::read_nsh(tunnel->payload);
      const auto header = sinc::read_header(nsh->context);
      const auto operands = sinc::read_operands(tunnel->payload.subspan(sinc::nsh_bytes), *header);
      if (!operands) throw innet::Error("a frame could not be read");
      for (const void* part : std::array<const void*, 3>{&nsh, &header, &operands}) touch(part);
    }
  };
  sinc::Switch node = sinc_support::joined_switch(group);
  std::uint32_t n = 0;
  const auto sequence = [&] {
    for (std::uint32_t i = 0; i < count; ++i) {
      std::memcpy(packet.data(), model.data(), model.size());
      number(packet.data(), model, n++, 1);
      node.process(packet, {}, [](const sinc::Peer&, sinc::ConstBytes out) { touch(out.data()); });
    }
  };
  const auto seconds = benchmark::take_turns({encode, decode, sequence}, turns);
  check_all_new(node.counters());
  const std::array names{"Codec, writing", "Codec, reading", "Sequencer, in `Switch::process`"};
  for (std::size_t p = 0; p < names.size(); ++p) {
    row(names[p], count * 1e-6 / benchmark::median(seconds[p]), "M/s");
  }
}

/// Times `client(address)` against a server on another thread: `node`, or with none an echo.
double serving(sinc::Switch* node, const std::function<void(const sinc::Peer&)>& client) {
  sinc::UdpSocket socket(sinc::parse_peer("0"));
  std::atomic<bool> stop = false;
  auto server = std::async(std::launch::async, [&] {
    if (node != nullptr) sinc::serve(socket, *node, stop);
    while (!stop) {
      const auto in = socket.receive(std::chrono::milliseconds(100));
      if (in) socket.send(in->from, sinc::detail::copy_of(in->bytes));
    }
  });
  const auto timed = [&] { return benchmark::seconds_for([&] { client(socket.local()); }); };
  auto wall = std::async(std::launch::async, timed);
  wall.wait();
  stop = true;
  server.get();
  return wall.get();
}

/// Keeps 128 requests unanswered.
void flood(const sinc::Peer& to, const Packet& model, std::uint16_t sources, std::uint32_t count) {
  sinc::UdpSocket socket(sinc::parse_peer("0"));
  for (std::uint32_t sent = 0, answered = 0; answered < count; ++answered) {
    for (; sent < count && sent - answered < 128; ++sent) {
      socket.send(to, [&](sinc::Bytes out) {
        const std::size_t size = sinc::write_vxlan_gpe(out, {0, model});
        number(&out[sinc::vxlan_gpe_bytes], model, sent, sources);
        return size;
      });
    }
    if (!socket.receive(std::chrono::seconds(5))) throw innet::Error("a datagram was lost");
  }
}

void switch_beside_echo(std::string_view name, Packet (*request)(const sinc::Group&)) {
  constexpr std::uint32_t count = 40'000;
  const sinc::Group group{.sources = 8};
  const auto client = [&](const sinc::Peer& to) {
    flood(to, request(group), group.sources, count);
  };
  std::array<std::vector<double>, 2> seconds;
  for (int turn = 0; turn < turns; ++turn) {
    sinc::Switch node = sinc_support::joined_switch(group);
    seconds[0].push_back(serving(nullptr, client));
    seconds[1].push_back(serving(&node, client));
    check_all_new(node.counters());
  }
  using innet::detail::concat;
  row(concat("UDP echo, ", name), count * 1e-6 / benchmark::median(seconds[0]), "M/s");
  row(concat("UDP switch, ", name), count * 1e-6 / benchmark::median(seconds[1]), "M/s",
      benchmark::median_ratio(seconds[0], seconds[1]));
}

/// The nanoseconds for each of `count` numbers, with `window` requests in flight.
double sequencer_over_udp(std::uint16_t window, std::size_t count) {
  const sinc::Group group{.window = window, .bytes = 16};
  std::vector<std::uint64_t> numbers(count);
  double seconds = 0;
  sinc::Switch node({group});
  serving(&node, [&](const sinc::Peer& to) {
    sinc::SwitchLink link(to, group.path);
    sinc::NetSequencer sequencer(link, group, 0);  // It waits for a lease, which is not timed.
    seconds = benchmark::seconds_for([&] { sequencer.fill(numbers); });
  });
  if (numbers.back() - numbers.front() != count - 1) throw innet::Error("the numbers are wrong");
  return 1e9 * seconds / static_cast<double>(count);
}

}  // namespace sinc_benchmark

int main(int count, char** arguments) try {
  namespace rows = sinc_benchmark;
  if (count == 3) {
    const auto window = static_cast<std::uint16_t>(std::stoul(arguments[1]));
    std::cout << rows::sequencer_over_udp(window, std::stoul(arguments[2])) << '\n';
    return 0;
  }
  std::cout << "| Work | Rate | Ratio to its peer |\n|---|--:|--:|\n";
  rows::sum_beside_memcpy();
  rows::in_process();
  rows::switch_beside_echo("FA's 48 bytes", rows::add_request);
  rows::switch_beside_echo("SUM's 1 kB", rows::sum_request);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
