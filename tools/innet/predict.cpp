#include <innet/engine/engine.hpp>
#include <innet/io/detail/capture_rows.hpp>
#include <innet/io/rows.hpp>

#include "commands.hpp"
#include "input.hpp"
#include "output.hpp"

namespace innet::cli {
namespace {

constexpr std::size_t values_at_a_time = std::size_t{1} << 19U;

/// Calls `write` with each row's number in the batch.
template <class Write>
void write_batch(const RowReader&, std::size_t rows, const std::string&, HeldOutput&, Write write) {
  for (std::size_t row = 0; row < rows; ++row) write(row);
}

/// A packet that made no row gets the line `blank`.
template <class Write>
void write_batch(const detail::CaptureRows& reader, std::size_t, const std::string& blank,
                 HeldOutput& out, Write write) {
  std::size_t row = 0;
  for (const bool has_row : reader.has_row()) has_row ? write(row++) : out.write(blank);
}

template <class Reader>
void write_labels(const Pipeline& pipeline, const Engine& engine, Reader& reader, HeldOutput& out) {
  std::vector<std::string> lines;
  for (const auto& name : pipeline.classes) lines.push_back(detail::csv_cell(name) + '\n');
  out.write("label\n");
  const auto features = pipeline.schema.features.size();
  std::vector<std::uint32_t> labels;
  for (std::vector<double> rows; reader.read(rows, values_at_a_time / features);) {
    labels.resize(rows.size() / features);
    engine.classify(rows, labels);
    write_batch(reader, labels.size(), "\"\"\n", out,
                [&](std::size_t row) { out.write(lines[labels[row]]); });
  }
}

template <class Reader>
void write_values(const Pipeline& pipeline, const Engine& engine, Reader& reader, HeldOutput& out) {
  const auto outputs = pipeline.outputs.size();
  const auto after = [&](std::size_t i) { return i + 1 == outputs ? '\n' : ','; };
  for (std::size_t i = 0; i < outputs; ++i) out.write(detail::concat('y', i, after(i)));
  const auto features = pipeline.schema.features.size();
  std::string blank;
  for (std::size_t i = 0; i < outputs; ++i) blank += detail::concat("\"\"", after(i));
  std::vector<double> values;
  for (std::vector<double> rows; reader.read(rows, values_at_a_time / (features + outputs));) {
    values.resize(rows.size() / features * outputs);
    engine.regress(rows, values);
    write_batch(reader, values.size() / outputs, blank, out, [&](std::size_t row) {
      for (std::size_t i = 0; i < outputs; ++i)
        out.write(detail::concat(values[row * outputs + i], after(i)));
    });
  }
}

}  // namespace

int predict(const MappingArguments& mapping, const PredictArguments& arguments) {
  const Mapped mapped = load_and_map(mapping);
  const Pipeline& pipeline = mapped.pipeline;
  EngineOptions options;
  options.threads = arguments.threads;
  options.kernel = kernel_named(arguments.kernel);
  const Engine engine(pipeline, options);

  Input input(arguments.rows);
  HeldOutput out;
  const auto write = [&](auto reader) {
    if (pipeline.classes.empty()) {
      write_values(pipeline, engine, reader, out);
    } else {
      write_labels(pipeline, engine, reader, out);
    }
    return reader.notes();
  };
  const auto notes = detail::at_place(input.name(), [&] {
    return input.is_capture() ? write(detail::CaptureRows(input.stream(), pipeline.schema))
                              : write(RowReader(input.stream(), pipeline.schema));
  });
  print_notes(mapping.model, notes_on(mapped, mapping));
  print_notes(input.name(), notes);
  out.release();
  return 0;
}

}  // namespace innet::cli
