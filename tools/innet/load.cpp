#include <deque>
#include <sstream>

#include <innet/io/captures/capture_rows.hpp>
#include <innet/io/model.hpp>
#include <innet/io/rows.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "input.hpp"

namespace innet::cli {
namespace {

std::vector<double> read_sample(const std::string& path, const Schema& schema) {
  Input input(path);
  const auto read_all = [&](auto reader) {
    std::deque<double> sample;  // A vector that doubles would pass 1 GB before the limit.
    for (std::vector<double> rows; reader.read(rows, 256);) {
      detail::limits::sample_values.check(sample.size() + rows.size());
      sample.insert(sample.end(), rows.begin(), rows.end());
    }
    if (sample.empty()) detail::fail("the sample has no rows");
    print_notes(input.name(), reader.notes());
    return std::vector<double>(sample.begin(), sample.end());
  };
  return detail::at_place(input.name(), [&] {
    return input.is_capture() ? read_all(detail::CaptureRows(input.stream(), schema))
                              : read_all(RowReader(input.stream(), schema));
  });
}

}  // namespace

std::variant<Mapped, RuleFile> load_either(const MappingArguments& arguments) {
  std::optional<Schema> schema;
  if (arguments.schema) schema = load_schema(*arguments.schema);
  auto loaded = detail::at_place(arguments.model, [&]() -> std::variant<Model, RuleFile> {
    auto bytes = read_unpacked(arguments.model);  // Only once, since it may be a pipe.
    if (!detail::classbench::looks_like_rules(bytes)) return parse_model(std::move(bytes), schema);
    std::istringstream in(std::move(bytes));
    return read_rules(in, arguments.reading);
  });
  if (auto* const rules = std::get_if<RuleFile>(&loaded)) return std::move(*rules);

  if (arguments.reading.priority || !arguments.reading.ignored.empty()) {
    detail::fail(arguments.model, ": --priority and --ignore are for rules, and this is a model");
  }

  Mapped mapped{std::get<Model>(std::move(loaded)), {}};
  if (arguments.sample) mapped.sample = read_sample(*arguments.sample, mapped.model.schema());
  return mapped;
}

Mapped load_unmapped(const MappingArguments& arguments) {
  auto loaded = load_either(arguments);
  if (auto* const mapped = std::get_if<Mapped>(&loaded)) return std::move(*mapped);
  detail::fail(arguments.model, ": these are rules, not a model; use innet classify or compile");
}

void print_notes(const std::string& file, const std::vector<std::string>& notes) {
  for (const auto& note : notes) held_notes().push_back(detail::concat("note: ", file, ": ", note));
}

}  // namespace innet::cli
