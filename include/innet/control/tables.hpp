#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <innet/control/detail/priorities.hpp>
#include <innet/pipeline/analysis/validate.hpp>

namespace innet::control {

/// A controller's record of one switch: the program that it runs, and the entries that it holds.
///
/// It is a TableWriter, and as strict as a switch. It throws Error, and stays as it was, for an
/// entry that does not suit its table, for an insert that is there already or has no room, and for
/// a change to an entry that is not there.
class SwitchTables {
 public:
  /// A switch that runs the pipeline's program, and holds its entries.
  explicit SwitchTables(Pipeline pipeline) : program_(std::move(pipeline)) {
    namespace updates = detail::updates;
    detail::validate(program_);
    detail::for_each_table(program_, [&](Table& table) {
      const auto layout = updates::layout_of(program_, table);
      auto entries = updates::entries_of(table, layout);
      updates::choose_priorities({}, entries);
      layouts_.push_back(layout);
      const auto initial = updates::default_of(table, layout);
      tables_[table.name] = {{entries.begin(), entries.end()}, initial, initial.parameters};
      table = {table.name, table.keys, table.outputs,   {initial.parameters},
               {},         0,          layout->capacity};
    });
  }

  /// With no entries, and the defaults that the program starts with.
  const Pipeline& program() const { return program_; }

  /// In the order in which the tables run.
  const std::vector<std::shared_ptr<const TableLayout>>& layouts() const { return layouts_; }

  /// From the highest priority to the lowest.
  std::vector<TableEntry> entries(const std::string& table) const {
    const auto& own = find(tables_, table).entries;
    return {own.begin(), own.end()};
  }

  /// What the table does when no entry matches.
  const TableEntry& default_entry(const std::string& table) const {
    return find(tables_, table).otherwise;
  }

  /// The writes that give these entries to a switch that has just started the program.
  std::vector<Write> initial_writes() const {
    std::vector<Write> writes;
    for (const auto& layout : layouts_) {
      for (const TableEntry& entry : tables_.at(layout->name).entries) {
        writes.push_back({Write::Kind::insert, entry});
        writes.back().entry.handle.reset();
      }
    }
    for (const auto& [name, table] : tables_) {
      if (table.otherwise.parameters == table.initial) continue;
      writes.push_back({Write::Kind::modify, table.otherwise});
    }
    return writes;
  }

  /// What the switch computes now, for `interpret`. The classes keep the names in `program`.
  Pipeline pipeline() const {
    Pipeline out = program_;
    detail::for_each_table(out, [&](Table& table) {
      const Held& held = tables_.at(table.name);
      table.actions = {held.otherwise.parameters};
      for (const TableEntry& entry : held.entries) {
        table.entries.push_back({entry.matches, detail::to_index(table.actions.size())});
        table.actions.push_back(entry.parameters);
      }
    });
    return out;
  }

  /// As when the switch starts.
  void clear() {
    for (auto& [name, table] : tables_) {
      table.entries.clear();
      table.otherwise.parameters = table.initial;
    }
  }

  /// The three calls of a TableWriter. Only `modify` takes a default.
  void insert(const TableEntry& entry) {
    Held& held = find(tables_, entry.table->name);
    const TableLayout& layout = *held.otherwise.table;
    if (entry.is_default) refuse(entry, "a default can only be modified");
    if ((entry.priority != 0) != layout.has_priorities() || entry.priority > highest_priority) {
      refuse(entry, detail::concat("an entry cannot have the priority ", entry.priority));
    }
    if (!detail::updates::suits(layout, entry)) refuse(entry, misshapen);
    if (held.entries.contains(entry)) refuse(entry, "the entry is there already");
    if (held.entries.size() >= layout.capacity) refuse(entry, "it is full");
    held.entries.insert(entry);
  }

  void modify(const TableEntry& entry) {
    Held& held = find(tables_, entry.table->name);
    if (!detail::updates::suits(*held.otherwise.table, entry)) refuse(entry, misshapen);
    if (entry.is_default) {
      held.otherwise.parameters = entry.parameters;
      return;
    }
    auto node = extract(entry);
    node.value().parameters = entry.parameters;
    held.entries.insert(std::move(node));
  }

  void remove(const TableEntry& entry) { extract(entry); }

 private:
  using Entries = std::set<TableEntry, detail::updates::ByIdentity>;

  struct Held {
    Entries entries;
    TableEntry otherwise;
    std::vector<std::uint64_t> initial;  ///< The parameters of the program's own default.
  };

  static constexpr std::string_view misshapen = "an entry does not suit its keys or parameters";

  [[noreturn]] static void refuse(const TableEntry& entry, std::string_view cause) {
    detail::fail("table ", entry.table->name, ": ", cause);
  }

  template <class Tables>
  static auto find(Tables& tables, const std::string& name) -> decltype(tables.at(name)) {
    const auto found = tables.find(name);
    if (found == tables.end()) detail::fail("the program has no table ", detail::quote(name));
    return found->second;
  }

  Entries::node_type extract(const TableEntry& entry) {
    if (entry.is_default) refuse(entry, "a default can only be modified");
    auto node = find(tables_, entry.table->name).entries.extract(entry);
    if (!node) refuse(entry, "there is no such entry");
    return node;
  }

  Pipeline program_;
  std::vector<std::shared_ptr<const TableLayout>> layouts_;
  std::map<std::string, Held> tables_;
};

/// Makes each write on the switch, and then in `held`. So if `writer` throws, `held` has just the
/// writes that were made.
template <TableWriter Writer>
void send(std::span<const Write> writes, Writer& writer, SwitchTables& held) {
  if constexpr (BatchWriter<Writer>) {
    writer.write(writes, [&](const Write& made) { send(made, held); });
  } else {
    for (Write write : writes) {
      write.entry.handle = send(write, writer);
      send(write, held);
    }
  }
}

}  // namespace innet::control
