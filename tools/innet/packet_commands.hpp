#pragma once

#include <innet/driver/packets.hpp>
#include <innet/flow/table.hpp>

#include "flags.hpp"

/// The commands that read packets, or serve them.
namespace innet::cli {

inline void add_classify(CLI::App& app) {
  static std::string rules, trace;
  static LoadOptions reading{.unpack = unpack};
  static MatchOptions options;
  const Command command(app, "classify", "Print the first rule that each header matches");
  command.examples(
      "  innet classify acl.rules acl.trace\n"
      "  innet classify acl.rules traffic.pcap --all\n"
      "  innet classify rules.v4 traffic.pcap --chain INPUT --state new --actions");
  command.needed("RULES", rules,
                 "Rules of iptables, nftables (JSON), Cisco, OpenFlow or ClassBench, or prefixes");
  command.needed("TRACE", trace, "A ClassBench trace, a capture, or - for standard input");
  auto* all = command.flag("--all", options.all, "Print every rule that matches");
  command.flag("--actions", options.actions, "Print allow or deny")->excludes(all);
  add_threads_flag(command, options.threads);
  add_kernel_flag(command, options.kernel);
  add_rule_flags(command, reading.rules);
  add_firewall_flags(command, reading.firewall);
  command
      .option("--abv", options.abv,
              "Use the ABV paper's classifier, with this aggregation size (the paper's is 10)")
      ->check(CLI::PositiveNumber)
      ->excludes(all);
  command.runs([] {
    Source source = load_rules_source(rules, reading);
    HeldOutput out;
    hold(write_matches(out, std::move(source), Input(trace, unpack), options));
    out.release();
  });
}

inline void add_features(CLI::App& app) {
  static std::string capture;
  static std::optional<std::string> fields;
  static StateFlags state;
  const Command command(app, "features", "Print each packet's fields as CSV");
  command.examples(
      "  innet features traffic.pcap --fields ip.len,ip.proto,l4.dstport\n"
      "  innet features traffic.pcap --fields flow.packets,flow.gap,host.packets\n"
      "  innet features traffic.pcapng.gz > rows.csv");
  command.needed("CAPTURE", capture, "pcap or pcapng, or - for standard input");
  std::string help = "Any of these, with commas between (default: all of the headers):";
  auto names = HeaderField::names();
  const auto of_state = FlowField::names();
  names.insert(names.end(), of_state.begin(), of_state.end());
  for (const auto name : names) {
    const bool fits = help.find('\n') != std::string::npos && help.size() - help.rfind('\n') < 50;
    (help += fits ? ' ' : '\n') += name;
  }
  command.option("--fields", fields, help.c_str());
  state.add_to(command);
  command.runs([] {
    HeldOutput out;
    hold(write_features(out, Input(capture, unpack), fields, state.over()));
    out.release();
  });
}

inline void add_xdp(CLI::App& app) {
  static XdpArguments arguments;
  const Command command(app, "xdp", "Run a compiled model or rule set on a network interface");
  command.app().footer(
      "SIGHUP swaps in what OBJECT then holds, and keeps the flows. SIGUSR1 reads --policy again.\n"
      "SIGINT and SIGTERM detach. With a policy, standard output has only events, as JSON "
      "lines.\n\n"
      "Examples:\n"
      "  innet compile model.json --schema schema.json --target xdp -o out\n"
      "  clang -O2 -g -target bpf -c out/main.c -o model.o\n"
      "  innet xdp model.o veth0 --drop attack\n"
      "  innet xdp model.o eth0 eth1 --policy policy.json --metrics innet.prom");
  command.needed("OBJECT", arguments.object, "What clang made of main.c");
  command
      .needed("INTERFACE", arguments.interfaces,
              "One network interface, or several that share their flows")
      ->allow_extra_args();
  command.option("--policy", arguments.policy,
                 "Takes the place of the one that OBJECT was compiled with");
  command.option("--metrics", arguments.metrics, "A file to keep the counters in, for Prometheus");
  command.option("--drop", arguments.drop, "A class to drop; may be repeated");
  command.flag("--drop-unlabelled", arguments.drop_unlabelled,
               "Drop the packets that the model cannot take");
  command.flag("--every-packet", arguments.every_packet,
               "On a router, apply an input or forward chain to both kinds of packet");
  command.preset("--interval", arguments.interval, "Seconds between counts; 0 for the last")
      ->check(CLI::Range(0, 86'400));
  command.runs([] { serve_xdp(arguments); });
}

inline void add_sinc(CLI::App& app) {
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
    throw Error("give a sinc command: serve, forward, ingress, egress, p4 or dissector");
  });

  static SincArguments a;
  const auto add = [&](const char* name, const char* summary, void (*run)(const SincArguments&)) {
    const Command command(*parent, name, summary);
    command.runs([run] { run(a); });
    return command;
  };
  const auto serve = add("serve", "Be a switch, on UDP with VXLAN-GPE", run_sinc_serve);
  const auto forward = add("forward", "Be a forwarder of NSH", run_sinc_forward);
  const auto ingress = add("ingress", "Put hosts' UDP datagrams into NSH", run_sinc_ingress);
  const auto egress = add("egress", "Take datagrams out of NSH, and deliver them", run_sinc_egress);
  const auto p4 = add("p4", "Write the switch in P4, for v1model", run_sinc_p4);
  add("dissector", "Print a Wireshark plugin", run_sinc_dissector);

  constexpr auto listen = "Its address; port 0 takes any that is free";
  constexpr auto route = "PATH/INDEX=ADDRESS: where those packets go";
  for (const auto& own : {serve, ingress, p4})
    own.needed("GROUPS", a.groups, "The groups, as JSON");
  for (const auto& own : {serve, forward}) own.preset("--listen", a.listen, listen);
  for (const auto& own : {ingress, egress}) own.needed("--listen", a.listen, listen);
  serve.option("--route", a.routes, route);
  forward.needed("--route", a.routes, route);
  for (const auto& own : {serve, p4})
    own.option("--next", a.next, "Where answers go that do not turn back");
  ingress.needed("--next", a.next, "The first forwarder or switch");
  ingress.option("--receiver", a.receiver, "The host that gets results with L clear");
  p4.needed("-o,--output", a.directory, "The directory to write to");
}

}  // namespace innet::cli
