#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <innet/io/text/cell.hpp>
#include <innet/io/text/csv.hpp>
#include <innet/schema/schema.hpp>

namespace innet::detail {

/// Turns the cells of a feature that has categories into their codes.
///
/// A column holds the words. If none of those is a number, it may hold their codes instead.
/// Its first cell decides, so that no number is ever taken for a code beside words.
class WordColumn {
 public:
  explicit WordColumn(const Feature& feature)
      : size_(feature.categories.size()),
        unseen_(feature.unseen),
        known_(std::make_shared<const Categories>(feature.categories)) {}

  /// Whether `cell` is a category, even if it is spelt like a mark for a missing value.
  bool has(std::string_view cell) const { return known_->words.contains(cell_text(cell)); }

  /// A short cut to `code_of`, for a cell that is spelt as one category in a column of words.
  std::optional<double> plain_code(std::string_view cell) const {
    const auto found = known_->plain.find(cell);
    if (holds_ != Holds::words || found == known_->plain.end()) return std::nullopt;
    return found->second;
  }

  bool reads_like(const WordColumn& other) const { return holds_ == other.holds_; }
  Remark& unseen_lines() { return unseen_lines_; }

  /// NaN for a missing value. Throws Error for a cell that the model's library would not take.
  double code_of(std::string_view cell, std::size_t line) {
    const auto number = parse_cell(cell);
    const bool is_number = number && !std::isnan(*number);
    const bool may_be_code = is_number && *number == std::floor(*number) && *number >= -1 &&
                             *number < static_cast<double>(size_);
    auto code = only(known_->words, cell_text(cell), cell);
    if (!code && is_number) code = only(known_->numbers, *number, cell);  // As 443.0 for 443.
    if (!code && number && !is_number) return *number;

    if (holds_ != Holds::words && may_be_code && known_->numbers.empty()) {
      holds_ = Holds::codes;
      return *number < 0 ? std::nan("") : *number;  // pandas' code for a missing value is -1.
    }
    if (holds_ == Holds::codes) {
      fail(quote(cell), " is not the code of a category, as the cells above it are; write the ",
           "categories themselves (", join(known_->examples, ", "), ")");
    }
    if (code) {
      if (!may_be_code) holds_ = Holds::words;
      return static_cast<double>(*code);
    }
    const bool may_be_word =
        holds_ == Holds::words || !is_number || !(may_be_code || known_->numbers.empty());
    if (unseen_ == Unseen::refused || !may_be_word) {
      fail(quote(cell), " is not one of its categories (", join(known_->examples, ", "), ")",
           may_be_code ? "; write those, not their codes" : "");
    }
    if (!is_number) holds_ = Holds::words;
    unseen_lines_.count(line);
    return unseen_ == Unseen::missing ? std::nan("") : static_cast<double>(size_);
  }

  /// `unit` is what the numbers that `code_of` was given count.
  void add_notes(std::vector<std::string>& notes, std::string_view name,
                 std::string_view unit = "line") const {
    if (holds_ == Holds::codes) {
      notes.push_back(concat("feature ", quote(name), ": its cells are read as category codes"));
    }
    unseen_lines_.add_to(notes,
                         concat("feature ", quote(name), " has a word that the model was ",
                                "not trained on, which goes as in its library"),
                         unit);
  }

 private:
  enum class Holds { undecided, words, codes };

  struct Categories {
    explicit Categories(const std::vector<std::string>& all) {
      for (std::size_t code = 0; code < all.size(); ++code) {
        const auto word = trim(all[code]);
        words.emplace(word, code);
        if (const auto number = parse_present(word)) numbers.emplace(*number, code);
        if (code < 4) examples.push_back(code < 3 ? quote(word) : "...");
      }
      for (auto own = words.begin(); own != words.end();) {
        const auto next = words.upper_bound(own->first);
        if (std::next(own) == next && own->first.find('"') == std::string::npos)
          plain.emplace(own->first, static_cast<double>(own->second));
        own = next;
      }
    }

    std::multimap<std::string, std::size_t> words;
    std::multimap<double, std::size_t> numbers;          ///< The words that are numbers.
    std::unordered_map<std::string_view, double> plain;  ///< It views `words`.
    std::vector<std::string> examples;
  };

  template <class Key>
  static std::optional<std::size_t> only(const std::multimap<Key, std::size_t>& codes,
                                         const Key& key, std::string_view cell) {
    const auto [first, last] = codes.equal_range(key);
    if (first == last) return std::nullopt;
    if (std::next(first) != last) fail(quote(cell), " could be either of two of its categories");
    return first->second;
  }

  std::size_t size_;
  Unseen unseen_;
  std::shared_ptr<const Categories> known_;  ///< Shared, so that a copy is cheap.
  Holds holds_ = Holds::undecided;
  Remark unseen_lines_;
};

}  // namespace innet::detail
