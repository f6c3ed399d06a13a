#pragma once

#include <algorithm>
#include <vector>

#include <innet/classify/image/image.hpp>
#include <innet/classify/image/joined.hpp>
#include <innet/classify/image/run_table.hpp>

/// Writes the tables that find a header's class in each dimension.
namespace innet::detail::classify {

class AxisWriter {
 public:
  AxisWriter(Image& image, Effort effort) : image_(image), effort_(effort) {}

  Axis write(const CutWord& cut) {
    Axis axis{};
    axis.words[0] = cut.word;
    if (indexes_directly(cut)) {
      axis.tables[0] = add_direct_table<std::uint16_t>(cut.table);
    } else if (effort_ == Effort::least || !write_strides(axis, cut)) {
      write_search(axis, cut);
    }
    return axis;
  }

  Axis write(std::span<const CutWord> cuts, const JoinedWords& joined) {
    Axis axis{};
    axis.kind = Axis::Kind::joined;
    std::uint32_t scale = 1;
    for (auto i = cuts.size(); i-- > 0; scale *= cuts[i].dimension.classes) {
      axis.words[i] = cuts[i].word;
      axis.tables[i] = add_direct_table<std::uint16_t>(cuts[i].table, scale);
    }
    if (cuts.size() == 2) {
      axis.words[2] = axis.words[1];
      axis.tables[2] = image_.add<std::uint16_t>(1U << 16U);
    }
    const auto& cells = joined.class_of_cell;
    axis.tables[3] = image_.add(std::vector<std::uint16_t>(cells.begin(), cells.end()));
    return axis;
  }

 private:
  static bool indexes_directly(const CutWord& cut) { return cut.table.size <= 1U << 16U; }

  template <class Value>
  Offset add_table(const RunTable& table) {
    const Offset offset = image_.add<Value>(table.size);
    table.fill(image_.at<Value>(offset));
    return offset;
  }

  /// A table by 16 bits. A shorter one repeats, so that the bits above its own do not count.
  template <class Value>
  Offset add_direct_table(const RunTable& table, std::uint32_t scale = 1) {
    const Offset offset = image_.add<Value>(1U << 16U);
    auto* const values = image_.at<Value>(offset);
    table.fill(values, scale);
    for (auto size = table.size; size < 1U << 16U; size *= 2)
      std::copy_n(values, size, values + size);
    return offset;
  }

  /// False if the rows would be too many to stay in a cache.
  bool write_strides(Axis& axis, const CutWord& cut) {
    constexpr std::size_t most_bytes = std::size_t{2} << 20U;
    if (cut.dimension.classes > 1U << 16U) return false;
    RunTable middle;
    RunTable last;
    const auto first = fold(fold(cut.table, 256, last), 256, middle);
    if (middle.size * 4 + last.size * 2 > most_bytes) return false;
    axis.kind = Axis::Kind::strides;
    axis.tables[0] = add_direct_table<std::uint32_t>(first);
    axis.tables[1] = add_table<std::uint32_t>(middle);
    axis.tables[2] = add_table<std::uint16_t>(last);
    return true;
  }

  /// Sets the shift and the levels, and returns the run at the start of each bucket.
  static std::vector<std::uint32_t> plan_search(Axis& axis, const CutWord& cut) {
    const auto& runs = cut.table.runs;
    const unsigned width = width_for(cut.table.size - 1);
    const unsigned bucket_bits = std::min({width, width_for(runs.size()) + 1, 18U});
    axis.shift = width - bucket_bits;
    std::vector<std::uint32_t> firsts(std::size_t{1} << bucket_bits);
    std::uint32_t fullest = 0;
    std::uint32_t run = 0;
    for (std::uint64_t bucket = 0; bucket < firsts.size(); ++bucket) {
      if (run + 1 < runs.size() && runs[run + 1].first == bucket << axis.shift) ++run;
      firsts[bucket] = run;
      while (run + 1 < runs.size() && runs[run + 1].first >> axis.shift == bucket) ++run;
      fullest = std::max(fullest, run - firsts[bucket]);
    }
    for (axis.levels = 1; fullest > 1U << (3 * axis.levels);) ++axis.levels;
    return firsts;
  }

  void write_search(Axis& axis, const CutWord& cut) {
    auto firsts = plan_search(axis, cut);
    axis.kind = Axis::Kind::search;
    axis.mask = to_index(cut.table.size - 1);
    for (auto& first : firsts) first >>= 3 * (axis.levels - 1);
    axis.tables[0] = image_.add(firsts);
    std::vector<std::uint32_t> table;
    table.reserve(cut.table.runs.size());
    for (const Run& run : cut.table.runs) table.push_back(run.value);
    axis.tables[1] = image_.add(table);
    for (std::uint32_t level = 0; level < axis.levels; ++level) {
      table.clear();
      for (std::size_t run = 0; run < cut.table.runs.size(); run += std::size_t{1} << (3 * level)) {
        table.push_back(to_index(cut.table.runs[run].first - 1));
      }
      table.insert(table.end(), 8, ~0U);  // No word is above these.
      axis.tables[2 + level] = image_.add(table);
    }
  }

  Image& image_;
  Effort effort_;
};

}  // namespace innet::detail::classify
