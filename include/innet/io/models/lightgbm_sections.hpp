#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include <innet/core/limits.hpp>

/// The lines and words of LightGBM's text file.
namespace innet::detail::lightgbm {

/// Takes the next trimmed, non-empty piece from `text`. It is empty only when there are no more.
inline std::string_view take_piece(std::string_view& text, char separator) {
  std::string_view piece;
  while (piece.empty() && !text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    piece = trim(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return piece;
}

/// As `split`, but it holds none of the pieces.
template <class Visit>
void for_each_piece(std::string_view text, char separator, const Visit& visit) {
  for (std::string_view piece; !(piece = take_piece(text, separator)).empty();) visit(piece);
}

/// The `key=value` lines of the header or of one tree.
class Section {
 public:
  void add(std::string_view line) {
    const auto equals = std::min(line.find('='), line.size());
    const auto key = trim(line.substr(0, equals));
    if (!values_.emplace(key, trim(line.substr(std::min(equals + 1, line.size())))).second) {
      fail(quote(key), " is given twice");
    }
    limits::section_lines.check(values_.size());
  }

  bool has(std::string_view key) const { return values_.contains(key); }

  std::string_view text(std::string_view key) const {
    if (!has(key)) fail(key, " is missing");
    return values_.at(key);
  }

  std::vector<std::string_view> words(std::string_view key, const Limit& limit) const {
    std::vector<std::string_view> all;
    for_each_piece(text(key), ' ', [&](std::string_view word) {
      all.push_back(word);
      limit.check(all.size());
    });
    return all;
  }

  template <class Number>
  std::vector<Number> list(std::string_view key, std::size_t count) const {
    std::vector<Number> numbers;
    if (count == 0) return numbers;
    std::size_t found = 0;
    for_each_piece(text(key), ' ', [&](std::string_view word) {
      if (++found > count) return;
      const auto number = parse_number<Number>(word);
      if (!number) fail(key, " holds ", quote(word), ", which is not a number that it can take");
      numbers.push_back(*number);
    });
    if (found != count) fail(key, " has ", found, " values, not ", count);
    return numbers;
  }

  std::size_t count(std::string_view key) const { return list<std::uint32_t>(key, 1)[0]; }

 private:
  std::map<std::string_view, std::string_view> values_;
};

struct File {
  Section header;
  std::vector<Section> trees;
  std::string_view categorical_features;
  std::string_view pandas_categories;
  bool is_before_2_2 = false;
};

inline File split_sections(std::string_view text) {
  File file;
  bool in_trees = true;
  bool in_parameters = false;
  const auto after = [](std::string_view line, std::string_view start, std::string_view& rest) {
    if (line.starts_with(start)) rest = trim(line.substr(start.size()));
  };
  // Before 2.2, nothing marks the end of the trees but the section after them.
  file.is_before_2_2 = text.find("end of trees") == std::string_view::npos;
  const std::string_view end_of_trees =
      file.is_before_2_2 ? "feature importances:" : "end of trees";
  // A line that was cut short is not to be blamed.
  if (text.find(end_of_trees) == std::string_view::npos) text = {};
  std::string_view last_line;
  for_each_piece(text, '\n', [&](std::string_view line) {
    last_line = line;
    if (line == end_of_trees) in_trees = false;
    if (in_trees) {
      if (line.starts_with("Tree=")) file.trees.emplace_back();
      limits::trees.check(file.trees.size());
      (file.trees.empty() ? file.header : file.trees.back()).add(line);
      return;
    }
    if (line == "parameters:") in_parameters = true;
    if (line == "end of parameters") in_parameters = false;
    after(line, "[categorical_feature:", file.categorical_features);
    after(line, "pandas_categorical:", file.pandas_categories);
  });
  if (in_trees) fail("the file is truncated: it lacks the line \"end of trees\"");
  if (in_parameters) fail("the file is truncated: it lacks the line \"end of parameters\"");
  if (constexpr std::string_view last = "pandas_categorical:"; last.starts_with(last_line)) {
    fail("the file is truncated: it ends inside pandas_categorical");
  }
  if (file.header.has("tree_sizes")) {
    const auto stated = file.header.words("tree_sizes", limits::trees).size();
    if (stated != file.trees.size()) {
      fail("tree_sizes lists ", stated, " trees, but the file holds ", file.trees.size());
    }
  }
  return file;
}

}  // namespace innet::detail::lightgbm
