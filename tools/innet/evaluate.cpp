#include <iomanip>

#include <nlohmann/json.hpp>

#include <innet/engine/engine.hpp>
#include <innet/io/rows.hpp>
#include <innet/train/metrics.hpp>

#include "input.hpp"
#include "progress.hpp"
#include "training.hpp"

namespace innet::cli {
namespace {

train::Confusion count_answers(const Pipeline& pipeline, RowReader& reader) {
  const Engine engine(pipeline);
  const auto batch = (std::size_t{1} << 17U) / pipeline.schema.features.size();
  train::Confusion confusion(pipeline.classes);
  ProgressLine line;
  std::size_t done = 0;
  std::vector<std::uint32_t> answers;
  for (std::vector<double> rows; reader.read(rows, batch);) {
    answers.resize(reader.labels().size());
    engine.classify(rows, answers);
    for (std::size_t r = 0; r < answers.size(); ++r) confusion.add(reader.labels()[r], answers[r]);
    line.show("evaluating, ", done += answers.size(), " rows");
  }
  return confusion;
}

void print_scores_as_json(const train::Confusion& confusion, const train::Metrics& metrics) {
  using Json = nlohmann::json;
  const auto json_of = [](const train::Scores& own) {
    return Json{
        {"precision", own.precision}, {"recall", own.recall}, {"f1", own.f1}, {"rows", own.rows}};
  };
  Json out{{"accuracy", metrics.accuracy},
           {"macro", json_of(metrics.macro)},
           {"weighted", json_of(metrics.weighted)},
           {"confusion", confusion.counts()}};
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) {
    out["classes"][k] = json_of(metrics.classes[k]);
    out["classes"][k]["name"] = confusion.classes()[k];
  }
  std::cout << out.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
}

/// Names come last in their lines, so that any length or script leaves the columns straight.
void print_scores(const train::Confusion& confusion, const train::Metrics& metrics) {
  using std::setw;
  std::cout << std::fixed << std::setprecision(4) << "accuracy " << metrics.accuracy << " on "
            << metrics.macro.rows << " rows\n\nprecision  recall      f1      rows  class\n";
  const auto print = [](const train::Scores& own, const std::string& name) {
    std::cout << setw(9) << own.precision << setw(8) << own.recall << setw(8) << own.f1 << setw(10)
              << own.rows << "  " << name << '\n';
  };
  const auto name = [&](std::size_t k) { return detail::quote(confusion.classes()[k]); };
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) print(metrics.classes[k], name(k));
  print(metrics.macro, "macro");
  print(metrics.weighted, "weighted");

  std::size_t most = 0;
  for (const auto& own : metrics.classes) most = std::max(most, own.rows);
  const auto width = static_cast<int>(detail::concat(most).size()) + 1;
  std::cout << "\nconfusion: a line for each true class, and in the same order a column for each "
               "answer\n";
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) {
    for (const auto count : confusion.counts()[k]) std::cout << setw(width) << count;
    std::cout << "  " << name(k) << '\n';
  }
}

}  // namespace

int evaluate(const MappingArguments& mapping, const EvaluateArguments& arguments) {
  const Mapped mapped = load_and_map(mapping);
  if (mapped.pipeline.classes.empty()) {
    detail::fail(mapping.model, ": it gives values, not classes; innet predict prints them");
  }
  Input input(arguments.rows);
  detail::at_place(input.name(), [&] {
    if (input.is_capture()) detail::fail("this is a capture, which has no labels; give CSV");
    RowReader reader(input.stream(), mapped.pipeline.schema, arguments.label);
    const auto confusion = count_answers(mapped.pipeline, reader);
    const auto metrics = confusion.metrics();
    print_notes(mapping.model, notes_on(mapped, mapping));
    print_notes(input.name(), reader.notes());
    print_notes(input.name(), confusion.notes());
    (arguments.json ? print_scores_as_json : print_scores)(confusion, metrics);
  });
  return 0;
}

}  // namespace innet::cli
