#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/factors.hpp>

namespace innet::detail::xdp {

/// Turns a table into nested tests of the features, if each entry holds one interval of each.
/// The entries of a decision tree do, and there is then always a test that cuts none of them.
class Brancher {
 public:
  /// Its leaves are actions. Nothing if the tests would be too many.
  static std::optional<Branches> of(const Builder& builder, const Table& table,
                                    const std::vector<Part>& parts) {
    if (table.entries.size() > most_tests) return std::nullopt;
    Brancher brancher(table.default_action);
    std::map<std::uint32_t, std::vector<const Part*>> by_choice;
    for (const Part& part : parts) by_choice[part.choice].push_back(&part);
    std::vector<Box> boxes;
    boxes.reserve(table.entries.size());
    for (const Entry& entry : table.entries) boxes.push_back({{}, entry.action});
    for (const auto& [choice, own] : by_choice) {
      const auto cut = builder.cuts.find(choice);
      if (cut == builder.cuts.end()) return std::nullopt;
      brancher.cuts_.push_back(&cut->second);
      brancher.region_.push_back({0, cut->second.firsts.size()});
      for (std::size_t e = 0; e < boxes.size(); ++e) {
        const auto span = span_of(table.entries[e], own);
        if (!span) return std::nullopt;
        boxes[e].spans.push_back(*span);
      }
    }
    Boxes standing;
    for (const Box& box : boxes) {
      if (std::none_of(box.spans.begin(), box.spans.end(), is_empty)) standing.push_back(&box);
    }
    if (!brancher.grow(standing, 0)) return std::nullopt;
    return std::move(brancher.tree_);
  }

 private:
  /// A jump must get past them all, and has 16 bits.
  static constexpr std::size_t most_tests = 2'000;
  static constexpr unsigned most_depth = 64;

  /// Cases of a cut, from `first` to before `end`.
  struct Span {
    std::size_t first;
    std::size_t end;
  };

  struct Box {
    std::vector<Span> spans;  ///< For each cut.
    std::uint32_t action;
  };
  using Boxes = std::vector<const Box*>;

  struct Split {
    std::size_t cut;
    std::size_t at;  ///< The first case of the upper side.
  };

  explicit Brancher(std::uint32_t default_action) : default_action_(default_action) {}

  static bool is_empty(Span span) { return span.first == span.end; }

  /// The cases in which an entry's matches on `parts` hold, unless there is a gap among them.
  static std::optional<Span> span_of(const Entry& entry, const std::vector<const Part*>& parts) {
    std::vector<bool> holds(parts[0]->by_case.size(), true);
    for (const Part* part : parts) {
      for (const Match& match : entry.matches) {
        for (std::size_t i = 0; match.key == part->key && i < holds.size(); ++i) {
          if (!part->allows(match, i)) holds[i] = false;
        }
      }
    }
    const auto first = std::find(holds.begin(), holds.end(), true);
    const auto end = std::find(first, holds.end(), false);
    if (std::find(end, holds.end(), true) != holds.end()) return std::nullopt;
    return Span{static_cast<std::size_t>(first - holds.begin()),
                static_cast<std::size_t>(end - holds.begin())};
  }

  bool fills_region(const Box& box) const {
    const auto covers = [](Span a, Span b) { return a.first <= b.first && b.end <= a.end; };
    return std::equal(box.spans.begin(), box.spans.end(), region_.begin(), covers);
  }

  /// Of the boxes' edges within the region, that which cuts fewest boxes, and then is most central.
  Split best_split(const Boxes& boxes) const {
    Split best{};
    std::pair<std::size_t, std::size_t> least{ones, ones};
    for (std::size_t cut = 0; cut < region_.size(); ++cut) {
      Column firsts;
      Column ends;
      for (const Box* box : boxes) {
        firsts.push_back(box->spans[cut].first);
        ends.push_back(box->spans[cut].end);
      }
      std::sort(firsts.begin(), firsts.end());
      std::sort(ends.begin(), ends.end());
      for (const Column* edges : {&firsts, &ends}) {
        for (const auto at : *edges) {
          if (at <= region_[cut].first || at >= region_[cut].end) continue;
          const auto lower = std::lower_bound(firsts.begin(), firsts.end(), at) - firsts.begin();
          const auto upper = ends.end() - std::upper_bound(ends.begin(), ends.end(), at);
          const decltype(least) cost(lower + upper, std::max(lower, upper));
          if (cost >= least) continue;
          least = cost;
          best = {cut, at};
        }
      }
    }
    return best;
  }

  /// Appends the tree for the region, which each of `boxes` meets. False if it is too large.
  bool grow(const Boxes& boxes, unsigned depth) {
    if (boxes.empty() || fills_region(*boxes[0])) {
      tree_.push_back({none, boxes.empty() ? default_action_ : boxes[0]->action});
      return true;
    }
    if (depth == most_depth || ++tests_ > most_tests) return false;
    const auto [cut, at] = best_split(boxes);
    const auto test = tree_.size();
    tree_.push_back({cuts_[cut]->feature, cuts_[cut]->firsts[at]});
    const Span whole = region_[cut];
    for (const Span side : {Span{whole.first, at}, Span{at, whole.end}}) {
      Boxes within;
      for (const Box* box : boxes) {
        const Span own = box->spans[cut];
        if (own.first < side.end && side.first < own.end) within.push_back(box);
      }
      region_[cut] = side;
      tree_[test].upper = to_index(tree_.size());
      if (!grow(within, depth + 1)) return false;
    }
    region_[cut] = whole;
    if (tree_.size() == test + 3 && tree_[test + 1].value == tree_[test + 2].value) {
      tree_[test] = tree_.back();  // Both sides are the same leaf.
      tree_.resize(test + 1);
    }
    return true;
  }

  std::uint32_t default_action_;
  std::vector<const Cut*> cuts_;
  std::vector<Span> region_;  ///< For each cut.
  Branches tree_;
  std::size_t tests_ = 0;
};

}  // namespace innet::detail::xdp
