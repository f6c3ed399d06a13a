#pragma once

#include <innet/driver/packets.hpp>

#include "flags.hpp"

/// The commands that read packets, or serve them.
namespace innet::cli {

inline void add_classify(CLI::App& app) {
  static std::string rules, trace;
  static LoadOptions reading{.unpack = unpack};
  static MatchOptions options;
  auto& command = add_command(app, "classify", "Print the first rule that each header matches",
                              "  innet classify acl.rules acl.trace\n"
                              "  innet classify acl.rules traffic.pcap --all");
  command.add_option("RULES", rules, "IPv4 or IPv6 rules, in ClassBench's format")->required();
  command.add_option("TRACE", trace, "A ClassBench trace, a capture, or - for standard input")
      ->required();
  auto* all = command.add_flag("--all", options.all, "Print every rule that matches");
  add_kernel_flag(command, options.kernel);
  add_rule_flags(command, reading.rules);
  command
      .add_option("--abv", options.abv,
                  "Use the ABV paper's classifier, with this aggregation size (the paper's is 10)")
      ->check(CLI::PositiveNumber)
      ->excludes(all);
  command.callback([] {
    Source source = load_rules_source(rules, reading);
    HeldOutput out;
    hold(write_matches(out, std::move(source), Input(trace, unpack), options));
    out.release();
  });
}

inline void add_features(CLI::App& app) {
  static std::string capture;
  static std::optional<std::string> fields;
  auto& command = add_command(app, "features", "Print each packet's fields as CSV",
                              "  innet features traffic.pcap --fields ip.len,ip.proto,l4.dstport\n"
                              "  innet features traffic.pcapng.gz > rows.csv");
  command.add_option("CAPTURE", capture, "pcap or pcapng, or - for standard input")->required();
  command.add_option("--fields", fields, "Wireshark's names, with commas between (default all)");
  command.callback([] {
    HeldOutput out;
    hold(write_features(out, Input(capture, unpack), fields));
    out.release();
  });
}

inline void add_xdp(CLI::App& app) {
  static XdpArguments arguments;
  auto* command = app.add_subcommand("xdp", "Run a compiled model on a network interface");
  command->footer(
      "SIGHUP swaps in what OBJECT then holds. SIGINT and SIGTERM detach.\n\n"
      "Examples:\n"
      "  innet compile model.json --schema schema.json --target xdp -o out\n"
      "  clang -O2 -g -target bpf -c out/main.c -o model.o\n"
      "  innet xdp model.o veth0 --drop attack");
  command->add_option("OBJECT", arguments.object, "What clang made of main.c")->required();
  command->add_option("INTERFACE", arguments.interface, "The network interface")->required();
  command->add_option("--drop", arguments.drop, "A class to drop; may be repeated")
      ->allow_extra_args(false);
  command->add_flag("--drop-unlabelled", arguments.drop_unlabelled,
                    "Drop the packets that the model cannot take");
  command->add_option("--interval", arguments.interval, "Seconds between counts; 0 for the last")
      ->check(CLI::Range(0, 86'400))
      ->capture_default_str();
  command->callback([] { serve_xdp(arguments); });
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

  static SincArguments arguments;
  const auto add = [&](const char* name, const char* summary, void (*run)(const SincArguments&)) {
    return parent->add_subcommand(name, summary)->callback([run] { run(arguments); });
  };
  auto* serve = add("serve", "Be a switch, on UDP with VXLAN-GPE", run_sinc_serve);
  auto* forward = add("forward", "Be a forwarder of NSH", run_sinc_forward);
  auto* ingress = add("ingress", "Put hosts' UDP datagrams into NSH", run_sinc_ingress);
  auto* egress = add("egress", "Take datagrams out of NSH, and deliver them", run_sinc_egress);
  auto* p4 = add("p4", "Write the switch in P4, for v1model", run_sinc_p4);
  add("dissector", "Print a Wireshark plugin", run_sinc_dissector);

  for (auto* command : {serve, ingress, p4}) {
    command->add_option("GROUPS", arguments.groups, "The groups, as JSON")->required();
  }
  for (auto* command : {serve, forward, ingress, egress}) {
    command->add_option("--listen", arguments.listen, "Its address; port 0 takes any that is free")
        ->required(command == ingress || command == egress);
  }
  for (auto* command : {serve, forward}) {
    command->get_option("--listen")->capture_default_str();
    command->add_option("--route", arguments.routes, "PATH/INDEX=ADDRESS: where those packets go")
        ->allow_extra_args(false)
        ->required(command == forward);
  }
  for (auto* command : {serve, p4}) {
    command->add_option("--next", arguments.next, "Where answers go that do not turn back");
  }
  ingress->add_option("--next", arguments.next, "The first forwarder or switch")->required();
  ingress->add_option("--receiver", arguments.receiver, "The host that gets results with L clear");
  p4->add_option("-o,--output", arguments.directory, "The directory to write to")->required();
}

}  // namespace innet::cli
