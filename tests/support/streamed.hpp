#pragma once

#include <sstream>
#include <string>
#include <vector>

#include <innet/io/batches/read_ahead.hpp>
#include <innet/io/batches/text_parts.hpp>
#include <innet/io/rows.hpp>
#include <innet/io/trace.hpp>

/// Streams a text in batches and parts so small that a few lines make many of them.
namespace support {

struct Streaming {
  unsigned threads = 1;
  std::size_t part_bytes = 0;  ///< With 0, one thread reads ahead of the others.
};

struct Streamed {
  std::string outcome;    ///< The values that were used, and then the notes or the Error.
  std::size_t parts = 0;  ///< The batches that were used, and that a copy of the reader read.
};

struct StreamedBatch {
  std::vector<double> values;
  std::string text;
  bool is_part = false;
};

template <class Reader, class Read, class... Arguments>
Streamed streamed(const std::string& text, Streaming how, const Read& read,
                  const Arguments&... arguments) {
  using namespace innet::detail;
  Streamed all;
  const BatchSteps<Reader, StreamedBatch> steps{
      [&](Reader& reader, StreamedBatch& batch, std::size_t most) {
        batch.is_part = most == SIZE_MAX;
        return read(reader, batch.values, most);
      },
      [](StreamedBatch& batch) {
        batch.text.clear();
        for (const double value : batch.values) append(batch.text, value, ' ');
      },
      [&](const StreamedBatch& batch) {
        all.outcome += batch.text;
        all.parts += batch.is_part ? 1 : 0;
      },
      2};
  try {
    std::istringstream in(text);
    Reader reader(in, arguments...);
    if (how.part_bytes == 0) run_reading_ahead(reader, steps, how.threads);
    if (how.part_bytes > 0)
      TextParts<Reader, StreamedBatch>::run(reader, steps, how.threads, how.part_bytes);
    all.outcome += join(reader.notes(), "; ");
  } catch (const innet::Error& error) {
    all.outcome += error.what();
  }
  return all;
}

inline Streamed streamed_rows(const std::string& text, const innet::Schema& schema, Streaming how) {
  const auto read = [](innet::RowReader& reader, std::vector<double>& values, std::size_t most) {
    return reader.read(values, most);
  };
  return streamed<innet::RowReader>(text, how, read, schema);
}

inline Streamed streamed_trace(const std::string& text, Streaming how) {
  const auto read = [](innet::TraceReader& reader, std::vector<double>& values, std::size_t most) {
    values.clear();
    std::vector<std::uint32_t> words;
    for (; most > 0; --most, words.clear()) {
      const auto tuple = reader.next();
      if (!tuple) break;
      tuple->append_to(words);
      values.insert(values.end(), words.begin(), words.end());
    }
    return !values.empty();
  };
  return streamed<innet::TraceReader>(text, how, read);
}

}  // namespace support
