#pragma once

#include <algorithm>
#include <cfloat>
#include <optional>
#include <vector>

#include <innet/engine/detail/axis.hpp>
#include <innet/engine/detail/isa.hpp>
#include <innet/engine/detail/terms/screen.hpp>
#include <innet/engine/detail/terms/terms.hpp>
#include <innet/schema/detail/domain.hpp>

namespace innet::detail::engine {

/// Fits a straight line to each sum of a plan's terms. It bounds the error over every entry and
/// every valid key, and assumes nothing about where the tables came from.
template <class Word>
class LineFitter {
 public:
  /// The plan has terms, rivals and a schema.
  explicit LineFitter(const Plan& plan)
      : plan_(plan), terms_(*plan.terms), stride_(round_up(plan.sums, lanes_of<Word>)) {
    for (const auto& [sum, label] : plan.rivals) {
      const auto start = static_cast<double>(std::get<AlignedVector<Word>>(plan.starts)[sum]);
      lines_.push_back({label, start, std::vector<double>(plan.schema.features.size())});
      errors_.push_back({0, 0});
      sums_.push_back({start, start});
    }
  }

  /// Nothing if the sums are not close to straight.
  std::optional<Screen> run() {
    const bool on_keys = terms_.numbers.empty();
    std::vector<std::vector<Digit>> digits(on_keys ? plan_.schema.features.size()
                                                   : terms_.numbers.size());
    const std::uint32_t bytes = on_keys ? 4 : 8;
    for (const auto& [key, first] : terms_.tables)
      digits[key.byte / bytes].push_back({key.byte % bytes * 8 + key.shift, key.mask, first});
    for (std::uint32_t n = 0; n < digits.size(); ++n) {
      const Terms::Number key{Axis{{0, keys_end(32)}, {}}.ranker(n), {Piece{.mask = low_bits(32)}}};
      if (!digits[n].empty() && !add_number(on_keys ? key : terms_.numbers[n], digits[n]))
        return std::nullopt;
    }
    double error = 0;
    double span = 0;
    // What all the scores share would only add to the rounding.
    const double shared = lines_[0].bias + errors_[0].middle();
    for (std::size_t k = 0; k < lines_.size(); ++k) {
      if (sums_[k].high >= (sizeof(Word) == 4 ? 0x1p32 : 0x1p63)) return std::nullopt;  // It wraps.
      lines_[k].bias += errors_[k].middle() - shared;
      error = std::max(error, errors_[k].size() / 2);
      span = std::max(span, sums_[k].size());
      magnitude_ += sums_[k].high;
    }
    error += magnitude_ * 0x1p-40;  // For the rounding of the doubles here.
    return error < span / 4096 ? make_screen(lines_, error) : std::nullopt;
  }

 private:
  struct Range {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;

    void include(double x) { *this = {std::min(low, x), std::max(high, x)}; }
    /// Adds `factor` times any number of `other`.
    void add(const Range& other, double factor = 1) {
      low += std::min(factor * other.low, factor * other.high);
      high += std::max(factor * other.low, factor * other.high);
    }
    double size() const { return high - low; }
    double middle() const { return (low + high) / 2; }
  };

  /// A table on `number >> shift & mask`.
  struct Digit {
    std::uint32_t shift;
    std::uint64_t mask;
    std::size_t first_value;
  };

  /// A number is `slope * value`, and some of `rest`.
  struct Scale {
    std::uint64_t least = ~std::uint64_t{0};
    std::uint64_t most = 0;
    double slope = 0;
    Range rest{};
  };

  static bool is_low_bits(std::uint64_t mask) { return (mask & (mask + 1)) == 0; }

  /// Whether a piece only shifts and adds from one key to the other, with no wrap.
  static bool is_straight(const Piece& piece, std::uint32_t first, std::uint32_t last) {
    if (piece.mask == 0) return true;
    // It makes no difference whether the mask has the bits that are shifted out.
    const auto mask = piece.mask | low_bits(piece.right - std::min(piece.left, piece.right));
    const auto shifted = [&](std::uint32_t key) { return (key & mask) << piece.left; };
    return is_low_bits(mask) && is_low_bits(piece.cut) && (first & ~mask) == (last & ~mask) &&
           shifted(last) >> piece.left == (last & mask) && piece.of(last) >= piece.of(first) &&
           piece.of(last) - piece.of(first) ==
               (shifted(last) >> piece.right) - (shifted(first) >> piece.right);
  }

  /// Over the keys of a feature's finite values.
  std::optional<Scale> scale_of(const Terms::Number& number) const {
    const Feature& feature = plan_.schema.features[number.ranker.feature];
    const FeatureType& type = feature.type;
    auto [first, last] = valid_numbers(feature);
    if (type.is_float()) {
      first = std::max(first, type.key(-FLT_MAX).value());
      last = std::min(last, type.key(FLT_MAX).value());
    }
    if (number.pieces.empty() || type.is_q3_13() || first > last) return std::nullopt;
    const auto rank = [&](std::uint64_t key) {
      return rank_of<Portable>(number.ranker, to_index(key));
    };
    const auto at = [&](std::uint64_t key) { return number.pieces[rank(key)].of(to_index(key)); };
    Scale scale;
    if (const double width = type.value(last) - type.value(first); width > 0)
      scale.slope = (static_cast<double>(at(last)) - static_cast<double>(at(first))) / width;
    // Within a piece and a binade, both are straight in the key, so the two ends bound the rest.
    for (auto from = first; from <= last;) {
      auto to = std::min<std::uint64_t>(last, number.ranker.levels.back()[rank(from)]);
      if (type.is_float()) to = std::min(to, from | low_bits(type.mantissa_bits()));
      const Piece& piece = number.pieces[rank(from)];
      if (!is_straight(piece, to_index(from), to_index(to))) return std::nullopt;
      const double cut_off = piece.mask != 0 && piece.right > piece.left ? 1 : 0;
      for (const auto key : {from, to}) {
        const double rest = static_cast<double>(at(key)) - scale.slope * type.value(key);
        scale.rest.include(rest - cut_off);
        scale.rest.include(rest + cut_off);
      }
      scale.least = std::min(scale.least, at(from));
      scale.most = std::max(scale.most, at(to));
      from = to + 1;
    }
    return scale;
  }

  /// Adds the tables on one number to the lines.
  bool add_number(const Terms::Number& number, const std::vector<Digit>& digits) {
    const auto scale = scale_of(number);
    if (!scale) return false;
    std::uint64_t read = 0;
    for (const Digit& digit : digits) {
      if (digit.shift >= 64 || (read & digit.mask << digit.shift) != 0) return false;
      read |= digit.mask << digit.shift;
    }
    // The digits add up to the number, less the bits that no table reads.
    Range rest = scale->rest;
    rest.low -= static_cast<double>(low_bits(width_for(scale->most)) & ~read);
    const auto& values = std::get<AlignedVector<Word>>(terms_.values);
    for (std::size_t k = 0; k < lines_.size(); ++k) {
      const auto entry = [&](const Digit& digit, std::uint64_t key) {
        return static_cast<double>(values[digit.first_value + key * stride_ + plan_.rivals[k].sum]);
      };
      double rise = 0;
      for (const Digit& digit : digits) {
        rise += entry(digit, scale->most >> digit.shift & digit.mask) -
                entry(digit, scale->least >> digit.shift & digit.mask);
      }
      const double slope = rise / std::max(1.0, static_cast<double>(scale->most - scale->least));
      for (const Digit& digit : digits) {
        const bool is_top = scale->most >> digit.shift <= digit.mask;
        const auto last = is_top ? scale->most >> digit.shift : digit.mask;
        Range own;
        Range error;
        for (auto key = is_top ? scale->least >> digit.shift : 0; key <= last; ++key) {
          own.include(entry(digit, key));
          error.include(entry(digit, key) - slope * static_cast<double>(key << digit.shift));
        }
        sums_[k].add(own);
        errors_[k].add(error);
      }
      errors_[k].add(rest, slope);
      lines_[k].weights[number.ranker.feature] += slope * scale->slope;
      magnitude_ += std::abs(slope) * (static_cast<double>(scale->most) + std::abs(rest.low));
    }
    return true;
  }

  const Plan& plan_;
  const Terms& terms_;
  std::size_t stride_;
  std::vector<Line> lines_;    ///< For each rival,
  std::vector<Range> errors_;  ///< its sum less its line,
  std::vector<Range> sums_;    ///< and its sum.
  double magnitude_ = 0;       ///< Of the numbers that went into those.
};

/// Gives a complete plan a screen, if it has use for one.
inline void add_screen(Plan& plan) {
  if (!plan.terms || plan.rivals.empty()) return;
  plan.screen = plan.short_words ? LineFitter<std::uint32_t>(plan).run()
                                 : LineFitter<std::uint64_t>(plan).run();
}

}  // namespace innet::detail::engine
