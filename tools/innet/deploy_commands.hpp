#pragma once

#include <atomic>
#include <csignal>
#include <cstdlib>

#include <innet/driver/deploy.hpp>
#include <innet/io/policy.hpp>
#include <innet/p4runtime/inventory.hpp>

#include "flags.hpp"
#include "grpc_module.hpp"

/// The commands that talk to live switches.
namespace innet::cli {

/// Which switches, and what they are to hold.
struct FleetFlags {
  Release release;
  std::optional<std::string> model, schema, policy, inventory;
  control::Endpoint one;
  std::optional<double> timeout;
  std::optional<std::size_t> batch;
  Fleet fleet;

  void add_to(const Command& command, bool takes_model) {
    command.needed("DIR", release.directory, "The directory that compile wrote for p4-v1model");
    if (takes_model) {
      auto* own = command.option("MODEL", model, "A later model, if DIR has headroom");
      command.option("--schema", schema, "As for diff")->needs(own);
      command.option("--policy", policy, "A policy in place of the one that the switches have");
    }
    command.option("--program", release.program, "p4c's JSON for a program of your own");
    command.option("--p4info", release.p4info, "Its P4Info, as .txtpb, .json or .bin");
    auto* file = command.option("--inventory", inventory, "The switches, as JSON");
    auto* address =
        command.option("--switch", one.address, "One switch, as HOST:PORT")->excludes(file);
    for (auto* flag :
         {command.option("--device-id", one.device_id, "Its device id")->check(check_decimal),
          command.flag("--plaintext", one.plaintext, "Use no TLS"),
          command.option("--ca", one.ca, "The authority of its certificate, as PEM"),
          command.option("--server-name", one.server_name, "The name in that, if it is not HOST"),
          command.option("--certificate", one.certificate, "Your own certificate, as PEM"),
          command.option("--key", one.key, "The key of yours"),
          command.preset("--election-id", one.election_id, "The first bid for mastership")
              ->check(check_decimal)})
      flag->needs(address);
    command.option("--timeout", timeout, "Seconds to wait for each answer (default 30)");
    command.option("--batch", batch, "The most updates in one request (default 1000)")
        ->check(check_decimal);
  }

  void add_take_over(const Command& command) {
    command.flag("--take-over", fleet.take_over, "Outbid a controller that is primary");
  }

  void load() {
    fleet.connect = grpc_connector();
    if (!inventory && one.address.empty()) throw Error("give --inventory or --switch");
    fleet.switches = inventory ? load_inventory(*inventory) : std::vector{one};
    for (auto& endpoint : fleet.switches) {
      endpoint.timeout_seconds = timeout.value_or(endpoint.timeout_seconds);
      endpoint.batch = batch.value_or(endpoint.batch);
    }
    if (policy) release.policy = load_policy(*policy);
    if (model)
      release.model =
          load_for_program(load_installed(release.directory).program, *model, schema, unpack);
  }
};

inline void run_canary_check(const std::string& check, const control::Endpoint& canary) {
  // Neither a name nor an address can have a quotation mark.
  const auto& name = canary.name.empty() ? canary.address : canary.name;
  const auto script = "export INNET_SWITCH='" + name + "' INNET_ADDRESS='" + canary.address + "'\n";
  if (std::system((script + check).c_str()) != 0) throw Error("it failed the --check");
}

inline void add_deploy(CLI::App& app) {
  static FleetFlags flags;
  static DeployOptions options;
  static std::optional<std::string> check;
  const Command command(app, "deploy", "Bring live switches to a model, over P4Runtime");
  command.examples(
      "  innet deploy out --switch 127.0.0.1:9559 --device-id 1 --plaintext\n"
      "  innet deploy v1 --inventory switches.json\n"
      "  innet deploy v1 new.json --inventory switches.json --check ./probe\n"
      "  innet deploy v1 new.json --policy strict.json --inventory switches.json");
  flags.add_to(command, true);
  flags.add_take_over(command);
  command.flag("--replace", options.replace, "Replace another program, and lose its state");
  command.flag("--renumber", options.renumber,
               "Let the model give a label's number to another class");
  command.option("--check", check,
                 "A shell command that must succeed once the first switch has changed");
  command.preset("--drain", options.drain_seconds, "Seconds for packets to leave a switch");
  command.preset("--parallel", flags.fleet.parallel, "The most switches to work on at once")
      ->check(check_decimal)
      ->check(CLI::Range(1, 4096));
  command.runs([] {
    flags.load();
    flags.fleet.progress = [](const std::string& line) { std::cout << line << std::endl; };
    if (check) options.check_canary = [](const auto& canary) { run_canary_check(*check, canary); };
    print(deploy(flags.release, flags.fleet, options));
  });
}

inline void add_status(CLI::App& app, int& status) {
  static FleetFlags flags;
  const Command command(app, "status", "Say what live switches hold; exit with 1 if any differs");
  command.examples(
      "  innet status v1 --inventory switches.json\n"
      "  innet status v1 new.json --policy strict.json --inventory switches.json");
  flags.add_to(command, true);
  command.runs([&status] {
    flags.load();
    for (const auto& [name, kind, description] : switch_states(flags.release, flags.fleet)) {
      std::cout << name << ": " << description << '\n';
      if (kind != SwitchState::Kind::current) status = 1;
    }
  });
}

inline void add_events(CLI::App& app) {
  static FleetFlags flags;
  static std::optional<std::size_t> count;
  const Command command(app, "events", "Print the events of live switches, as lines of JSON");
  command.examples("  innet events v1 --inventory switches.json");
  flags.add_to(command, false);
  flags.add_take_over(command);
  command.option("--count", count, "Stop after this many")->check(check_decimal);
  command.runs([] {
    flags.load();
    static std::atomic<bool> is_stopped = false;
    for (const int signal : {SIGINT, SIGTERM})
      static_cast<void>(std::signal(signal, [](int) { is_stopped = true; }));
    flags.fleet.progress = print_message;
    std::size_t printed = 0;
    const auto take = [&](const std::string& line) {
      std::cout << line << std::flush;
      ++printed;
    };
    watch_events(flags.release, flags.fleet, take, [&] { return is_stopped || printed == count; });
  });
}

}  // namespace innet::cli
