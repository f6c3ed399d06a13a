#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <innet/core/output.hpp>

namespace innet::detail {

/// What `INNET_<name>` stands for in a file of targets/. It lives only for one call of `fill`.
struct Placeholder {
  /// Text or a number, which replaces the name. A bool becomes 0 or 1.
  template <class Value>
  Placeholder(std::string_view own_name, const Value& value) : name(own_name) {
    append(text,
           static_cast<std::conditional_t<std::same_as<Value, bool>, int, const Value&>>(value));
  }

  /// A function that writes lines, which replace a comment line that begins with the name.
  template <std::invocable Write>
  Placeholder(std::string_view own_name, const Write& write)
      : name(own_name),
        function(&write),
        call([](const void* f) { (*static_cast<const Write*>(f))(); }) {}

  std::string_view name;
  std::string text;
  const void* function = nullptr;  ///< With `call`, it compiles faster than a std::function.
  void (*call)(const void*) = nullptr;
};

/// Writes indented source text, for every emitter. Numbers ignore the stream's locale and flags.
class Writer {
 public:
  explicit Writer(std::ostream& out) : out_(out) {}

  template <class... Parts>
  void line(const Parts&... parts) {
    text_.assign(sizeof...(parts) == 0 ? 0 : 4 * depth_, ' ');
    append(text_, parts..., '\n');
    raw(text_);
  }

  /// Writes a file of targets/ with its placeholders filled in, whose values are not searched for
  /// more. It also decides each `#if INNET_X` and `#if !INNET_X`, and writes only the side taken.
  void fill(std::string_view source, std::initializer_list<Placeholder> placeholders) {
    enum Side { copied, taken, left_out };  // The first is of an #if that is the target's own.
    std::vector<Side> sides;
    while (!source.empty()) {
      const auto row = source.substr(0, source.find('\n'));
      source.remove_prefix(std::min(row.size() + 1, source.size()));
      if (row.starts_with("#if INNET_") || row.starts_with("#if !INNET_")) {
        const bool is_set = find(placeholders, row.substr(row.find(mark))).text != "0";
        sides.push_back(is_set != row.starts_with("#if !") ? taken : left_out);
        continue;
      }
      if (row.starts_with("#if")) sides.push_back(copied);
      const bool decided = !sides.empty() && sides.back() != copied;
      if (row.starts_with("#else") && decided)
        sides.back() = sides.back() == taken ? left_out : taken;
      if (row.starts_with("#endif") && !sides.empty()) sides.pop_back();
      if (decided && (row.starts_with("#else") || row.starts_with("#endif"))) continue;
      const bool is_written = std::find(sides.begin(), sides.end(), left_out) == sides.end();
      if (is_written) fill_line(row, placeholders);
    }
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
  static constexpr std::string_view mark = "INNET_";

  /// The one that `text` begins with. Its name is in capitals, so INNET_NAME_t is NAME and then _t.
  static const Placeholder& find(std::initializer_list<Placeholder> all, std::string_view text) {
    auto name = text.substr(0, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"));
    name = name.substr(mark.size(), name.size() - mark.size() - (name.ends_with('_') ? 1 : 0));
    for (const Placeholder& placeholder : all) {
      if (placeholder.name == name) return placeholder;
    }
    fail("the emitter gives no value for ", mark, name);
  }

  void fill_line(std::string_view row, std::initializer_list<Placeholder> placeholders) {
    const auto indent = row.find_first_not_of(' ');
    std::string filled;
    for (auto at = row.find(mark); at != std::string_view::npos; at = row.find(mark)) {
      const Placeholder& placeholder = find(placeholders, row.substr(at));
      if (placeholder.call != nullptr) {
        if (row.find_first_not_of(" /*#-") != at || !filled.empty()) {
          fail(mark, placeholder.name, " stands for lines, so it needs a line of its own");
        }
        depth_ += indent / 4;
        placeholder.call(placeholder.function);
        depth_ -= indent / 4;
        return;
      }
      filled.append(row.substr(0, at)).append(placeholder.text);
      row.remove_prefix(at + mark.size() + placeholder.name.size());
    }
    raw(filled.append(row).append("\n"));
  }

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

inline std::string upper_case(std::string_view name) {
  std::string text(name);
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

/// Checks what a user wants generated names to begin with.
inline void check_name_prefix(std::string_view name) {
  if (name.empty() || name != identifier_part(name) || name[0] < 'a') {
    fail("the name ", quote(name),
         " must be at most 40 of a-z, 0-9 and _, and begin with a letter");
  }
}

}  // namespace innet::detail
