#include <iomanip>

#include <nlohmann/json.hpp>

#include <innet/io/report/scores.hpp>
#include <innet/io/rows.hpp>
#include <innet/train/metrics.hpp>

#include "answers.hpp"
#include "input.hpp"
#include "progress.hpp"
#include "report.hpp"
#include "training.hpp"

namespace innet::cli {
namespace {

train::Confusion count_answers(Answers& source, RowReader& reader) {
  // Each row brings a label too, which may be long.
  const auto batch = (std::size_t{1} << 17U) / (source.schema().features.size() + 8);
  train::Confusion confusion(source.classes());
  ProgressLine line;
  std::size_t done = 0;
  std::vector<std::uint32_t> answers;
  for (std::vector<double> rows; reader.read(rows, batch);) {
    try {
      source.answer(rows, answers);
    } catch (const Undecided& undecided) {
      detail::fail("row ", done + undecided.row() + 1, ": ", undecided.what());
    }
    for (std::size_t r = 0; r < answers.size(); ++r) confusion.add(reader.labels()[r], answers[r]);
    line.show("evaluating, ", done += answers.size(), " rows");
  }
  if (done == 0) detail::fail("there are no rows");
  return confusion;
}

/// Where each of `wanted`'s features is among those of `data`.
std::vector<std::size_t> columns_in(const Dataset& data, const Schema& wanted) {
  const auto& given = data.schema().features;
  std::vector<std::size_t> columns;
  for (const Feature& feature : wanted.features) {
    const auto found = std::find_if(given.begin(), given.end(), [&](const Feature& other) {
      return other.name == feature.name;
    });
    if (found == given.end()) detail::fail("no column is named ", detail::quote(feature.name));
    columns.push_back(static_cast<std::size_t>(found - given.begin()));
  }
  return columns;
}

void print_scores_as_json(const train::Confusion& confusion) {
  using Json = nlohmann::json;
  const Json scores(detail::report_on(confusion));
  std::cout << scores.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
}

/// Names come last in their lines, so that any length or script leaves the columns straight.
void print_scores(const train::Confusion& confusion) {
  using std::setw;
  const auto metrics = confusion.metrics();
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

Scored score_rows(const Mapped& mapped, const std::string& source, const std::string& path,
                  const std::string& label) {
  if (mapped.model.classes().empty()) {
    detail::fail(source, ": it gives values, not classes; innet predict prints them");
  }
  Input input(path);
  return detail::at_place(input.name(), [&] {
    if (input.is_capture()) detail::fail("this is a capture, which has no labels; give CSV");
    Answers answers(mapped, Origin::rows);
    RowReader reader(input.stream(), answers.schema(), label);
    Scored scored{input.name(), count_answers(answers, reader)};
    scored.notes = reader.notes();
    for (auto& note : scored.confusion.notes()) scored.notes.push_back(std::move(note));
    return scored;
  });
}

Scored score_rows(const Mapped& mapped, const Dataset& data, const std::string& name) {
  return detail::at_place(name, [&] {
    const auto columns = columns_in(data, mapped.model.schema());
    std::vector<double> rows;
    rows.reserve(data.size() * columns.size());
    for (std::size_t r = 0; r < data.size(); ++r) {
      for (const auto column : columns) rows.push_back(data.row(r)[column]);
    }
    std::vector<std::uint32_t> answers;
    Answers(mapped, Origin::rows).answer(rows, answers);
    train::Confusion confusion(mapped.model.classes());
    for (std::size_t r = 0; r < data.size(); ++r)
      confusion.add(data.classes()[data.labels().at(r)], answers[r]);
    return Scored{name, confusion, confusion.notes()};
  });
}

int evaluate(const MappingArguments& mapping, const EvaluateArguments& arguments) {
  Mapped mapped = load_unmapped(mapping);
  add_tables_for_host(mapped, mapping);
  const Scored scored = score_rows(mapped, mapping.model, arguments.rows, arguments.label);
  print_notes(mapping.model, notes_on(mapped, mapping));
  print_notes(scored.rows, scored.notes);
  (arguments.json ? print_scores_as_json : print_scores)(scored.confusion);
  return 0;
}

}  // namespace innet::cli
