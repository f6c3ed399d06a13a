#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <innet/io/report/html.hpp>
#include <innet/models/metrics.hpp>
#include <innet/models/model.hpp>

/// The part of report.html that has a line for each class: its scores, and the answers it got.
namespace innet::detail::html {

inline constexpr std::size_t most_classes = 40;

/// At most four characters, so that the matrix stays square.
inline Markup brief(std::size_t count) {
  if (count < 1000) return number(count);
  auto value = static_cast<double>(count) / 1000;
  std::string_view suffixes = "kMGTPE";
  while (value >= 999.5) {
    value /= 1000;
    suffixes.remove_prefix(1);
  }
  return fill("{}{}", decimal(value, value < 9.95 ? 1 : 0), suffixes.substr(0, 1));
}

class ScoreTable {
 public:
  /// Both must outlive the table.
  ScoreTable(const Model& model, const train::Confusion& confusion)
      : confusion_(confusion),
        metrics_(confusion.metrics()),
        answers_(confusion.counts()[0].size()),
        names_(distinct_names(confusion.classes())) {
    find_groups(model);
    choose_classes();
  }

  Markup section(const std::string& rows) const {
    Markup lines;
    for (std::size_t i = 0; i < shown_.size(); ++i) lines += line(i);
    const auto all = confusion_.classes().size();
    const auto cut = all == shown_.size()
                         ? Markup{}
                         : fill(
                               "<p>These are the {} of {} classes with the most errors. The means "
                               "are over all, and report.json has each.</p>",
                               shown_.size(), all);
    return fill(
        "<section id=scores><h2>Scores <small>of the tables, on {}{}</small></h2>{}\n"
        "<div class=scroll><table class='scores{}'>\n<thead>{}</thead>\n<tbody>\n{}</tbody>\n"
        "<tfoot><tr><th>macro mean</th>{}</tr>\n<tr><th>weighted "
        "mean</th>{}</tr></tfoot></table></div></section>\n",
        counted(metrics_.macro.rows, "row", "rows"),
        rows.empty() ? Markup{} : fill(" of <bdi>{}</bdi>", name(rows)), cut,
        is_roomy() ? " roomy" : "", head(), lines, figures(metrics_.macro, {}),
        figures(metrics_.weighted, {}));
  }

 private:
  /// A cascade's classes go group by group, so that errors within a group lie in its square.
  void find_groups(const Model& model) {
    const auto* cascade = as_cascade(model);
    if (!cascade || model.classes().size() != answers_) return;
    group_names_ = distinct_names(cascade->parts[0]->classes());
    groups_.assign(confusion_.classes().size(), group_names_.size());
    for (std::size_t g = 0; g < cascade->labels.size(); ++g) {
      for (const auto label : cascade->labels[g]) groups_[label] = g;
    }
    group_names_.emplace_back();  // For labels that the model lacks.
  }

  void choose_classes() {
    shown_.resize(confusion_.classes().size());
    std::iota(shown_.begin(), shown_.end(), std::size_t{0});
    const auto errors = [&](std::size_t k) {
      return metrics_.classes[k].rows - (k < answers_ ? confusion_.counts()[k][k] : 0);
    };
    std::stable_sort(shown_.begin(), shown_.end(),
                     [&](auto a, auto b) { return errors(a) > errors(b); });
    shown_.resize(std::min(shown_.size(), most_classes));
    std::sort(shown_.begin(), shown_.end(), [&](auto a, auto b) {
      return std::pair(group_of(a), a) < std::pair(group_of(b), b);
    });
    columns_ = static_cast<std::size_t>(
        std::count_if(shown_.begin(), shown_.end(), [&](auto k) { return k < answers_; }));
  }

  std::size_t group_of(std::size_t k) const { return groups_.empty() ? 0 : groups_[k]; }
  bool starts_group(std::size_t i) const {
    return i == 0 || group_of(shown_[i]) != group_of(shown_[i - 1]);
  }
  bool is_roomy() const { return columns_ <= 6; }
  bool has_others() const { return columns_ < answers_; }

  Markup head() const {
    Markup names;
    for (std::size_t i = 0; i < columns_; ++i) {
      const Markup& own = names_[shown_[i]];
      names += fill("<th class=answer title='{}'><bdi>{}</bdi></th>", own, own);
    }
    if (has_others()) names += fill("<th class=answer><bdi><em>any other</em></bdi></th>");
    return fill(
        "<tr><td colspan={}></td><th class=caption colspan={}>Confusion matrix: what the tables "
        "answered</th></tr>\n"
        "<tr><th>true class</th>{}<th>rows</th><th>precision</th><th>recall</th><th colspan=2 "
        "class=word>F1</th>{}</tr>",
        std::size_t{groups_.empty() ? 6U : 7U}, columns_ + (has_others() ? 1 : 0),
        groups_.empty() ? Markup{} : fill("<th class=word>group</th>"), names);
  }

  Markup figures(const train::Scores& own, const Markup& group) const {
    return fill(
        "{}<td>{}</td><td>{}</td><td>{}</td><td><b>{}</b></td><td class=f1>{}</td>",
        groups_.empty() ? Markup{} : fill("<td class='word group'><bdi>{}</bdi></td>", group),
        own.rows, decimal(own.precision, 3), decimal(own.recall, 3), decimal(own.f1, 3),
        bar(own.f1));
  }

  /// The shade goes by the root of the share, so that rare errors still show.
  Markup cell(std::size_t count, std::size_t rows, bool right, bool edge) const {
    const auto kind = concat("cell", right ? " right" : "", edge ? " edge" : "");
    if (count == 0) return fill("<td class='{}'></td>", kind);
    const double share = part_of(count, rows);
    return fill("<td class='{}' style='--shade:{}' title='{} of {} ({}%)'>{}</td>", kind,
                decimal(std::sqrt(share), 2), count, rows, decimal(100 * share, 1),
                is_roomy() ? number(count) : brief(count));
  }

  Markup line(std::size_t i) const {
    const auto k = shown_[i];
    const auto& own = metrics_.classes[k];
    Markup cells;
    auto others = own.rows;
    for (std::size_t j = 0; j < columns_; ++j) {
      const auto count = confusion_.counts()[k][shown_[j]];
      cells += cell(count, own.rows, i == j, starts_group(j));
      others -= count;
    }
    if (has_others()) cells += cell(others, own.rows, false, true);
    const Markup& title = names_[k];
    const bool names_group = starts_group(i) && !groups_.empty();
    return fill("<tr{}><th title='{}'><bdi>{}</bdi>{}</th>{}{}</tr>\n",
                starts_group(i) ? " class=edge" : "", title, title,
                k < answers_ ? Markup{} : fill("<small>not in the model</small>"),
                figures(own, names_group ? group_names_[groups_[k]] : Markup{}), cells);
  }

  const train::Confusion& confusion_;
  train::Metrics metrics_;
  std::size_t answers_;  ///< The model's classes, which come before the labels that it lacks.
  std::vector<Markup> names_;
  std::vector<Markup> group_names_;
  std::vector<std::size_t> groups_;  ///< By class. Empty unless the model is a cascade.
  std::vector<std::size_t> shown_;   ///< The class of each line.
  std::size_t columns_ = 0;          ///< The first lines' classes, which are the model's.
};

}  // namespace innet::detail::html
