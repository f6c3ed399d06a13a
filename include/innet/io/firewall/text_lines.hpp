#pragma once

#include <istream>
#include <string>
#include <string_view>

#include <innet/core/watch.hpp>
#include <innet/io/text/lines.hpp>

namespace innet::detail::firewall {

/// Reads text in place. The text must outlive it.
class TextStream : private std::streambuf, public std::istream {
 public:
  explicit TextStream(std::string_view text) : std::istream(this) {
    char* const first = const_cast<char*>(text.data());  // A stream never writes to its input.
    setg(first, first, first + text.size());
  }
};

/// Calls `read(line, number)` for each line that is not blank, and puts the number before
/// any Error.
template <class Read>
void for_each_indented_line(std::string_view text, const Read& read) {
  TextStream in(text);
  LineReader lines(in);
  std::size_t place = 1;
  try {
    for (std::string line; lines.append_to(line); line.clear(), ++place) {
      Watch::poll();
      if (!trim(line).empty()) read(std::string_view(line), place);
    }
  } catch (const Error& error) {
    fail("line ", place, ": ", error.what());
  }
}

/// The same with each line trimmed.
template <class Read>
void for_each_line(std::string_view text, const Read& read) {
  for_each_indented_line(
      text, [&](std::string_view line, std::size_t place) { read(trim(line), place); });
}

/// Takes the first line off `text`, and gives it trimmed. It checks nothing, so it suits telling
/// one syntax from another.
inline std::string_view take_line(std::string_view& text) {
  const auto* const end =
      std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trim(line);
}

}  // namespace innet::detail::firewall
