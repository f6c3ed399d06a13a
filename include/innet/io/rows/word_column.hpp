#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>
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
      : size_(feature.categories.size()), unseen_(feature.unseen) {
    for (std::size_t code = 0; code < size_; ++code) {
      const auto word = trim(feature.categories[code]);
      words_.emplace(word, code);
      if (const auto number = parse_present(word)) numbers_.emplace(*number, code);
      if (code < 4) examples_.push_back(code < 3 ? quote(word) : "...");
    }
  }

  /// Whether `cell` is a category, even if it is spelt like a mark for a missing value.
  bool has(std::string_view cell) const { return words_.contains(cell_text(cell)); }

  /// NaN for a missing value. Throws Error for a cell that the model's library would not take.
  double code_of(std::string_view cell, std::size_t line) {
    const auto number = parse_cell(cell);
    const bool is_number = number && !std::isnan(*number);
    const bool may_be_code = is_number && *number == std::floor(*number) && *number >= -1 &&
                             *number < static_cast<double>(size_);
    auto code = only(words_, cell_text(cell), cell);
    if (!code && is_number) code = only(numbers_, *number, cell);  // As 443.0 for 443.
    if (!code && number && !is_number) return *number;

    if (holds_ != Holds::words && may_be_code && numbers_.empty()) {
      holds_ = Holds::codes;
      return *number < 0 ? std::nan("") : *number;  // pandas' code for a missing value is -1.
    }
    if (holds_ == Holds::codes) {
      fail(quote(cell), " is not the code of a category, as the cells above it are; write the ",
           "categories themselves (", join(examples_, ", "), ")");
    }
    if (code) {
      if (!may_be_code) holds_ = Holds::words;
      return static_cast<double>(*code);
    }
    const bool may_be_word =
        holds_ == Holds::words || !is_number || !(may_be_code || numbers_.empty());
    if (unseen_ == Unseen::refused || !may_be_word) {
      fail(quote(cell), " is not one of its categories (", join(examples_, ", "), ")",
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
  std::multimap<std::string, std::size_t> words_;
  std::multimap<double, std::size_t> numbers_;  ///< The words that are numbers.
  std::vector<std::string> examples_;
  Holds holds_ = Holds::undecided;
  Remark unseen_lines_;
};

}  // namespace innet::detail
