#pragma once

#include <algorithm>
#include <array>

#include <innet/core/output.hpp>
#include <innet/io/generated/report.hpp>
#include <innet/io/html_report.hpp>
#include <innet/io/report/html_scores.hpp>
#include <innet/io/report/html_stages.hpp>
#include <innet/io/report/json_parts.hpp>

namespace innet {
namespace detail::html {

inline constexpr std::size_t most_listed_tables = 400;
inline constexpr std::size_t most_phrases = 20;

/// `lines` is in the words that the command prints.
inline Markup card(std::string_view topic, std::string_view tone, const Markup& answer,
                   std::string_view lines) {
  Markup paragraphs;
  for (const auto line : split(lines, '\n')) paragraphs += fill("<p>{}</p>", line);
  return fill("<div class='card {}'><h2>{}</h2><strong>{}</strong>{}</div>\n", tone, topic, answer,
              paragraphs);
}

inline Markup verdict_card(const Pipeline& pipeline, const std::optional<Verdict>& verdict) {
  if (!verdict) {
    return card("Verifier", "doubt", text("Not verified"),
                "the tables were not checked against the model");
  }
  constexpr std::array answers{"Proved exact", "Proved within epsilon", "Differs from the model",
                               "Not proved"};
  const bool approximates = pipeline.approximate && !verdict->equivalent();
  const auto* tone = verdict->equivalent() ? "good" : approximates ? "doubt" : "bad";
  return card(
      "Verifier", tone,
      text(approximates ? "Approximate" : answers.at(static_cast<std::size_t>(verdict->status))),
      innet::describe(*verdict, pipeline));
}

inline Markup fit_card(const Fit& fit) {
  return card("Fit, by estimate", fit.fits() ? "good" : "bad",
              fill("{} <bdi>{}</bdi>", fit.fits() ? "Fits" : "Does not fit", name(fit.profile)),
              innet::describe(fit));
}

inline Markup compiler_card(const Fit::Compiled& used) {
  return card("Fit, by the compiler", "good", counted(used.stages, "stage", "stages"),
              innet::describe(used));
}

inline Markup state_card(const StateSize& size) {
  const auto fitting = size.flow_bits > 0
                           ? counted(size.flows_that_fit(), "flow fits", "flows fit")
                           : counted(size.hosts_that_fit(), "host fits", "hosts fit");
  return card("State", "", fitting, innet::describe(size));
}

inline Markup score_card(const train::Confusion& confusion) {
  const auto metrics = confusion.metrics();
  const auto line = concat("accuracy ", decimal(metrics.accuracy, 3).source, " and weighted F1 ",
                           decimal(metrics.weighted.f1, 3).source, ", on ",
                           counted(metrics.macro.rows, "labelled row", "labelled rows").source);
  return card("Scores", "", fill("Macro F1 {}", decimal(metrics.macro.f1, 3)),
              concat(line, '\n', join(confusion.notes(), "\n")));
}

inline Markup sizes(const Pipeline& pipeline) {
  return fill("{} &middot; {} &middot; {} &middot; {} &middot; a widest key of {}",
              pipeline.classes.empty()
                  ? fill("a regressor of {}", counted(pipeline.outputs.size(), "output", "outputs"))
                  : counted(pipeline.classes.size(), "class", "classes"),
              counted(pipeline.schema.features.size(), "feature", "features"),
              counted(tables_of(pipeline).size(), "table", "tables"),
              counted(entry_count(pipeline), "entry", "entries"),
              counted(widest_key(pipeline), "bit", "bits"));
}

inline Markup phrases(std::string_view topic, const std::vector<std::string>& all) {
  if (all.empty()) return {};
  Markup items;
  for (std::size_t i = 0; i < std::min(all.size(), most_phrases); ++i)
    items += fill("<li>{}</li>\n", all[i]);
  if (all.size() > most_phrases)
    items += fill("<li>and {} more, in report.json</li>\n", all.size() - most_phrases);
  return fill("<section><h2>{}</h2><ul class=phrases>\n{}</ul></section>\n", topic, items);
}

inline Markup table_list(const Pipeline& pipeline) {
  const auto tables = report_on_tables(pipeline);
  if (tables.empty()) return {};
  Markup lines;
  for (std::size_t t = 0; t < std::min(tables.size(), most_listed_tables); ++t) {
    const auto count = [&](const char* key) { return tables[t][key].get<std::size_t>(); };
    lines += fill(
        "<tr><th><bdi>{}</bdi></th><td class=word>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
        name(tables[t]["name"].get<std::string>()), tables[t]["match"].get<std::string>(),
        count("entries"), count("key_bits"), count("action_bits"));
  }
  const auto extent =
      tables.size() > most_listed_tables
          ? fill("the first {} of {}; report.json has all", most_listed_tables, tables.size())
          : text("in the order in which they run");
  return fill(
      "<details id=tables><summary>List of tables <small>{}</small></summary><div class=scroll>"
      "<table class=list><thead><tr><th>table</th><th class=word>match</th><th>entries</th>"
      "<th>key bits</th><th>action "
      "bits</th></tr></thead>\n<tbody>\n{}</tbody></table></div></details>\n",
      extent, lines);
}

}  // namespace detail::html

INNET_API void write_html_report(std::ostream& out, const Model& model, const Pipeline& pipeline,
                                 const std::optional<Verdict>& verdict,
                                 const ReportDetails& details) {
  namespace html = detail::html;
  const auto& fit = details.fit;
  const auto& confusion = details.confusion;
  auto cards = html::verdict_card(pipeline, verdict);
  if (fit) cards += html::fit_card(*fit);
  if (fit && fit->compiled) cards += html::compiler_card(*fit->compiled);
  if (details.state) cards += html::state_card(*details.state);
  if (confusion) cards += html::score_card(*confusion);

  auto sections = html::stages(pipeline, fit ? &*fit : nullptr);
  if (fit) sections += html::resources(*fit);
  if (confusion) sections += html::ScoreTable(model, *confusion).section(details.rows);
  sections += html::phrases("Layout choices", details.choices);
  sections += html::phrases("Notes on the model", model.notes());
  sections += html::table_list(pipeline);

  const auto title = html::name(details.title.empty() ? "Mapped model" : details.title);
  out << html::fill(
             "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
             "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
             "<title>{} &middot; innet</title>\n<style>{}</style></head>\n<body>\n"
             "<header><h1>{}</h1><p>{}</p></header>\n<main><div class=cards>\n{}</div>\n{}</main>\n"
             "<footer>Written by innet.{}</footer>\n</body></html>\n",
             title, html::Markup{std::string(detail::generated::report_style_css)}, title,
             html::sizes(pipeline), cards, sections,
             fit && !fit->compiled ? " Stages and resources are an estimate; only the switch's "
                                     "own compiler can say for certain."
                                   : "")
             .source;
  detail::finish_output(out);
}

}  // namespace innet
