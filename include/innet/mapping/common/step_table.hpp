#pragma once

#include <string>
#include <vector>

#include <innet/core/covers.hpp>
#include <innet/core/interner.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet::detail {

/// Gives a table with one key the entries and the default of `cover`, whose values are actions.
inline void add_cover(Table& table, const Cover& cover, unsigned width) {
  const auto all = low_bits(width);
  const bool ranges = table.keys[0].kind == MatchKind::range;
  table.default_action = cover.otherwise;
  table.entries.reserve(cover.ranges.size());
  for (const auto& [low, high, action] : cover.ranges) {
    const auto match = ranges ? Match{0, all, low, high} : Match{0, all ^ (high - low), low, low};
    table.entries.push_back({{match}, action});
  }
}

/// Builds a table with one key from what it is to write for each run of keys.
class StepTable {
 public:
  /// `values` hold from `first` until the next run. Runs ascend. For an exact key, a run is one
  /// key, and keys with no run never occur. Otherwise the first run begins at 0.
  void add(std::uint64_t first, const std::vector<std::uint64_t>& values) {
    runs_.push_back({first, actions_.id(values)});
  }

  Table finish(std::string name, Key key, unsigned width, std::vector<FieldId> outputs) {
    Table table{std::move(name), {key}, std::move(outputs), actions_.take()};
    const Cover cover = key.kind == MatchKind::exact ? exact_cover() : merged_cover(key, width);
    add_cover(table, cover, width);
    return table;
  }

 private:
  Cover exact_cover() const {
    std::vector<std::uint32_t> values;
    values.reserve(runs_.size());
    for (const Run& run : runs_) values.push_back(run.value);
    keep_most_frequent(values);
    Cover cover{{}, values.front()};
    for (const auto& [key, action] : runs_) {
      if (action != cover.otherwise) cover.ranges.push_back({key, key, action});
    }
    return cover;
  }

  Cover merged_cover(Key key, unsigned width) {
    const auto same = [](const Run& a, const Run& b) { return a.value == b.value; };
    runs_.erase(std::unique(runs_.begin(), runs_.end(), same), runs_.end());
    return key.kind == MatchKind::range ? range_cover(runs_, width) : prefix_cover(runs_, width);
  }

  Interner<std::vector<std::uint64_t>> actions_;
  std::vector<Run> runs_;
};

}  // namespace innet::detail
