#include <iostream>

#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

#include "commands.hpp"

namespace innet::cli {

Verdict check(const Mapped& mapped, const Pipeline& tables, std::optional<double> effort) {
  VerifyOptions options;
  options.effort = effort.value_or(options.effort);
  options.sample = mapped.sample;
  return innet::verify(mapped.model, tables, options);
}

void print_summary(const Pipeline& pipeline, const std::optional<Verdict>& verdict) {
  const auto tables = detail::tables_of(pipeline).size();
  std::cout << entry_count(pipeline) << " entries in " << tables
            << (tables == 1 ? " table" : " tables") << "; the widest key has "
            << widest_key(pipeline) << " bits\n"
            << (verdict ? describe(*verdict, pipeline) : "not verified") << '\n';
}

void print_fit(const Mapped& mapped) {
  if (mapped.fit) std::cout << describe(*mapped.fit) << '\n';
  if (!mapped.choices.empty())
    std::cout << "layout: " << detail::join(mapped.choices, ", ") << '\n';
}

std::vector<std::string> notes_on(const Mapped& mapped, const MappingArguments& arguments) {
  auto notes = mapped.model.notes();
  const Pipeline& pipeline = mapped.pipeline;
  if (arguments.action_bits) {
    notes.push_back(detail::concat(
        "scores can be off by ", detail::rounded(pipeline.epsilon),
        "; a narrower min and max for the features, in a schema, would lessen that"));
  }
  if (mapped.sample.empty()) return notes;
  const Verdict verdict = check(mapped, mapped.pipeline, std::nullopt);
  if (!mapped.has_quadtree) notes.push_back(detail::headline(verdict, mapped.pipeline));
  if (verdict.sample) notes.push_back(detail::sample_line(*verdict.sample));
  return notes;
}

int verify(const MappingArguments& mapping, std::optional<double> effort) {
  const Mapped mapped = load_and_map(mapping);
  const Verdict verdict = check(mapped, mapped.pipeline, effort);
  print_notes(mapping.model, mapped.model.notes());
  print_summary(mapped.pipeline, verdict);
  print_fit(mapped);
  return verdict.equivalent() ? 0 : exit_different;
}

}  // namespace innet::cli
