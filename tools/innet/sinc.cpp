#include "sinc.hpp"

#include <atomic>
#include <csignal>
#include <iostream>
#include <memory>
#include <set>

#include <innet/codegen/sinc_dissector.hpp>
#include <innet/codegen/sinc_p4.hpp>
#include <innet/io/sinc/groups.hpp>
#include <innet/io/sinc/serve.hpp>

#include "output.hpp"

namespace innet::cli {
namespace {

struct SincArguments {
  std::string groups;
  std::string listen = "127.0.0.1:4790";
  std::optional<std::string> next;
  std::optional<std::string> receiver;
  std::vector<std::string> routes;
  std::string directory;
};

std::atomic<bool> sinc_stopping = false;

sinc::Peer listening_peer(const SincArguments& arguments) {
  return detail::at_place("--listen", [&] { return sinc::parse_peer(arguments.listen); });
}

sinc::Peer parse_destination(std::string_view text) {
  const sinc::Peer peer = sinc::parse_peer(text);
  if (peer.port == 0) detail::fail("port 0 cannot be sent to");
  return peer;
}

/// A peer that the listening socket can send to.
sinc::Peer remote_peer(std::string_view option, std::string_view text,
                       const SincArguments& arguments) {
  const sinc::Peer local = listening_peer(arguments);
  return detail::at_place(option, [&] {
    const sinc::Peer peer = parse_destination(text);
    if (peer == local) detail::fail("it is where this process listens");
    if (sinc::detail::is_ipv4(peer.address) != sinc::detail::is_ipv4(local.address)) {
      detail::fail("it must have the IP version of --listen");
    }
    if (sinc::detail::is_loopback(local.address) && !sinc::detail::is_loopback(peer.address)) {
      detail::fail("it cannot be reached from loopback; give --listen another address");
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
  const auto path = detail::parse_number<std::uint32_t>(label.substr(0, slash));
  const auto index = detail::parse_number<std::uint8_t>(label.substr(slash + 1));
  if (equals == std::string_view::npos || slash == std::string_view::npos || !path || !index) {
    detail::fail("--route: ", detail::quote(text), " is not like 1/255=127.0.0.1:4790");
  }
  const sinc::Peer next = remote_peer("--route", text.substr(equals + 1), arguments);
  detail::at_place("--route", [&] { node.route(*path, *index, next); });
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

void run_sinc_serve(const SincArguments& arguments) {
  run_sinc_switch(arguments, sinc::load_groups(arguments.groups));
}

void run_sinc_forward(const SincArguments& arguments) { run_sinc_switch(arguments, {}); }

void run_sinc_ingress(const SincArguments& arguments) {
  sinc::IngressProxy proxy(sinc::load_groups(arguments.groups));
  const sinc::Peer next = remote_peer("--next", arguments.next.value_or(""), arguments);
  std::optional<sinc::Peer> receiver;
  if (arguments.receiver) receiver = remote_peer("--receiver", *arguments.receiver, arguments);
  if (receiver.value_or(listening_peer(arguments)).port == sinc::detail::roce_port) {
    detail::fail(receiver ? "--receiver" : "--listen",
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
    next = detail::at_place("--next", [&] { return parse_destination(*arguments.next); });
  }
  StagedDirectory directory(arguments.directory);
  directory.add("main.p4", [&](std::ostream& out) {
    detail::at_place(arguments.groups, [&] { sinc::emit_p4(out, groups); });
  });
  directory.add("commands.txt",
                [&](std::ostream& out) { sinc::emit_p4_commands(out, groups, next); });
  std::cout << directory.commit() << '\n';
}

void run_sinc_dissector(const SincArguments& /*arguments*/) { sinc::emit_dissector(std::cout); }

}  // namespace

CLI::App* add_sinc(CLI::App& app) {
  auto* const parent = app.add_subcommand("sinc", "Run or generate the parts of a SINC network");
  parent->require_subcommand(0, 1);
  parent->footer(
      "Examples:\n"
      "  innet sinc serve groups.json\n"
      "  innet sinc serve groups.json --next 4792\n"
      "  innet sinc ingress groups.json --listen 4000 --next 4790\n"
      "  innet sinc egress --listen 4792\n"
      "  innet sinc forward --listen 4793 --route 1/255=4790\n"
      "  innet sinc p4 groups.json -o out\n"
      "  innet sinc dissector > sinc.lua\n\n"
      "An address is like 192.0.2.1:4790 or [::1]:4790, or is a port of 127.0.0.1.\n"
      "Nothing is authenticated: listen only on a network that you trust.");
  parent->callback([parent] {
    if (!parent->get_subcommands().empty()) return;
    detail::fail("give a sinc command: serve, forward, ingress, egress, p4 or dissector");
  });

  const auto arguments = std::make_shared<SincArguments>();
  const auto add = [&](const char* name, const char* summary, void (*run)(const SincArguments&)) {
    return parent->add_subcommand(name, summary)->callback([arguments, run] { run(*arguments); });
  };
  auto* serve = add("serve", "Be a switch, on UDP with VXLAN-GPE", run_sinc_serve);
  auto* forward = add("forward", "Be a forwarder of NSH", run_sinc_forward);
  auto* ingress = add("ingress", "Put hosts' UDP datagrams into NSH", run_sinc_ingress);
  auto* egress = add("egress", "Take datagrams out of NSH, and deliver them", run_sinc_egress);
  auto* p4 = add("p4", "Write the switch in P4, for v1model", run_sinc_p4);
  add("dissector", "Print a Wireshark plugin", run_sinc_dissector);

  for (auto* command : {serve, ingress, p4}) {
    command->add_option("GROUPS", arguments->groups, "The groups, as JSON")->required();
  }
  for (auto* command : {serve, forward, ingress, egress}) {
    command->add_option("--listen", arguments->listen, "Its address; port 0 takes any that is free")
        ->required(command == ingress || command == egress);
  }
  for (auto* command : {serve, forward}) {
    command->get_option("--listen")->capture_default_str();
    command->add_option("--route", arguments->routes, "PATH/INDEX=ADDRESS: where those packets go")
        ->allow_extra_args(false)
        ->required(command == forward);
  }
  for (auto* command : {serve, p4}) {
    command->add_option("--next", arguments->next, "Where answers go that do not turn back");
  }
  ingress->add_option("--next", arguments->next, "The first forwarder or switch")->required();
  ingress->add_option("--receiver", arguments->receiver, "The host that gets results with L clear");
  p4->add_option("-o,--output", arguments->directory, "The directory to write to")->required();
  return parent;
}

}  // namespace innet::cli
