#include <new>

#include "deploy_commands.hpp"
#include "diff_command.hpp"
#include "model_commands.hpp"
#include "packet_commands.hpp"
#include "training_commands.hpp"

namespace innet::cli {
namespace {

constexpr int exit_bad_input = 2;

/// Such as "P4, CUDA and XDP".
std::string languages() {
  std::vector<std::string_view> all;
  for (const Target& target : targets()) {
    if (std::count(all.begin(), all.end(), target.language) == 0) all.push_back(target.language);
  }
  std::string text(all[0]);
  for (std::size_t i = 1; i < all.size(); ++i)
    (text += i + 1 < all.size() ? ", " : " and ") += all[i];
  return text;
}

int run(int argc, char** argv) {
  CLI::App app("Maps trained models and rule sets to match-action tables, runs them, and writes " +
                   languages() + ".",
               "innet");
  app.set_version_flag("--version", "innet " INNET_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  innet verify model.json --schema schema.json\n"
      "  innet compile model.json --schema schema.json --target p4-v1model -o out\n"
      "  innet predict model.json rows.csv --schema schema.json\n"
      "  innet classify acl.rules traffic.pcap\n"
      "  innet features traffic.pcap --fields ip.len,l4.dstport\n\n"
      "The exit status is 0 on success, 1 if the tables are not proved right or two\n"
      "sets of rules differ, and 2 for bad input.");
  int status = 0;
  add_predict(app);
  add_compile(app);
  add_verify(app, status);
  for (const auto add :
       {add_classify, add_features, add_train, add_cascade, add_evaluate, add_xdp, add_entries})
    add(app);
  add_diff(app, status);
  add_policy(app);
  add_deploy(app);
  add_status(app, status);
  add_events(app);
  add_sinc(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const Unproved& unproved) {
    std::cout << unproved.summary;
    print_message(unproved.what());
    return exit_different;
  }
  if (!app.get_subcommands().empty()) return status;
  throw Error(
      "give a command: predict, compile, verify, classify, features, train, cascade, evaluate, "
      "entries, diff, policy, deploy, status, events, sinc or xdp; --help has examples");
}

}  // namespace
}  // namespace innet::cli

int main(int argc, char** argv) {
  try {
    std::ios::sync_with_stdio(false);
    innet::cli::Console console;
    const int status = innet::cli::run(argc, argv);
    console.finish();
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "innet: out of memory\n";
  } catch (const std::exception& error) {
    innet::cli::print_message(error.what());
  }
  return innet::cli::exit_bad_input;
}
