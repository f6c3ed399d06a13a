#pragma once

#include <algorithm>
#include <cstring>
#include <exception>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <innet/core/limits.hpp>
#include <innet/io/text/file.hpp>
#include <innet/io/text/remark.hpp>
#include <innet/io/text/scan.hpp>

namespace innet::detail {

template <class Reader, class Batch>
class TextParts;

/// Reads a stream line by line. A line ends at LF, CRLF or CR. It takes what the stream has ready,
/// and waits for more only if the line needs it.
class LineReader {
 public:
  explicit LineReader(std::istream& in) : in_(in.rdbuf()) {
    if (in.fail()) fail("the stream cannot be read");
  }

  /// Gives the next line, which lasts until the next call. False at the end of the stream.
  /// `above` is the start of a record that goes on in this line.
  [[gnu::always_inline]] bool next(PaddedText& line, std::string_view above = {}) {
    const auto size = find_end(0);
    const bool is_held = size + 1 < rest_.size() && line_ > 0;
    const bool has_cr = is_held && rest_[size] == '\r';
    if (!is_held || rest_[size + (has_cr ? 1 : 0)] != '\n') [[unlikely]] {
      const auto found = next_in_any_case(above);
      if (found) line = {{found->data(), found->size()}};  // So that `line` stays in registers.
      return found.has_value();
    }
    ++line_;
    limits::record_bytes.check(above.size() + size);
    line = take(size, has_cr ? 2 : 1);
    return true;
  }

  /// Appends the next line to `text`. False at the end of the stream.
  bool append_to(std::string& text) {
    PaddedText line;
    if (!next(line, text)) return false;
    text += line;
    return true;
  }

  /// The next `size` bytes, or fewer if the stream ends or fails. They are still to be read, and a
  /// failure is thrown only by the line that meets it.
  std::string_view ahead(std::size_t size) {
    try {
      while (rest_.size() < size && fill(size - rest_.size())) continue;
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    return rest_.substr(0, size);
  }

  /// Makes a copy of a reader see only `part`, some whole lines of the original's `ahead`.
  void confine(std::string_view part) {
    in_ = nullptr;
    failure_ = nullptr;
    rest_ = part;
  }

  /// Passes over lines that such a copy has read.
  void skip(std::size_t size, std::size_t lines) {
    rest_.remove_prefix(size);
    line_ += lines;
  }

  std::size_t line() const { return line_; }

  /// So far, with one for each line's end.
  std::size_t bytes() const { return bytes_; }

  /// Whether all lines so far could be a title, so that a header may yet come.
  bool within_title() const { return filled_lines_ < 20 && line_ < 1'000; }

 private:
  [[gnu::always_inline]] std::size_t find_end(std::size_t first) const {
    return find_byte({rest_}, first, [](auto c) { return (c == '\n') | (c == '\r') | (c == 0); });
  }

  PaddedText take(std::size_t size, std::size_t end_size) {
    const PaddedText line{{rest_.data(), size}};
    rest_.remove_prefix(size + end_size);
    bytes_ += size + 1;
    if (size > 0) ++filled_lines_;
    return line;
  }

  [[gnu::noinline]] std::optional<PaddedText> next_in_any_case(std::string_view above) {
    if (rest_.empty() && !fill()) return std::nullopt;
    ++line_;
    std::size_t size = 0;
    do {
      size = find_end(size);
      limits::record_bytes.check(above.size() + size);
    } while (size == rest_.size() && fill());
    const auto end_size = size == rest_.size()  ? 0
                          : rest_[size] == '\n' ? 1
                                                : other_end(size, above);
    if (line_ == 1 && rest_.starts_with(byte_order_mark)) {
      rest_.remove_prefix(byte_order_mark.size());
      bytes_ += byte_order_mark.size();
      size -= byte_order_mark.size();
    }
    return take(size, end_size);
  }

  [[noreturn]] static void fail_as_binary(std::string_view start) {
    if (start.starts_with("PK\x03\x04")) fail("this is a workbook or a zip file; save it as CSV");
    if (start.starts_with("\x1F\x8B") || start.starts_with("\xFD\x37zXZ")) {
      fail("the file is compressed; pipe it through gzip -dc or xz -dc");
    }
    fail("this is not UTF-8 text, since it has a NUL byte; save it in UTF-8");
  }

  /// The size of a line's end at `at` that does not begin with LF.
  std::size_t other_end(std::size_t at, std::string_view above) {
    if (rest_[at] == 0) fail_as_binary(above.empty() ? rest_.substr(0, at) : above);
    if (at + 1 == rest_.size()) fill();
    return rest_.substr(at).starts_with("\r\n") ? 2 : 1;
  }

  /// Adds up to `most` bytes to `rest_`, and may move it. False if there are no more.
  [[gnu::noinline]] bool fill(std::size_t most = 65'536) {
    if (failure_) std::rethrow_exception(failure_);
    if (in_ == nullptr || in_->sgetc() == std::char_traits<char>::eof()) return false;
    const auto ready = std::clamp<std::streamsize>(in_->in_avail(), 1, std::streamsize(most));
    std::string& buffer = *buffer_;
    const auto kept = rest_.size();
    constexpr auto margin = PaddedText::margin;
    if (kept > 0 && rest_.data() != &buffer[margin])
      std::memmove(&buffer[margin], rest_.data(), kept);
    buffer.resize(std::max(buffer.size(), kept + static_cast<std::size_t>(ready) + 2 * margin));
    char* const first = &buffer[margin];
    rest_ = {first, kept};
    rest_ = {first, kept + static_cast<std::size_t>(in_->sgetn(first + kept, ready))};
    return rest_.size() > kept;
  }

  std::streambuf* in_;
  std::shared_ptr<std::string> buffer_ = std::make_shared<std::string>();  ///< No copy copies it.
  std::string_view rest_;  ///< What is in the buffer, and not yet read.
  std::exception_ptr failure_;
  std::size_t line_ = 0;
  std::size_t filled_lines_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace innet::detail
