#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <innet/core/text.hpp>
#include <innet/pipeline/profile.hpp>

namespace innet {

/// What a pipeline can run out of in a switch.
enum class Resource {
  tables,
  ternary_tables,
  tcam,         ///< In blocks.
  sram,         ///< In blocks.
  ternary_key,  ///< In bytes.
  exact_key,    ///< In bytes.
  action_data,  ///< In bytes.
  stages,
  header_vector,    ///< In bits of whole containers.
  container_group,  ///< The most containers that arithmetic links together.
};

/// What the program does besides the model, where that takes room in a switch.
struct FrameOptions {
  bool policy = false;
  bool sticks = false;  ///< Whether the policy has a verdict that sticks to its flow.
};

/// An estimate of where a pipeline's steps lie in a switch, and what they take.
/// Only the vendor's compiler can say for certain.
struct Fit {
  struct Use {
    Resource resource;
    std::size_t used;
    std::size_t available;  ///< At least Profile::unlimited if there is no limit.
  };

  /// A table, the part of one that is in this stage, or an ALU step.
  struct Item {
    std::string name;  ///< The table's, or that of the field which the step writes.
    bool is_table = false;
    bool in_egress = false;
    std::size_t entries = 0;
    std::size_t tcam_blocks = 0;
    std::size_t sram_blocks = 0;
  };

  struct Stage {
    std::vector<Item> items;
    std::vector<Use> uses;  ///< Of the resources that each stage has.
  };

  /// The first thing that does not fit.
  struct Shortfall {
    Resource resource;
    std::size_t stage;                  ///< From 0.
    std::size_t excess;                 ///< In the resource's unit.
    std::string step;                   ///< The table or step that finds no room, if it is one.
    std::optional<Resource> crowded{};  ///< If stages run out: what steps most often waited for.
    bool over_all_stages = false;       ///< Whether `excess` is of the whole switch.
    std::string remedy{};               ///< What to change, in words.
  };

  /// What the vendor's compiler gave the whole program.
  struct Compiled {
    std::size_t stages = 0;
    std::size_t tcam_blocks = 0;
    std::size_t sram_blocks = 0;
    std::size_t refused = 0;  ///< The layouts that it refused before this one.
  };

  std::string profile;
  std::vector<Stage> stages{};  ///< Those in use. If it does not fit, more than there are, maybe.
  std::vector<Use> totals{};    ///< Over the whole switch, for each Resource in order.
  std::optional<Shortfall> shortfall{};
  std::optional<Compiled> compiled{};  ///< If `compile` was asked to run the compiler.

  bool fits() const { return !shortfall; }
  const Use& total(Resource resource) const { return totals[static_cast<std::size_t>(resource)]; }
};

namespace detail {

struct ResourceText {
  std::string_view key;  ///< In report.json.
  std::string_view name;
  std::string_view unit;
  std::string_view remedy;  ///< For trees.
};

inline const ResourceText& text_of(Resource resource) {
  static constexpr std::array<ResourceText, 10> texts{{
      {"tables", "tables", "tables", "use fewer trees or features"},
      {"ternary_tables", "ternary tables", "tables", "use fewer trees or features"},
      {"tcam_blocks", "TCAM", "blocks", "use fewer trees or fewer leaves"},
      {"sram_blocks", "SRAM", "blocks", "use fewer leaves or classes, or allow a larger epsilon"},
      {"ternary_key_bytes", "ternary key input", "bytes", "use fewer leaves or features"},
      {"exact_key_bytes", "exact key input", "bytes", "use fewer features"},
      {"action_bytes", "action data", "bytes",
       "use fewer trees or classes, or allow a larger epsilon"},
      {"stages", "stages", "stages", "use fewer trees or classes"},
      {"header_vector_bits", "header vector", "bits",
       "use fewer trees, classes or features, or allow a larger epsilon"},
      {"linked_containers", "room in a group of containers", "containers",
       "use fewer classes, or a cascade"},
  }};
  return texts.at(static_cast<std::size_t>(resource));
}

}  // namespace detail

/// One line: what the pipeline takes, or else what it lacks, where, by how much, and what to
/// change.
inline std::string describe(const Fit& fit) {
  if (fit.shortfall) {
    const auto& [resource, stage, excess, step, crowded, over_all, remedy] = *fit.shortfall;
    const auto& text = detail::text_of(resource);
    return detail::concat(
        "by estimate it does not fit ", fit.profile, ": out of ", text.name,
        over_all ? " after stage " : " in stage ", stage, ", by ", excess, " ",
        text.unit.substr(0, text.unit.size() - (excess == 1 ? 1 : 0)),
        over_all ? " over all stages" : "", step.empty() ? "" : ", at ", step,
        crowded ? detail::concat(", for lack of ", detail::text_of(*crowded).name) : "", "; ",
        remedy);
  }
  auto line = detail::concat("by estimate it fits ", fit.profile);
  std::string_view separator = ": ";
  for (const auto shown :
       {Resource::stages, Resource::tcam, Resource::sram, Resource::header_vector}) {
    const auto& [resource, used, available] = fit.total(shown);
    if (available >= Profile::unlimited) continue;
    const auto& text = detail::text_of(resource);
    line += detail::concat(std::exchange(separator, ", "), used, " of ", available, " ", text.unit);
    if (text.name != text.unit) line += detail::concat(" of ", text.name);
  }
  return line;
}

/// One line: what the compiler gave the program.
inline std::string describe(const Fit::Compiled& used) {
  return detail::concat(
      "the compiler places it in ", used.stages, used.stages == 1 ? " stage" : " stages", ", with ",
      used.tcam_blocks, used.tcam_blocks == 1 ? " block" : " blocks", " of TCAM and ",
      used.sram_blocks, " of SRAM",
      used.refused == 0 ? ""
                        : detail::concat(", after it refused ", used.refused,
                                         used.refused == 1 ? " other layout" : " other layouts"));
}

}  // namespace innet
