#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <innet/core/output.hpp>

namespace innet::detail {

/// Writes indented source text, for every emitter. Numbers ignore the stream's locale and flags.
class Writer {
 public:
  explicit Writer(std::ostream& out) : out_(out) {}

  template <class... Parts>
  void line(const Parts&... parts) {
    text_.assign(sizeof...(parts) == 0 ? 0 : 4 * depth_, ' ');
    (append(text_, parts), ..., append(text_, '\n'));
    raw(text_);
  }

  /// Text that is already laid out.
  void raw(std::string_view text) {
    out_.write(text.data(), static_cast<std::streamsize>(text.size()));
  }

  /// A line that ends in `{`. What follows is indented until `close`.
  template <class... Parts>
  void open(const Parts&... parts) {
    line(parts..., " {");
    ++depth_;
  }

  /// Ends a block and begins the next, as in `} else {`.
  void reopen(std::string_view between) {
    --depth_;
    open("} ", between);
  }

  void close(std::string_view after = "") {
    --depth_;
    line("}", after);
  }

  /// `start`, the items with commas between them, and `end`, wrapped where the line grows long.
  void list(std::string start, const std::vector<std::string>& items, std::string_view end) {
    constexpr std::size_t columns = 96;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0 && 4 * depth_ + start.size() + items[i].size() > columns) {
        line(start, ",");
        start = "        ";
      } else if (i > 0) {
        start += ", ";
      }
      start += items[i];
    }
    line(start, end);
  }

 private:
  std::ostream& out_;
  std::size_t depth_ = 0;
  std::string text_;
};

/// Users' text as part of an identifier. The caller's prefix keeps it unique and no keyword.
inline std::string identifier_part(std::string_view text) {
  std::string out;
  for (const char c : fold_name(text.substr(0, 40))) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    if (plain || !out.ends_with('_')) out += plain ? c : '_';
  }
  return out;
}

/// Checks what a user wants generated names to begin with.
inline void check_name_prefix(std::string_view name) {
  if (name.empty() || name != identifier_part(name) || name[0] < 'a') {
    fail("the name ", quote(name),
         " must be at most 40 of a-z, 0-9 and _, and begin with a letter");
  }
}

}  // namespace innet::detail
