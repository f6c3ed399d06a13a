#pragma once

#include <string>
#include <vector>

#include <innet/codegen/tna/layout.hpp>

namespace innet::detail::tna {

/// Tables that drop a packet if some field has a value that it must not. An `if` can compare only
/// 12 bits with a bound, and each would take a table's place.
class Guards {
 public:
  explicit Guards(std::string name) : name_(std::move(name)) {}

  /// Drops values of `value` from `first` to before `end`, which may be none.
  void forbid(const Slice& value, std::uint64_t first, std::uint64_t end) {
    if (first >= end) return;
    if (tables_.empty() || tables_.back().keys.back() != value.text()) {
      const auto bytes = round_up(value.width, 8) / 8;
      if (tables_.empty() || tables_.back().bytes + bytes > key_bytes) tables_.emplace_back();
      tables_.back().keys.push_back(value.text());
      tables_.back().bytes += bytes;
    }
    const Match range{to_index(tables_.back().keys.size() - 1), low_bits(value.width), first,
                      end - 1};
    for (const Match& prefix : stages::as_prefixes(range)) tables_.back().entries.push_back(prefix);
  }

  bool empty() const { return tables_.empty(); }

  void declare(Writer& out) const {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const auto& [keys, bytes, entries] = tables_[i];
      out.line();
      out.open("table ", name_, i);
      out.open("key =");
      for (const auto& key : keys) out.line(key, ": ternary;");
      out.close();
      out.line("size = ", entries.size(), ";");
      out.line("actions = { drop; NoAction; }");
      out.line("const default_action = NoAction();");
      out.open("const entries =");
      for (const Match& match : entries) {
        std::vector<std::string> values(keys.size(), "_");
        values[match.key] = concat(match.low, " &&& ", match.mask);
        out.list("(", values, "): drop();");
      }
      out.close();
      out.close();
    }
  }

  void apply(Writer& out) const {
    for (std::size_t i = 0; i < tables_.size(); ++i) out.line(name_, i, ".apply();");
  }

 private:
  static constexpr std::size_t key_bytes = 66;  ///< A stage's ternary input.

  struct Guard {
    std::vector<std::string> keys;
    std::size_t bytes = 0;
    std::vector<Match> entries;  ///< Each looks at one key.
  };

  std::string name_;
  std::vector<Guard> tables_;
};

}  // namespace innet::detail::tna
