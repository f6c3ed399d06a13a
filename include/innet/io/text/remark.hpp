#pragma once

#include <string>
#include <vector>

#include <innet/core/text.hpp>

namespace innet::detail {

/// Something that a user should be told once, however many lines it is true of.
class Remark {
 public:
  void count(std::size_t line) {
    if (lines_++ == 0) first_line_ = line;
  }

  /// Adds the count of a later part of the file, whose lines were numbered `shift` too low.
  void join(const Remark& later, std::size_t shift) {
    if (lines_ == 0) first_line_ = later.first_line_ + shift;
    lines_ += later.lines_;
  }

  /// Adds nothing if no line was counted.
  void add_to(std::vector<std::string>& notes, std::string_view text,
              std::string_view unit = "line") const {
    if (lines_ == 0) return;
    const auto others = lines_ == 1 ? "" : concat(" and ", lines_ - 1, " more");
    notes.push_back(concat(unit, ' ', first_line_, others, ": ", text));
  }

 private:
  std::size_t lines_ = 0;
  std::size_t first_line_ = 0;
};

}  // namespace innet::detail
