#pragma once

#include <iomanip>
#include <sstream>

#include <innet/driver/compile/checks.hpp>
#include <innet/driver/predict.hpp>
#include <innet/driver/predict/capture_scorer.hpp>
#include <innet/io/report/json_parts.hpp>
#include <innet/io/rows.hpp>
#include <innet/models/dataset.hpp>

namespace innet {
namespace detail {

/// Where each of `wanted`'s features is among those of `data`.
inline std::vector<std::size_t> columns_in(const Dataset& data, const Schema& wanted) {
  const auto& given = data.schema().features;
  std::vector<std::size_t> columns;
  for (const Feature& feature : wanted.features) {
    const auto found = std::find_if(given.begin(), given.end(), [&](const Feature& other) {
      return other.name == feature.name;
    });
    if (found == given.end()) fail("no column is named ", quote(feature.name));
    columns.push_back(static_cast<std::size_t>(found - given.begin()));
  }
  return columns;
}

}  // namespace detail

INNET_API Scored score(const Mapped& mapped, const Input& input, const std::string& label,
                       const std::function<void(std::size_t)>& progress) {
  Scored scored = detail::nothing_scored(mapped, input.name());
  detail::at_place(input.name(), [&] {
    if (input.is_capture())
      detail::fail(
          "this is a capture, which has no labels; give CSV, --devices, or a folder of captures");
    Predictor predictor(mapped);
    RowReader reader(input.stream(), predictor.schema(), label);
    // Each row brings a label too, which may be long.
    const auto batch = (std::size_t{1} << 17U) / (predictor.schema().features.size() + 8);
    std::size_t done = 0;
    std::vector<std::uint32_t> answers;
    for (std::vector<double> rows; reader.read(rows, batch);) {
      try {
        predictor.classify(rows, answers);
      } catch (const Undecided& undecided) {
        detail::fail("row ", done + undecided.row() + 1, ": ", undecided.what());
      }
      for (std::size_t r = 0; r < answers.size(); ++r)
        scored.confusion.add(reader.labels()[r], answers[r]);
      done += answers.size();
      if (progress) progress(done);
    }
    if (done == 0) detail::fail("there are no rows");
    detail::add_notes(scored.notes, input.name(), reader.notes());
  });
  detail::add_notes(scored.notes, input.name(), scored.confusion.notes());
  return scored;
}

INNET_API Scored score(const Mapped& mapped, const Dataset& data, const std::string& name) {
  Scored scored = detail::nothing_scored(mapped, name);
  detail::at_place(name, [&] {
    if (data.labels().empty()) detail::fail("the rows have no labels");
    const auto columns = detail::columns_in(data, mapped.model.schema());
    std::vector<double> rows;
    rows.reserve(data.size() * columns.size());
    for (std::size_t r = 0; r < data.size(); ++r) {
      for (const auto column : columns) rows.push_back(data.row(r)[column]);
    }
    std::vector<std::uint32_t> answers;
    Predictor(mapped).classify(rows, answers);
    for (std::size_t r = 0; r < data.size(); ++r)
      scored.confusion.add(data.classes()[data.labels()[r]], answers[r]);
  });
  detail::add_notes(scored.notes, name, scored.confusion.notes());
  return scored;
}

INNET_API Scored score(const Mapped& mapped, const LabelledCaptures& captures,
                       const std::function<void(std::size_t)>& progress) {
  detail::check_no_fillers(mapped.model, mapped.name);
  std::error_code absent;
  if (captures.path == "-" || std::filesystem::is_other(captures.path, absent))
    detail::fail(captures.path, ": a capture to score must be a file, and not a pipe");
  return detail::CaptureScorer(mapped, captures, progress).run();
}

INNET_API Scored score_file(const Mapped& mapped, const LabelledCaptures& rows,
                            const std::function<void(std::size_t)>& progress) {
  std::error_code absent;
  if (rows.devices || rows.join_late || std::filesystem::is_directory(rows.path, absent))
    return score(mapped, rows, progress);
  return score(mapped, Input(rows.path, rows.unpack), rows.label, progress);
}

INNET_API std::string scores_as_json(const train::Confusion& confusion) {
  return scores_as_json(Scored{"", confusion});
}

INNET_API std::string scores_as_json(const Scored& scored) {
  using Json = nlohmann::json;  // It sorts the members.
  Json json(detail::report_on(scored.confusion));
  if (scored.flows) {
    json["flows"] = Json(detail::report_on(scored.flows->by_flow));
    for (const auto& [first, last, confusion] : scored.flows->by_position) {
      Json own(detail::report_on(confusion));
      own["first"] = first;
      own["last"] = last ? Json(*last) : Json();
      json["positions"].push_back(std::move(own));
    }
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// Names come last in their lines, so that any length or script leaves the columns straight.
INNET_API std::string scores_as_table(const train::Confusion& confusion) {
  using std::setw;
  std::ostringstream out;
  const auto metrics = confusion.metrics();
  out << std::fixed << std::setprecision(4) << "accuracy " << metrics.accuracy << " on "
      << metrics.macro.rows << " rows\n\nprecision  recall      f1      rows  class\n";
  const auto print = [&](const train::Scores& own, const std::string& name) {
    out << setw(9) << own.precision << setw(8) << own.recall << setw(8) << own.f1 << setw(10)
        << own.rows << "  " << name << '\n';
  };
  const auto name = [&](std::size_t k) { return detail::quote(confusion.classes()[k]); };
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) print(metrics.classes[k], name(k));
  print(metrics.macro, "macro");
  print(metrics.weighted, "weighted");

  std::size_t most = 0;
  for (const auto& own : metrics.classes) most = std::max(most, own.rows);
  const auto width = static_cast<int>(detail::concat(most).size()) + 1;
  out << "\nconfusion: a line for each true class, and in the same order a column for each "
         "answer\n";
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) {
    for (const auto count : confusion.counts()[k]) out << setw(width) << count;
    out << "  " << name(k) << '\n';
  }
  return out.str();
}

INNET_API std::string scores_as_table(const Scored& scored) {
  std::ostringstream out;
  out << scores_as_table(scored.confusion) << std::fixed << std::setprecision(4);
  if (!scored.flows) return out.str();
  const auto print = [&](const train::Confusion& confusion, const std::string& name) {
    const auto metrics = confusion.metrics();
    out << std::setw(8) << metrics.accuracy << std::setw(10) << metrics.macro.f1 << std::setw(10)
        << metrics.macro.rows << "  " << name << '\n';
  };
  out << "\naccuracy  macro f1     count  of\n";
  print(scored.flows->by_flow, "flows, each by its last packet");
  for (const auto& [first, last, confusion] : scored.flows->by_position) {
    const auto rest = !last ? " and later" : first == *last ? "" : detail::concat(" to ", *last);
    print(confusion, detail::concat("packets at position ", first, rest));
  }
  return out.str();
}

}  // namespace innet
