#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <innet/io/report/html.hpp>
#include <innet/pipeline/fit.hpp>
#include <innet/pipeline/stages.hpp>

/// The parts of report.html that show the switch: its resources, and the tables in their stages.
namespace innet::detail::html {

inline constexpr std::size_t most_stages = 36;
inline constexpr std::size_t most_tables_in_a_stage = 16;  ///< In each of ingress and egress.

inline bool is_limited(const Fit::Use& use) { return use.available < Profile::unlimited; }
inline bool is_over(const Fit::Use& use) { return is_limited(use) && use.used > use.available; }

/// A total can be far from its limit while one stage has run out, so this names the fullest.
inline Markup fullest_stage(const Fit& fit, Resource resource) {
  Markup line;
  std::size_t most = 0;
  for (std::size_t s = 0; s < fit.stages.size(); ++s) {
    for (const Fit::Use& use : fit.stages[s].uses) {
      if (use.resource != resource || use.used <= most || !is_limited(use)) continue;
      most = use.used;
      line = fill("fullest in stage {}: {} of {}", s, use.used, use.available);
    }
  }
  return line;
}

inline Markup resources(const Fit& fit) {
  Markup rows;
  for (const Fit::Use& use : fit.totals) {
    const auto& words = text_of(use.resource);
    const bool lacking = is_over(use) || (fit.shortfall && fit.shortfall->resource == use.resource);
    const auto unit = words.name.ends_with(words.unit) ? Markup{} : fill(" {}", words.unit);
    if (is_limited(use)) {
      rows +=
          fill("<li><span>{}</span><span><b>{}</b> of {}{}</span>{}<small>{}</small></li>\n",
               words.name, use.used, use.available, unit,
               bar(part_of(use.used, use.available), lacking), fullest_stage(fit, use.resource));
    } else {
      rows += fill("<li><span>{}</span><span><b>{}</b>{}, no limit</span>{}</li>\n", words.name,
                   use.used, unit, bar(0));
    }
  }
  return fill(
      "<section id=resources><h2>Resources <small>an estimate, for <bdi>{}</bdi></small></h2>\n"
      "<ul class=resources>\n{}</ul></section>\n",
      name(fit.profile), rows);
}

/// Each step as early as what it reads allows, for when there is no switch to fit.
inline std::vector<Fit::Stage> stages_by_depth(const Pipeline& pipeline) {
  const auto steps = steps_of(pipeline);
  const auto depths = step_depths(pipeline);
  std::vector<Fit::Stage> stages(stage_count(pipeline));
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto* table = std::get_if<Table>(steps[i]);
    stages[depths[i]].items.push_back(
        {table ? table->name : pipeline.fields[std::get<Alu>(*steps[i]).target].name,
         table != nullptr, i >= pipeline.ingress.size(), table ? table->entries.size() : 0});
  }
  return stages;
}

inline Markup table_chip(const Fit::Item& item) {
  auto tip = fill("{}: {}", name(item.name), counted(item.entries, "entry", "entries"));
  if (item.tcam_blocks > 0)
    tip += fill(", {} of TCAM", counted(item.tcam_blocks, "block", "blocks"));
  if (item.sram_blocks > 0)
    tip += fill(", {} of SRAM", counted(item.sram_blocks, "block", "blocks"));
  return fill("<li class=table title='{}'><bdi>{}</bdi><span>{}</span></li>\n", tip,
              name(item.name), item.entries);
}

/// What `stages` hold of ingress, or of egress.
inline Markup lane(std::span<const Fit::Stage> stages, bool egress) {
  Markup chips;
  std::size_t tables = 0;
  std::size_t hidden_entries = 0;
  std::vector<std::string_view> written;
  for (const Fit::Stage& stage : stages) {
    for (const Fit::Item& item : stage.items) {
      if (item.in_egress != egress) continue;
      if (!item.is_table) {
        written.push_back(item.name);
      } else if (++tables <= most_tables_in_a_stage) {
        chips += table_chip(item);
      } else {
        hidden_entries += item.entries;
      }
    }
  }
  if (tables > most_tables_in_a_stage) {
    chips +=
        fill("<li class=more><span>{}</span><span>{}</span></li>\n",
             counted(tables - most_tables_in_a_stage, "more table", "more tables"), hidden_entries);
  }
  if (!written.empty()) {
    chips += fill("<li class=alu title='writes {}'>{}</li>\n", text(join(written, ", "), 200),
                  counted(written.size(), "ALU step", "ALU steps"));
  }
  const std::string_view section = egress ? "egress" : "ingress";
  return chips.source.empty()
             ? chips
             : fill("<div class={}><h4>{}</h4><ul>\n{}</ul></div>", section, section, chips);
}

inline Markup stage_memory(const Fit::Stage& stage) {
  Markup rows;
  for (const Fit::Use& use : stage.uses) {
    const bool shown = use.resource == Resource::tcam || use.resource == Resource::sram;
    if (!shown || !is_limited(use)) continue;
    rows += fill("<span>{}</span>{}<span>{}/{}</span>", text_of(use.resource).name,
                 bar(part_of(use.used, use.available), is_over(use)), use.used, use.available);
  }
  return rows.source.empty() ? rows : fill("<div class=memory>{}</div>", rows);
}

inline Markup stage_title(std::size_t first, std::size_t end) {
  return end == first + 1 ? fill("Stage {}", first) : fill("Stages {}&ndash;{}", first, end - 1);
}

/// `fit` may be null.
inline Markup stages(const Pipeline& pipeline, const Fit* fit) {
  const auto all = fit ? fit->stages : stages_by_depth(pipeline);
  const auto available = fit ? fit->total(Resource::stages).available : Profile::unlimited;
  Markup boxes;
  for (std::size_t first = 0; first < std::min(all.size(), most_stages); ++first) {
    const auto end = first + 1 == most_stages ? all.size() : first + 1;  // The last takes the rest.
    const auto own = std::span(all.data() + first, end - first);
    const bool short_here =
        fit && fit->shortfall && first <= fit->shortfall->stage && fit->shortfall->stage < end;
    Markup fault;
    if (short_here) fault = fill("out of {}", text_of(fit->shortfall->resource).name);
    if (end > available) fault = text("past the last stage");
    boxes +=
        fill("<li class='stage{}'><h3>{} <small>{}</small></h3>{}{}{}</li>\n",
             fault.source.empty() ? "" : " over", stage_title(first, end), fault, lane(own, false),
             lane(own, true), own.size() == 1 ? stage_memory(own[0]) : Markup{});
  }
  if (all.size() < available && available < Profile::unlimited) {
    boxes +=
        fill("<li class='stage free'><h3>{}</h3>free</li>\n", stage_title(all.size(), available));
  }
  if (all.empty()) return {};
  return fill(
      "<section id=stages><h2>Tables in their stages <small>{}; beside each table, its "
      "entries</small></h2>\n"
      "<ol class=stages>\n{}</ol></section>\n",
      fit ? "an estimate" : "by dependency alone, for no particular switch", boxes);
}

}  // namespace innet::detail::html
