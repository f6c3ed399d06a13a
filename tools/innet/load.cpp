#include <iostream>
#include <sstream>

#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>

#include "commands.hpp"

namespace innet::cli {

std::variant<Mapped, RuleFile> load_either(const MappingArguments& arguments) {
  planter::EncodeOptions options;
  options.match = match_named(arguments.match);
  if (arguments.decision == "labels") options.decision = planter::Decision::labels;
  if (arguments.decision == "votes") options.decision = planter::Decision::votes;
  options.epsilon = arguments.epsilon;
  options.max_combinations = arguments.max_combinations.value_or(options.max_combinations);

  std::optional<Schema> schema;
  if (arguments.schema) schema = load_schema(*arguments.schema);
  return detail::at_place(arguments.model, [&]() -> std::variant<Mapped, RuleFile> {
    auto bytes = detail::read_file(arguments.model);  // Only once, since it may be a pipe.
    if (detail::classbench::looks_like_rules(bytes)) {
      std::istringstream in(std::move(bytes));
      return read_rules(in);
    }
    Model model = detail::parse_model(std::move(bytes), schema);
    Pipeline pipeline = planter::encode_based(model, options);
    return Mapped{std::move(model), std::move(pipeline)};
  });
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
