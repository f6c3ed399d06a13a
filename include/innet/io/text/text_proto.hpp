#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <innet/core/limits.hpp>

namespace innet::detail {

/// Reads protobuf's text format with no definitions. Any field may repeat, so each becomes a list,
/// and every scalar is text. Escapes in strings are left as they are.
class TextProtoReader {
 public:
  TextProtoReader(std::string_view text, Limit most_values)
      : text_(text), most_values_(most_values) {}

  nlohmann::json run() { return message('\0', 0); }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    const auto before = text_.substr(0, at_);
    fail("line ", std::count(before.begin(), before.end(), '\n') + 1, ": expected ", expected,
         at_ < text_.size() ? "" : ", but the file ends");
  }

  /// The next character that is no space or comment, or 0 at the end.
  char peek() {
    for (;; at_ = text_.find_first_of("\r\n", at_)) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (at_ == text_.size()) return '\0';
      if (text_[at_] == '\0') refuse("text");
      if (text_[at_] != '#') return text_[at_];
    }
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  std::string word(std::string_view expected) {
    peek();
    const auto end = std::min(text_.find_first_of(" \t\r\n#:;,{}<>[]\"'", at_), text_.size());
    if (end == at_) refuse(expected);
    const auto start = std::exchange(at_, end);
    return std::string(text_.substr(start, end - start));
  }

  std::string quoted() {
    const char mark = text_[at_];
    const auto start = ++at_;
    while (at_ < text_.size() && text_[at_] != mark) at_ += text_[at_] == '\\' ? 2U : 1U;
    if (at_ >= text_.size()) refuse("the end of a string");
    return std::string(text_.substr(start, at_++ - start));
  }

  nlohmann::json value(std::size_t depth) {
    most_values_.check(++values_);
    if (take('{')) return message('}', depth + 1);
    if (take('<')) return message('>', depth + 1);
    if (peek() != '"' && peek() != '\'') return word("a value");
    std::string text;
    while (peek() == '"' || peek() == '\'') text += quoted();
    return text;
  }

  nlohmann::json message(char end, std::size_t depth) {
    limits::json_depth.check(depth);
    auto fields = nlohmann::json::object();
    while (!take(end)) {
      auto& values = fields[word("a field's name")];
      take(':');
      if (!take('[')) {
        values.push_back(value(depth));
      } else {
        for (; !take(']'); take(',')) values.push_back(value(depth));
      }
      if (!take(',')) take(';');
    }
    return fields;
  }

  std::string_view text_;
  Limit most_values_;
  std::size_t at_ = 0;
  std::size_t values_ = 0;
};

}  // namespace innet::detail
