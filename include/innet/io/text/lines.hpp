#pragma once

#include <istream>
#include <string>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/io/text/file.hpp>

namespace innet::detail {

/// Reads a stream line by line. A line ends at LF, CRLF or CR.
class LineReader {
 public:
  explicit LineReader(std::istream& in) : in_(in.rdbuf()) {
    if (in.fail()) fail("the stream cannot be read");
  }

  /// Appends the next line to `text`. False at the end of the stream.
  bool append_to(std::string& text) {
    constexpr auto end = std::char_traits<char>::eof();
    auto c = in_->sbumpc();
    if (c == end) return false;
    ++line_;
    const auto before = text.size();
    for (limits::record_bytes.check(before); c != end && c != '\n' && c != '\r';
         c = in_->sbumpc()) {
      if (c == 0) fail_as_binary(text);
      text += static_cast<char>(c);
      limits::record_bytes.check(text.size());
    }
    if (c == '\r' && in_->sgetc() == '\n') in_->sbumpc();
    bytes_ += text.size() - before + 1;
    if (line_ == 1 && text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    if (text.size() > before) ++filled_lines_;
    return true;
  }

  std::size_t line() const { return line_; }

  /// So far, with one for each line's end.
  std::size_t bytes() const { return bytes_; }

  /// Whether all lines so far could be a title, so that a header may yet come.
  bool within_title() const { return filled_lines_ < 20 && line_ < 1'000; }

 private:
  [[noreturn]] static void fail_as_binary(std::string_view start) {
    if (start.starts_with("PK\x03\x04")) fail("this is a workbook or a zip file; save it as CSV");
    if (start.starts_with("\x1F\x8B") || start.starts_with("\xFD\x37zXZ")) {
      fail("the file is compressed; pipe it through gzip -dc or xz -dc");
    }
    fail("this is not UTF-8 text, since it has a NUL byte; save it in UTF-8");
  }

  std::streambuf* in_;
  std::size_t line_ = 0;
  std::size_t filled_lines_ = 0;
  std::size_t bytes_ = 0;
};

/// Something that a user should be told once, however many lines it is true of.
class Remark {
 public:
  void count(std::size_t line) {
    if (lines_++ == 0) first_line_ = line;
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
