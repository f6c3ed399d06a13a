#pragma once

#include <boost/crc.hpp>

#include <innet/control/diff.hpp>
#include <innet/driver/compile/policy_tables.hpp>
#include <innet/driver/deploy/commands.hpp>
#include <innet/driver/deploy/policy_entries.hpp>
#include <innet/driver/deploy/program.hpp>
#include <innet/driver/deploy_options.hpp>
#include <innet/driver/files/directory_lock.hpp>
#include <innet/driver/files/manifest.hpp>
#include <innet/p4runtime/detail/p4info_wire.hpp>

namespace innet::detail::rollout {

/// What a switch keeps with the default of its first table. That is `version` with headroom, so one
/// write changes both the model and this. A switch that has none has not finished its first load.
struct Note {
  std::string model;  ///< The name of its file or directory.
  std::vector<std::string> classes{};

  std::string text() const {
    return Json::object(
               {{"innet", 1}, {"model", text_json(model)}, {"classes", texts_json(classes)}})
        .dump();
  }

  /// Empty for any other text.
  static std::optional<Note> from(std::string_view text) try {
    const auto document = parse_json(text);
    const JsonView json(document);
    if (!json.has("innet")) return std::nullopt;
    const auto classes = json["classes"];
    Note note{read_text(json["model"]), std::vector<std::string>(classes.size())};
    for (std::size_t k = 0; k < classes.size(); ++k) note.classes[k] = read_text(classes[k]);
    return note;
  } catch (const Error&) {
    return std::nullopt;
  }
};

/// A Release, read and verified: the program, and the entries that it is to hold.
class Goal {
 public:
  explicit Goal(const Release& release) : directory_(release.directory) {
    if (release.program.has_value() != release.p4info.has_value())
      fail("--program and --p4info go together");
    const DirectoryLock lock(directory_, DirectoryLock::For::reading);
    at_place(release.directory, [&] { check_directory(release, lock); });
    note.model = std::filesystem::weakly_canonical(directory_ / ".").filename();
    is_versioned = has("deployment.json");
    is_versioned ? read_deployment(release) : read_plain();
    if (release.policy && !policy_program)
      fail(release.directory, ": the program was compiled without a policy");
    if (release.policy) policy = entries_of(policy_program.value(), release.policy.value());
    if (release.program) {
      take_program(control::load_p4_program(*release.program, *release.p4info), *release.program);
      cookie = cookie_of(program_.value().device_config);
    } else {
      cookie = cookie_of(without_comments(read("main.p4")));
    }
  }

  /// Only a switch that lacks the program needs this, which may run p4c.
  void find_program() {
    if (!program_) take_program(compiled_program(directory_), (directory_ / "main.json").string());
    program_.value().cookie = cookie;
  }

  const control::P4Program& program() const { return program_.value(); }

  /// Without headroom, the layouts and the entries are known only once this has had a P4Info of the
  /// program. It may be a switch's.
  void read_commands(const std::string& p4info) {
    if (is_versioned || !commands_) return;
    const auto document = p4info::decode(p4info);
    CommandReader reader(document, name);
    at_place((directory_ / "commands.txt").string(), [&] { reader.read(commands_.value()); });
    commands_.reset();
    if (!reader.name.empty()) name = reader.name;
    layouts = reader.layouts;
    for (const TableEntry& entry : reader.entries)
      (policy_program && is_policy_entry(entry) ? first_policy : model).insert(entry);
  }

  /// The same for two directories just if one's entries may be written over the other's.
  std::uint64_t cookie = 0;
  bool is_versioned = false;
  std::string name;  ///< As in P4Options.
  Layouts layouts;   ///< The model's, and then the policy's.
  Entries model;     ///< With headroom, as version 0.
  Note note;
  std::optional<P4PolicyProgram> policy_program;
  Entries first_policy;           ///< The one that `compile` had.
  std::optional<Entries> policy;  ///< The one that was asked for.
  Notes notes;

 private:
  bool has(const char* file) const {
    std::error_code ignored;
    return std::filesystem::exists(directory_ / file, ignored);
  }

  std::string read(const char* file) const {
    return at_place((directory_ / file).string(), [&] { return read_file(directory_ / file); });
  }

  void check_directory(const Release& release, const DirectoryLock& lock) const {
    if (std::error_code ignored; !std::filesystem::is_directory(directory_, ignored))
      fail("cannot be read as a directory: ", lock.error().message());
    check_complete(directory_);
    if (has("entries.py"))
      fail("it is for a Tofino, which takes the scripts for bfrt_python, and not P4Runtime");
    if (!has("commands.txt") || !(has("main.p4") || release.program))
      fail(
          "it has no main.p4 and commands.txt; give the directory that compile wrote for "
          "p4-v1model");
    if (release.model && !has("deployment.json"))
      fail("it takes no other model, since it was compiled without --headroom");
  }

  void read_plain() {
    // Nested ifs have no entries, and `read_file` refuses an empty file.
    commands_ = std::filesystem::is_empty(directory_ / "commands.txt") ? "" : read("commands.txt");
    if (Manifest manifest; manifest.read(directory_ / Manifest::file_name) &&
                           !manifest.lists(directory_ / "commands.txt")) {
      notes.push_back((directory_ / "commands.txt").string() +
                      ": it has changed since compile wrote it, so its entries are not verified");
    }
    // Other entries could be written only in place, where packets would see a mix.
    for (const auto line : split(commands_.value(), '\n')) add_to_cookie(line);
    if (!has(policy_tables_file)) return;
    policy_program = load_policy_program(directory_);
    name = policy_program.value().name;
    note.classes = policy_program.value().model.classes;
  }

  void read_deployment(const Release& release) {
    Deployment deployment = load_installed(directory_);
    if (release.model) {
      // The classes and the policy are compared with each switch's, and not with the directory's.
      const auto first = std::exchange(deployment.policy, std::nullopt);
      Update update = plan_update(std::move(deployment), *release.model, {.renumber = true});
      deployment = std::move(update.deployment);
      deployment.policy = first;
      notes = std::move(update.notes);
      note.model = std::filesystem::path(release.model->name).filename();
    }
    name = deployment.name;
    note.classes = deployment.classes;
    layouts = deployment.tables.layouts();
    const auto live = updates::live_version(deployment.tables);
    for (const auto& layout : layouts) {
      const auto own = updates::version_entries(deployment.tables, *layout, live);
      model.insert(own.begin(), own.end());
    }
    model = as_version(model, 0);
    policy_program = detail::policy_program(deployment);
    if (!policy_program) return;
    const auto more = policy_layouts(policy_program.value());
    layouts.insert(layouts.end(), more.begin(), more.end());
    first_policy = entries_of(policy_program.value(), detail::first_policy(deployment));
  }

  void take_program(control::P4Program program, const std::string& path) {
    read_commands(program.p4info);
    at_place(path, [&] {
      const auto document = p4info::decode(program.p4info);
      check_bmv2_json(program.device_config, document);
      at_place("its P4Info", [&] { p4info::find_tables(document, layouts, name); });
    });
    program_ = std::move(program);
  }

  /// The comments name the first model's classes, which are no part of the program.
  static std::string without_comments(std::string_view source) {
    std::string code;
    for (const auto line : split(source, '\n')) {
      if (const auto own = trim(line.substr(0, line.find("//"))); !own.empty())
        append(code, own, '\n');
    }
    return code;
  }

  void add_to_cookie(std::string_view text) {
    checksum_.process_bytes(text.data(), text.size());
    checksum_.process_byte('\n');
  }

  std::uint64_t cookie_of(std::string_view program) {
    add_to_cookie(program);
    return checksum_.checksum();
  }

  std::filesystem::path directory_;
  std::optional<std::string> commands_;  ///< Until they have been read.
  std::optional<control::P4Program> program_;
  boost::crc_optimal<64, 0x42f0'e1eb'a9ea'3693, ~0ULL, ~0ULL, true, true> checksum_;  // CRC-64/XZ
};

}  // namespace innet::detail::rollout
