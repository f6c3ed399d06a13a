#pragma once

#include <algorithm>
#include <array>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/rows/tshark.hpp>
#include <innet/io/rules/classbench.hpp>
#include <innet/io/rules/tuple_header.hpp>

namespace innet::detail::classbench {

enum class Holds { rules, trace };

/// Gives the lines of rules or of a trace that hold data, without their comments. A title and a
/// header may come before them.
class TupleLines {
 public:
  TupleLines(std::istream& in, Holds holds) : lines_(in), holds_(holds) {}

  /// Calls `read` with the next such line, and puts its number before any Error. False at the end.
  template <class Read>
  bool next(const Read& read) {
    try {
      while (place_ = lines_.line() + 1, lines_.next(text_)) {
        if (holds_ == Holds::rules) limits::rule_bytes.check(lines_.bytes());
        if (text_.empty()) continue;
        const bool has_mark = find_byte(text_, 0, [](auto c) { return c == '#'; }) < text_.size();
        const PaddedText content{{text_.data(), has_mark ? comment_start() : text_.size()}};
        if (is_blank(content) || (!begun_ && is_above_data(content))) continue;
        read(content);
        return true;
      }
      if (!begun_ && !title_.empty()) refuse_title();
      return false;
    } catch (const Error& error) {
      fail("line ", place_, ": ", error.what());
    }
  }

  LineReader& lines() { return lines_; }
  std::size_t line() const { return lines_.line(); }
  const std::optional<TupleHeader>& header() const { return header_; }

  /// Whether it is a trace with tshark's columns, in which a packet that is not IP has empty cells.
  bool is_from_tshark() const { return from_tshark_; }

  /// The cells of a line below the header, one for each of its columns.
  template <class Text>
  const CsvCells& cells(Text line) {
    const TupleHeader& header = header_.value();
    if (holds_ == Holds::rules && trim(line).starts_with('#')) {
      fail("it may be a comment or a rule; below a header, a comment begins with # and a space");
    }
    const auto width = header.names.size();
    if (header.separator == ' ' || line.find(header.separator) == std::string_view::npos) {
      split_unlike_header(line, width);
    } else if (split_cells(line, header.separator, cells_) != Record::whole) {
      fail("a quotation mark is out of place");
    }
    // tshark joins a field's several values with commas, which push its empty cells off the end.
    if (from_tshark_ && header.separator == ',' && cells_.size() > header.padded_width) {
      fail("there are more columns than the header has; ", tshark::occurrence_advice);
    }
    if (!trim_to(width)) fail("there are ", cells_.size(), " columns, and the header has ", width);
    return cells_;
  }

  /// A title with no header below it might have been meant as data.
  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    if (!header_) title_lines_.add_to(notes, "taken as a title, and not read");
    return notes;
  }

 private:
  /// Spreadsheet errors, such as #N/A. Taken for a comment, one would silently drop its line.
  static constexpr std::array spreadsheet_errors{"N/A",  "REF!",  "VALUE!", "NAME?",
                                                 "NUM!", "NULL!", "DIV/0!"};

  /// Drops empty cells past `width`, and says whether that many are left.
  bool trim_to(std::size_t width) {
    while (cells_.size() > width && cells_.back().empty()) cells_.pop_back();
    return cells_.size() == width;
  }

  /// A header that was added by hand need not have the separator of the lines below it.
  [[gnu::noinline]] void split_unlike_header(std::string_view line, std::size_t width) {
    for (const char separator : {'\t', ';', ','}) {
      if (split_cells(line, separator, cells_) == Record::whole && trim_to(width)) return;
    }
    cells_ = spaced_cells(line);
  }

  /// Where a cell may hold any text, only a # between blanks and outside quotes begins a comment.
  [[gnu::noinline]] std::size_t comment_start() const {
    const auto is_space = [&](std::size_t i) {
      return i >= text_.size() || text_[i] == ' ' || text_[i] == '\t';
    };
    const bool has_free_text = holds_ == Holds::trace || header_;
    bool quoted = false;
    for (std::size_t at = 0; at < text_.size(); ++at) {
      if (text_[at] == '"') quoted = !quoted;
      if (text_[at] != '#') continue;
      const auto rest = text_.substr(at + 1);
      const auto starts = [&](const char* error) { return rest.starts_with(error); };
      if (has_free_text
              ? !quoted && is_space(at - 1) && is_space(at + 1)
              : std::none_of(spreadsheet_errors.begin(), spreadsheet_errors.end(), starts)) {
        return at;
      }
    }
    return text_.size();
  }

  bool is_blank(std::string_view line) const {
    if (!line.empty() && line[0] >= '0' && line[0] <= '9') return false;
    if (line.find_first_not_of(between_words) != std::string_view::npos) return false;
    if (!from_tshark_ || !header_ || header_->separator == ' ') return true;
    return std::count(line.begin(), line.end(), header_->separator) < 4;
  }

  /// True even for a line with a typing error, or for a rule in a firewall's own syntax, so that
  /// those are refused and not skipped as a title.
  static bool looks_like_data(std::string_view line) {
    const auto words = words_of(line, between_words);
    const auto values = std::count_if(words.begin(), words.end(), [](std::string_view word) {
      return word.find_first_not_of("0123456789abcdefABCDEFxX.:/+#@") == std::string_view::npos &&
             word.find_first_of("0123456789:") != std::string_view::npos;
    });
    const auto wildcards = std::count_if(words.begin(), words.end(), [](std::string_view word) {
      return is_among(fold_name(word), " any * ");
    });
    const auto prefixes = std::count_if(words.begin(), words.end(), looks_like_prefix);
    const auto first = fold_name(words[0]);
    const bool acts =
        (is_among(first, action_words) || first == "access-list") && values + wildcards > 0;
    const bool is_command = is_among(first, " iptables ip6tables nft -a -i ") &&
                            words.size() >= 4 && line.find_first_of("-/") != std::string_view::npos;
    const bool has_both_ends = prefixes + wildcards >= (prefixes > 0 ? 2 : 3);
    return acts || is_command || has_both_ends || words[0].starts_with('@') ||
           looks_like_prefix(words[0]) || values >= 5 ||
           (values >= 3 && 2 * values > std::ssize(words));
  }

  /// Takes a line of the title, or the header. False for the first line of data.
  [[gnu::noinline]] bool is_above_data(std::string_view line) {
    auto header = TupleHeader::of(line);
    const auto absent = header.absent();
    if (absent.empty()) {
      const auto is_of_one_transport = [&](std::size_t f) {
        const auto name = fold_name(header.names[header.columns[f]]);
        return name.starts_with("tcp.") || name.starts_with("udp.");
      };
      from_tshark_ = holds_ == Holds::trace && (is_of_one_transport(2) || is_of_one_transport(3));
      header_ = std::move(header);
      return begun_ = true;
    }
    if (looks_like_data(line)) {
      // Other names above the columns may put them in another order.
      const bool lines_up = spaced_cells(title_).size() == spaced_cells(line).size();
      if (names_columns_ || (lines_up && spaced_cells(line).size() >= 5)) refuse_title();
      begun_ = true;
      return false;
    }
    if (!names_columns_) {
      title_ = line;
      title_line_ = place_;
      names_columns_ = absent.size() <= 2 || (header.separator != ' ' && header.names.size() >= 5);
    }
    title_lines_.count(place_);
    if (++title_size_ >= 20) refuse_title();
    return true;
  }

  [[noreturn, gnu::noinline]] void refuse_title() {
    place_ = title_line_;
    fail("it is no ", holds_ == Holds::rules ? "rule" : "five-tuple",
         ", and as a header it does not name ", join(TupleHeader::of(title_).absent(), ", "),
         "; a comment begins with # and a space");
  }

  LineReader lines_;
  Holds holds_;
  PaddedText text_;
  CsvCells cells_;
  std::size_t place_ = 0;  ///< The line that an Error is about.
  bool begun_ = false;     ///< The header or some data has been seen.
  std::optional<TupleHeader> header_;
  bool from_tshark_ = false;

  std::string title_;  ///< Its first line that seems to name columns, or else its last.
  std::size_t title_line_ = 0;
  std::size_t title_size_ = 0;
  bool names_columns_ = false;
  Remark title_lines_;
};

}  // namespace innet::detail::classbench
