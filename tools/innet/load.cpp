#include <iostream>
#include <sstream>

#include <innet/io/detail/capture_rows.hpp>
#include <innet/io/model.hpp>
#include <innet/io/rows.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/planter.hpp>

#include "commands.hpp"
#include "input.hpp"

namespace innet::cli {
namespace {

std::vector<double> read_sample(const std::string& path, const Schema& schema) {
  Input input(path);
  const auto read_all = [&](auto reader) {
    std::vector<double> sample;
    for (std::vector<double> rows; reader.read(rows, 256);) {
      detail::limits::sample_values.check(sample.size() + rows.size());
      sample.insert(sample.end(), rows.begin(), rows.end());
    }
    if (sample.empty()) detail::fail("the sample has no rows");
    print_notes(input.name(), reader.notes());
    return sample;
  };
  return detail::at_place(input.name(), [&] {
    return input.is_capture() ? read_all(detail::CaptureRows(input.stream(), schema))
                              : read_all(RowReader(input.stream(), schema));
  });
}

template <class Options>
Options common_options(const MappingArguments& arguments) {
  Options options;
  options.match = match_named(arguments.match);
  options.epsilon = arguments.epsilon;
  options.max_entries = arguments.max_entries;
  return options;
}

template <class Options>
Options tree_options(const MappingArguments& arguments) {
  if (arguments.action_bits || arguments.slice_bits) {
    detail::fail("--action-bits and --slice-bits are for the mapping \"lookup\"");
  }
  auto options = common_options<Options>(arguments);
  if (arguments.decision == "labels") options.decision = planter::Decision::labels;
  if (arguments.decision == "votes") options.decision = planter::Decision::votes;
  options.max_combinations = arguments.max_combinations.value_or(options.max_combinations);
  return options;
}

Pipeline map_model(const Model& model, const MappingArguments& arguments,
                   std::span<const double> sample) {
  const auto mapping = arguments.mapping.value_or(std::string(detail::best_mapping(model)));
  const bool of_trees = detail::ModelAccess::visit(
      model, []<class Form>(const Form& /*form*/) { return detail::TreeForm<Form>; });
  if (mapping == "paths" || (arguments.prefer_paths && !arguments.mapping && of_trees))
    return mlnic::paths(model, tree_options<mlnic::PathOptions>(arguments));
  if (mapping == "direct")
    return planter::direct(model, tree_options<planter::DirectOptions>(arguments));
  if (mapping == "encode") {
    auto options = tree_options<planter::EncodeOptions>(arguments);
    options.sample = sample;
    return planter::encode_based(model, options);
  }
  if (arguments.decision != "sum" || arguments.max_combinations) {
    detail::fail("--decision and --max-combinations are not for the mapping \"lookup\"");
  }
  auto options = common_options<planter::LookupOptions>(arguments);
  options.action_bits = arguments.action_bits;
  options.slice_bits = arguments.slice_bits.value_or(options.slice_bits);
  return planter::lookup_based(model, options);
}

}  // namespace

std::variant<Mapped, RuleFile> load_either(const MappingArguments& arguments) {
  std::optional<Schema> schema;
  if (arguments.schema) schema = load_schema(*arguments.schema);
  auto loaded = detail::at_place(arguments.model, [&]() -> std::variant<Model, RuleFile> {
    auto bytes = detail::read_file(arguments.model);  // Only once, since it may be a pipe.
    if (!detail::classbench::looks_like_rules(bytes))
      return detail::parse_model(std::move(bytes), schema);
    std::istringstream in(std::move(bytes));
    return read_rules(in);
  });
  if (auto* const rules = std::get_if<RuleFile>(&loaded)) return std::move(*rules);

  Mapped mapped{std::get<Model>(std::move(loaded)), {}};
  if (arguments.sample) mapped.sample = read_sample(*arguments.sample, mapped.model.schema());
  mapped.pipeline = detail::at_place(
      arguments.model, [&] { return map_model(mapped.model, arguments, mapped.sample); });
  return mapped;
}

Mapped load_and_map(const MappingArguments& arguments) {
  auto loaded = load_either(arguments);
  if (auto* const mapped = std::get_if<Mapped>(&loaded)) return std::move(*mapped);
  detail::fail(arguments.model, ": these are rules, not a model; use innet classify or compile");
}

void print_notes(const std::string& file, const std::vector<std::string>& notes) {
  for (const auto& note : notes) std::cerr << "innet: note: " << file << ": " << note << '\n';
}

}  // namespace innet::cli
