#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <innet/control/p4info.hpp>
#include <innet/control/tables.hpp>
#include <innet/p4runtime/switch.hpp>

namespace innet::control {

/// The digest that a policy's `controller` sends. docs/reference/p4.md has its members.
struct Event {
  std::uint32_t number = 0;
  std::uint8_t ip_version = 0;
  std::array<std::uint8_t, 16> source{};  ///< An IPv4 address is the last four bytes.
  std::array<std::uint8_t, 16> destination{};
  std::uint8_t protocol = 0;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  std::uint32_t tick = 0;
  std::uint32_t outcome = 0;
  std::uint32_t label = 0;
  std::uint8_t confidence = 0;
  std::vector<std::uint64_t> features{};  ///< The bits of each, as the program has them.
};

/// A TableWriter for a live switch, which also reads it back. `control::send` and `control::update`
/// write through it in batches. Its calls throw Error as those of P4RuntimeSwitch do.
class P4RuntimeWriter {
 public:
  using Layouts = std::vector<std::shared_ptr<const TableLayout>>;

  /// Finds the tables in the program that the switch has, as `load_p4info` does in a file.
  INNET_API P4RuntimeWriter(P4RuntimeSwitch device, Layouts layouts,
                            const std::string& name = "innet");

  void insert(const TableEntry& entry) { write_one(Write::Kind::insert, entry); }
  void modify(const TableEntry& entry) { write_one(Write::Kind::modify, entry); }
  void remove(const TableEntry& entry) { write_one(Write::Kind::remove, entry); }

  /// Stops at the first request that fails. `made` is told of each write that the switch says it
  /// made, also in that request. If the switch fell silent, read it back to know of the rest.
  INNET_API void write(std::span<const Write> writes, const OnMade& made = nullptr);

  /// The writes of `install_policy` or `change_policy`, whose `policy_layouts` this must have.
  INNET_API void write(const PolicyWrites& policy);

  /// Adds the clone sessions that the switch lacks. Throws Error for one that has another port.
  INNET_API void add_sessions(const std::map<std::uint32_t, std::uint32_t>& ports);
  /// Has the switch send its events, unless it does already.
  INNET_API void enable_events();

  /// Every entry of these tables, and no default.
  INNET_API std::vector<TableEntry> read();
  /// Makes `held` what the switch holds, defaults too. Its tables must be among this writer's.
  INNET_API void read(SwitchTables& held);

  /// A table's default, and any text that a controller has left with it.
  INNET_API std::pair<TableEntry, std::string> read_default(const std::string& table);
  INNET_API void write_default(const TableEntry& entry, std::string_view text);

  /// The next that come within `seconds`, or none. They go only to the primary controller.
  INNET_API std::vector<Event> receive_events(double seconds);

 private:
  void write_one(Write::Kind kind, const TableEntry& entry) {
    write(std::array{Write{kind, entry}});
  }

  P4RuntimeSwitch device_;
  Layouts layouts_;
  P4Info info_;
};

}  // namespace innet::control

#ifndef INNET_COMPILED
#include <innet/p4runtime/impl/writer.hpp>
#endif
