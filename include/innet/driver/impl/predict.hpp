#pragma once

#include <iomanip>
#include <sstream>

#include <innet/core/output.hpp>
#include <innet/driver/compile/checks.hpp>
#include <innet/driver/predict.hpp>
#include <innet/driver/predict/class_columns.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/report/json_parts.hpp>
#include <innet/io/rows.hpp>
#include <innet/models/dataset.hpp>
#include <innet/verify/describe.hpp>

namespace innet {
namespace detail {

/// Writes a line for each row or packet.
class AnswerWriter {
 public:
  AnswerWriter(std::ostream& out, const Mapped& mapped, Predictor& predictor, bool scores)
      : out_(out), mapped_(mapped), predictor_(predictor), columns_(mapped, scores) {
    for (const auto& name : mapped.model.classes()) lines_.push_back(csv_cell(name));
    for (std::size_t i = 0; i < outputs_; ++i) {
      out_ << (lines_.empty() ? concat('y', i, after(i))
                              : concat("label", columns_.header(), '\n'));
      blank_ += concat("\"\"", columns_.blank(), after(i));
    }
  }

  /// Returns the notes on the rows.
  template <class Reader>
  std::vector<std::string> run(Reader reader) {
    constexpr std::size_t values_at_a_time = std::size_t{1} << 19U;
    while (reader.read(rows_, values_at_a_time / (width_ + outputs_ + columns_.size()))) {
      if constexpr (requires { reader.has_row(); }) {
        write_batch("packet ", reader.has_row());
      } else {
        write_batch("row ", std::vector<bool>(rows_.size() / width_, true));
      }
    }
    auto notes = reader.notes();
    if (compared_.tried > 0) {
      notes.push_back(concat("the tables are approximate, and differ from the model on ",
                             describe(compared_, "rows"),
                             compared_.tried < most_compared ? "" : " from the start"));
    }
    return notes;
  }

 private:
  static constexpr std::size_t most_compared = 20'000;

  char after(std::size_t output) const { return output + 1 == outputs_ ? '\n' : ','; }

  void write_batch(std::string_view unit, const std::vector<bool>& has_row) {
    try {
      lines_.empty() ? predictor_.regress(rows_, values_)
                     : columns_.classify(predictor_, rows_, labels_);
    } catch (const Undecided& undecided) {
      for (std::size_t i = 0, rows = 0; rows <= undecided.row(); ++done_)
        rows += has_row[i++] ? 1U : 0U;
      fail(unit, done_, ": ", undecided.what());
    }
    std::size_t row = 0;
    for (const bool is_answered : has_row) {
      if (!is_answered) out_ << blank_;
      if (is_answered) write_row(row++);
    }
    done_ += has_row.size();
  }

  void write_row(std::size_t row) {
    if (lines_.empty()) {
      for (std::size_t i = 0; i < outputs_; ++i)
        out_ << concat(values_[row * outputs_ + i], after(i));
      return;
    }
    out_ << lines_[labels_[row]] << columns_.cells(row) << '\n';
    if (!mapped_.has_quadtree || compared_.tried == most_compared) return;
    ++compared_.tried;
    const auto values = std::span(rows_).subspan(row * width_, width_);
    if (predictor_.ask_model(values).label != labels_[row]) ++compared_.different;
  }

  std::ostream& out_;
  const Mapped& mapped_;
  Predictor& predictor_;
  ClassColumns columns_;
  std::size_t width_ = predictor_.schema().features.size();
  std::size_t outputs_ = predictor_.outputs();
  std::vector<std::string> lines_;  ///< The cell for each class. A regressor has none.
  std::string blank_;               ///< The line for a packet that has no answer.

  std::vector<double> rows_;
  std::vector<std::uint32_t> labels_;
  std::vector<double> values_;
  std::size_t done_ = 0;  ///< Rows or packets, before this batch.
  Share compared_{};      ///< A quadtree's answers with the model's.
};

inline Scored nothing_scored(const Mapped& mapped, const std::string& rows) {
  if (mapped.model.classes().empty()) {
    fail(mapped.name, ": it gives values, not classes; innet predict prints them");
  }
  return {rows, train::Confusion(mapped.model.classes())};
}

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

INNET_API Notes write_predictions(std::ostream& out, const Mapped& mapped, const Input& input,
                                  const PredictOptions& options) {
  if (input.is_capture()) detail::check_no_fillers(mapped.model, mapped.name);
  Predictor predictor(mapped, input.is_capture() ? Origin::packets : Origin::rows, options);
  detail::AnswerWriter writer(out, mapped, predictor, options.scores);
  Notes notes;
  detail::add_notes(
      notes, input.name(), detail::at_place(input.name(), [&] {
        return input.is_capture()
                   ? writer.run(detail::CaptureRows(input.stream(), predictor.schema()))
                   : writer.run(RowReader(input.stream(), predictor.schema()));
      }));
  detail::finish_output(out);
  return notes;
}

INNET_API Scored score(const Mapped& mapped, const Input& input, const std::string& label,
                       const std::function<void(std::size_t)>& progress) {
  Scored scored = detail::nothing_scored(mapped, input.name());
  detail::at_place(input.name(), [&] {
    if (input.is_capture()) detail::fail("this is a capture, which has no labels; give CSV");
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

INNET_API std::string scores_as_json(const train::Confusion& confusion) {
  using Json = nlohmann::json;  // It sorts the members.
  return Json(detail::report_on(confusion)).dump(-1, ' ', false, Json::error_handler_t::replace) +
         '\n';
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

}  // namespace innet
