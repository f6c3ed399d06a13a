#pragma once

#include <numeric>
#include <optional>
#include <vector>

#include <innet/classify/image/build.hpp>
#include <innet/classify/rules.hpp>
#include <innet/core/watch.hpp>

namespace innet {

/// Positions in a rule set, ascending.
struct ShadowedRules {
  /// No header gets these: earlier rules, alone or together, match all that they do.
  std::vector<std::int32_t> shadowed;
  /// The search gave up on these. Every rule in neither list is the first match of some header.
  std::vector<std::int32_t> undecided;
};

namespace detail::classify {

/// Looks in a box for a header that no earlier box holds: tries its lowest corner, takes away the
/// earlier box there that overlaps it most, and goes on with the pieces.
class CoverSearch {
 public:
  explicit CoverSearch(Boxes boxes) : boxes_(std::move(boxes)), corner_(boxes_.widths.size()) {
    std::iota(boxes_.rule.begin(), boxes_.rule.end(), 0);
    image_ = build_image(boxes_, Effort::usual);
  }

  /// Whether earlier boxes cover this one. Nothing if `steps` run out first.
  std::optional<bool> is_covered(std::uint32_t box, std::size_t& steps) {
    const auto words = std::ssize(corner_);
    pieces_.assign(boxes_[box].begin(), boxes_[box].end());
    for (; !pieces_.empty(); --steps) {
      if (steps == 0) return std::nullopt;
      piece_.assign(pieces_.end() - words, pieces_.end());
      pieces_.erase(pieces_.end() - words, pieces_.end());
      const auto earlier = best_cover(box);
      if (!earlier) return false;
      for (std::size_t w = 0; w < piece_.size(); ++w) {
        const Span whole = piece_[w];
        const auto high = boxes_[*earlier][w].high;
        if (high >= whole.high) continue;
        piece_[w] = {high + 1, whole.high};
        pieces_.insert(pieces_.end(), piece_.begin(), piece_.end());
        piece_[w] = {whole.low, high};
      }
    }
    return true;
  }

 private:
  std::optional<std::uint32_t> best_cover(std::uint32_t before) {
    for (std::size_t w = 0; w < piece_.size(); ++w) corner_[w] = piece_[w].low;
    std::optional<std::uint32_t> best;
    double most = 0;
    bool is_whole = false;
    ImageView{{image_.data()}}.visit_matches(corner_.data(), [&](std::uint32_t box) {
      if (box >= before || is_whole) return true;
      double share = 1;
      is_whole = true;
      for (std::size_t w = 0; w < piece_.size(); ++w) {
        const auto [low, high] = piece_[w];
        is_whole = is_whole && boxes_[box][w].high >= high;
        share *= (std::min(boxes_[box][w].high, high) - low + 1.0) / (high - low + 1.0);
      }
      if (!best || is_whole || share > most) {
        best = box;
        most = share;
      }
      return false;
    });
    return best;
  }

  Boxes boxes_;
  Image image_;
  std::vector<std::uint32_t> corner_;
  std::vector<Span> piece_;
  std::vector<Span> pieces_;  ///< A stack of those still to cover.
};

}  // namespace detail::classify

/// Finds the rules that can never win. It looks at no more than `effort` pieces of each.
inline ShadowedRules find_shadowed(const RuleSet& rules, std::size_t effort = 10'000) {
  const auto boxes = detail::classify::boxes_of(rules);
  detail::classify::CoverSearch search(boxes);
  ShadowedRules found;
  for (std::uint32_t box = 0; box < boxes.size();) {
    Watch::poll();
    const auto rule = boxes.rule[box];
    std::optional<bool> covered = true;
    for (auto steps = effort; box < boxes.size() && boxes.rule[box] == rule; ++box) {
      if (covered == true) covered = search.is_covered(box, steps);
    }
    if (covered != false) (covered ? found.shadowed : found.undecided).push_back(rule);
  }
  return found;
}

}  // namespace innet
