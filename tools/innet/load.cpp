#include <iostream>

#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>

#include "commands.hpp"

namespace innet::cli {

Mapped load_and_map(const MappingArguments& arguments) {
  planter::EncodeOptions options;
  if (arguments.match == "ternary") options.match = MatchKind::ternary;
  if (arguments.decision == "labels") options.decision = planter::Decision::labels;
  if (arguments.decision == "votes") options.decision = planter::Decision::votes;
  options.epsilon = arguments.epsilon;
  options.max_combinations = arguments.max_combinations.value_or(options.max_combinations);

  std::optional<Schema> schema;
  if (arguments.schema) schema = load_schema(*arguments.schema);
  Model model = load_model(arguments.model, schema);
  Pipeline pipeline =
      detail::at_place(arguments.model, [&] { return planter::encode_based(model, options); });
  return {std::move(model), std::move(pipeline)};
}

void print_notes(const std::string& file, const std::vector<std::string>& notes) {
  for (const auto& note : notes) std::cerr << "innet: note: " << file << ": " << note << '\n';
}

}  // namespace innet::cli
