#include <atomic>
#include <csignal>
#include <set>
#include <sstream>

#include <innet/codegen/sinc_dissector.hpp>
#include <innet/codegen/sinc_p4.hpp>
#include <innet/io/sinc/groups.hpp>
#include <innet/io/sinc/serve.hpp>

#include "command.hpp"
#include "console.hpp"

namespace innet::cli {
namespace {

std::atomic<bool> sinc_stopping = false;

sinc::Peer listening_peer(const SincArguments& arguments) {
  return about("--listen", [&] { return sinc::parse_peer(arguments.listen); });
}

sinc::Peer parse_destination(std::string_view text) {
  const sinc::Peer peer = sinc::parse_peer(text);
  if (peer.port == 0) throw Error("port 0 cannot be sent to");
  return peer;
}

/// A peer that the listening socket can send to.
sinc::Peer remote_peer(const std::string& option, std::string_view text,
                       const SincArguments& arguments) {
  const sinc::Peer local = listening_peer(arguments);
  return about(option, [&] {
    const sinc::Peer peer = parse_destination(text);
    if (peer == local) throw Error("it is where this process listens");
    if (sinc::is_ipv4(peer.address) != sinc::is_ipv4(local.address)) {
      throw Error("it must have the IP version of --listen");
    }
    if (sinc::is_loopback(local.address) && !sinc::is_loopback(peer.address)) {
      throw Error("it cannot be reached from loopback; give --listen another address");
    }
    return peer;
  });
}

/// Serves until SIGINT or SIGTERM, and then prints the counters.
template <class... Parts>
void serve_until_stopped(const SincArguments& arguments, Parts&... parts) {
  sinc::UdpSocket socket(listening_peer(arguments));
  for (const int signal : {SIGINT, SIGTERM}) {
    static_cast<void>(std::signal(signal, [](int /*signal*/) { sinc_stopping = true; }));
  }
  std::cout << "listening on " << sinc::to_string(socket.local()) << std::endl;
  const sinc::Counters counters = sinc::serve(socket, parts..., sinc_stopping);
  std::cout << "accepted " << counters[sinc::Drop::none] << '\n';
  if (counters.duplicates != 0) std::cout << "duplicates " << counters.duplicates << '\n';
  for (std::size_t reason = 1; reason < counters.packets.size(); ++reason) {
    if (counters.packets[reason] == 0) continue;
    std::cout << "dropped " << sinc::drop_names[reason] << ' ' << counters.packets[reason] << '\n';
  }
}

void add_route(sinc::Switch& node, std::string_view text, const SincArguments& arguments) {
  const auto equals = text.find('=');
  const auto label = text.substr(0, equals);
  const auto slash = label.find('/');
  const auto path = whole_number<std::uint32_t>(label.substr(0, slash));
  const auto index = whole_number<std::uint8_t>(label.substr(slash + 1));
  if (equals == std::string_view::npos || slash == std::string_view::npos || !path || !index) {
    throw Error("--route: " + printable_name(text) + " is not like 1/255=127.0.0.1:4790");
  }
  const sinc::Peer next = remote_peer("--route", text.substr(equals + 1), arguments);
  about("--route", [&] { node.route(*path, *index, next); });
}

void run_sinc_switch(const SincArguments& arguments, const std::vector<sinc::Group>& groups) {
  sinc::Switch node(groups);
  if (arguments.next) {
    const sinc::Peer next = remote_peer("--next", *arguments.next, arguments);
    std::set<std::uint32_t> paths;
    for (const auto& group : groups) paths.insert(group.path);
    for (const auto path : paths) node.route(path, sinc::first_index - 1, next);
  }
  for (const auto& route : arguments.routes) add_route(node, route, arguments);
  serve_until_stopped(arguments, node);
}

}  // namespace

void run_sinc_serve(const SincArguments& arguments) {
  run_sinc_switch(arguments, sinc::load_groups(arguments.groups));
}

void run_sinc_forward(const SincArguments& arguments) { run_sinc_switch(arguments, {}); }

void run_sinc_ingress(const SincArguments& arguments) {
  sinc::IngressProxy proxy(sinc::load_groups(arguments.groups));
  const sinc::Peer next = remote_peer("--next", arguments.next.value_or(""), arguments);
  std::optional<sinc::Peer> receiver;
  if (arguments.receiver) receiver = remote_peer("--receiver", *arguments.receiver, arguments);
  if (receiver.value_or(listening_peer(arguments)).port == sinc::roce_port) {
    throw Error(std::string(receiver ? "--receiver" : "--listen") +
                ": datagrams to port 4791 are taken for RoCEv2; give another port");
  }
  serve_until_stopped(arguments, proxy, next, receiver);
}

void run_sinc_egress(const SincArguments& arguments) {
  sinc::EgressProxy proxy;
  serve_until_stopped(arguments, proxy);
}

void run_sinc_p4(const SincArguments& arguments) {
  const auto groups = sinc::load_groups(arguments.groups);
  std::optional<sinc::Peer> next;
  if (arguments.next) {
    next = about("--next", [&] { return parse_destination(*arguments.next); });
  }
  std::ostringstream program, commands;
  about(arguments.groups, [&] { sinc::emit_p4(program, groups); });
  sinc::emit_p4_commands(commands, groups, next);
  hold(write_files({{{"main.p4", program.str()}, {"commands.txt", commands.str()}}},
                   arguments.directory));
  std::cout << "wrote main.p4 and commands.txt to " << arguments.directory << '\n';
}

void run_sinc_dissector(const SincArguments& /*arguments*/) { sinc::emit_dissector(std::cout); }

}  // namespace innet::cli
