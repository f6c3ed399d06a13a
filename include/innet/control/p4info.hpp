#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/core/error.hpp>

namespace innet::control {

/// What p4c calls the tables of one program. `load_p4info` makes it.
struct P4Info {
  /// P4Runtime takes the id, and the tutorials' JSON the full name.
  struct Name {
    std::uint32_t id;
    std::string name;
  };

  /// A table and its one action. Keys and parameters are in the order of its TableLayout.
  struct Table {
    Name table;
    Name action;
    std::vector<Name> keys{};
    std::vector<Name> parameters{};
  };

  std::map<std::string, Table> tables;  ///< By their names in the pipeline.
  /// The id of the digest for events, which a program has if it was compiled with a policy.
  std::optional<std::uint32_t> events{};

  /// Throws Error if there is no such table.
  const Table& at(const std::string& table) const {
    const auto found = tables.find(table);
    if (found == tables.end()) detail::fail("the P4Info has no table ", detail::quote(table));
    return found->second;
  }
};

}  // namespace innet::control
