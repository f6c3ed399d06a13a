#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <innet/core/jobs.hpp>
#include <innet/io/batches/steps.hpp>
#include <innet/io/text/lines.hpp>

namespace innet::detail {

/// Reads text on many threads, each with a copy of the one reader.
///
/// The text ahead is cut into parts at the ends of lines, on the guess that a reader would come to
/// each part as it is now. The guess holds for as long as every part is read with no Error, and
/// leaves its copy as it found it. From the first that does not, such as one with another header or
/// one cut within quotation marks, the reader itself goes on. So only it ever gives an Error.
///
/// A Reader has these for its friend:
/// - `lines()`, its LineReader;
/// - `remarks()`, pointers to all that it counts;
/// - `reads_like(other)`, which compares all else that a line can change and that lasts.
template <class Reader, class Batch>
class TextParts {
 public:
  /// A part of about `part_bytes` is one batch, however many rows it has.
  static void run(Reader& reader, const BatchSteps<Reader, Batch>& steps, unsigned threads,
                  std::size_t part_bytes) {
    if (threads <= 1) return run_in_turn(reader, steps);
    LineReader& lines = reader.lines();
    std::vector<Part> parts(batches_in_round(threads));
    PendingBatch<Batch> own;
    for (std::size_t alone = 1;;) {  // The first lines settle how the rest are read.
      for (const auto end = lines.bytes() + alone; lines.bytes() < end;) {
        if (!own.run(reader, steps)) return;
      }
      const auto text = lines.ahead(parts.size() * part_bytes);
      const auto cut = cut_into(parts, text, part_bytes);
      const auto taken = cut.size() < 2 ? 0 : run_round(reader, steps, threads, cut);
      const bool has_held = cut.size() >= 2 && taken == bytes_in(cut);
      alone = has_held ? 0 : text.size() - taken + 1;
    }
  }

 private:
  struct Part {
    std::string_view text;
    std::optional<Reader> reader;  ///< Once it has read the text, and if the guess has held.
    Batch batch;
  };

  /// The parts that get some of `text`. Its last line may be left out.
  static std::span<Part> cut_into(std::span<Part> parts, std::string_view text, std::size_t bytes) {
    std::size_t count = 0;
    for (; count < parts.size(); ++count) {
      auto end = text.find('\n', bytes - 1);
      if (end == std::string_view::npos) end = text.rfind('\n');
      if (end == std::string_view::npos) break;
      parts[count].text = text.substr(0, end + 1);
      parts[count].reader.reset();
      text.remove_prefix(end + 1);
    }
    return parts.first(count);
  }

  static std::size_t bytes_in(std::span<const Part> parts) {
    return static_cast<std::size_t>(parts.back().text.end() - parts.front().text.begin());
  }

  static void read_part(const Reader& start, const BatchSteps<Reader, Batch>& steps, Part& part) {
    Reader copy = start;
    copy.lines().confine(part.text);
    for (Remark* const remark : copy.remarks()) *remark = {};
    steps.read(copy, part.batch, SIZE_MAX);
    if (!copy.reads_like(start)) fail("the part changes how the next is read");
    steps.work(part.batch);
    part.reader.emplace(std::move(copy));
  }

  /// Returns the bytes of the parts that were used.
  static std::size_t run_round(Reader& reader, const BatchSteps<Reader, Batch>& steps,
                               unsigned threads, std::span<Part> parts) {
    try {
      JobQueue(parts.size(), [&](std::size_t job, bool /*is_caller*/) {
        read_part(reader, steps, parts[job]);
      }).run(threads);
    } catch (const Error&) {
      // That part has no reader. The Error will come again if it is the text's fault.
    }
    const auto first_line = reader.lines().line();
    const auto remarks = reader.remarks();
    std::size_t taken = 0;
    for (Part& part : parts) {
      if (!part.reader) break;
      const auto later = part.reader->remarks();
      for (std::size_t r = 0; r < remarks.size(); ++r)
        remarks[r]->join(*later[r], reader.lines().line() - first_line);
      reader.lines().skip(part.text.size(), part.reader->lines().line() - first_line);
      steps.use(part.batch);
      taken += part.text.size();
    }
    return taken;
  }
};

}  // namespace innet::detail
