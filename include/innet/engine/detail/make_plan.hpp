#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <set>

#include <innet/engine/detail/costs.hpp>
#include <innet/engine/detail/planner.hpp>
#include <innet/engine/detail/terms/lines.hpp>
#include <innet/engine/detail/terms/terms_planner.hpp>
#include <innet/engine/detail/walk_planner.hpp>
#include <innet/pipeline/analysis/comparisons.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/graph/lifting.hpp>
#include <innet/pipeline/graph/survivors.hpp>
#include <innet/schema/detail/domain.hpp>

namespace innet::detail::engine {

/// A plan with no banks, which runs every step.
inline Plan plan_steps(Graph graph, std::size_t memory, StubbedTables stubbed = {}) {
  passes::expand_all(graph);
  Plan plan;
  plan.short_words = fits_32_bits(graph, identity_order(graph.schema.features.size()));
  plan.program = flat::flatten(std::move(graph), memory, std::move(stubbed));
  constexpr std::size_t cached_words = std::size_t{1} << 17U;
  constexpr std::size_t fewest = chunk_bytes / sizeof(std::uint32_t);  // Keeps columns aligned.
  plan.block = std::bit_floor(std::clamp(cached_words / plan.program.slots, fewest, block_rows));
  return plan;
}

/// Nothing if the vector kernel cannot make these features' keys, so that each is read on its own.
inline std::optional<KeyPattern> key_pattern(const Schema& schema) {
  KeyPattern pattern;
  pattern.features = schema.features.size();
  for (std::size_t row = 0; row < 8; ++row) {
    for (const Feature& feature : schema.features) {
      const FeatureType& type = feature.type;
      auto [first, last] = valid_numbers(feature);
      // A u32 from 2^31 on is beyond the kernel's conversion, and must not pass as one.
      if (!type.is_signed() && !type.is_float()) last = std::min(last, low_bits(31));
      if (type.is_q3_13() || type.width() > 32 || first > last) return std::nullopt;
      pattern.bias.push_back(to_index(type.key(0).value()));
      pattern.first.push_back(to_index(first));
      pattern.span.push_back(to_index(last - first));
      pattern.is_float.push_back(type.is_float() ? ~std::uint32_t{0} : 0);
      pattern.missing.push_back(to_index(missing_key(feature)));
    }
  }
  const auto may_be_missing = [](const Feature& feature) { return feature.type.may_be_missing(); };
  if (std::none_of(schema.features.begin(), schema.features.end(), may_be_missing))
    pattern.kinds = Kinds::whole;
  if (takes_any_floats(schema)) pattern.kinds = Kinds::floats;
  return pattern;
}

/// Has every block take the plan's walk. Long blocks use a tree's nodes often while they are
/// cached.
inline void walk_always(Plan& plan) {
  plan.walks_below = SIZE_MAX;
  plan.block = plan.program.slots <= 256 ? most_block_rows : block_rows;
}

/// Which of the two ways to find the entries of code tables a plan may use.
enum class Ways { cheapest, banks, walk };

/// Banks, a walk or both. Nothing if neither suits the tables and fits `memory`.
inline std::optional<Plan> plan_layers(const Graph& graph, const Layers& layers, std::size_t memory,
                                       Ways ways) {
  const Sums sums(graph, layers);
  Plan walked = sums.start_plan(memory);
  if (ways != Ways::banks) add_walk(walked, graph.schema, sums, layers, memory);
  const auto& walk = walked.walk;
  std::optional<Plan> banked;
  if (!walk || (ways != Ways::walk && least_cost_of_banks(layers) < cost_of(*walk)))
    banked = Planner(graph.schema, layers, sums, sums.start_plan(memory), memory).run();
  if (!walk) return banked;
  if (!banked || cost_of(*walk) < cost_of_banks(*banked)) {
    walk_always(walked);
    return walked;
  }
  if (cost_alone(*walk) < cost_alone_of_banks(*banked)) {
    banked->walk = std::move(walked.walk);
    banked->walks_below = 2;
    banked->confidence_bits = std::max(banked->confidence_bits, walked.confidence_bits);
  }
  return banked;
}

/// The fastest kind of plan that suits the tables and fits `memory`.
inline Plan plan_tables(const Pipeline& pipeline, std::size_t memory, Ways ways) {
  if (std::endian::native != std::endian::little)
    return plan_steps(lift_pipeline(pipeline), memory);
  if (auto layers = find_layers(pipeline, pipeline.fields.size())) {
    // The layers' tables are nearly all of a pipeline's memory, so the planner reads them in place.
    // Their keys and outputs are written once, and so have the same numbers in the graph.
    std::set<const Table*> in_place(layers->code_tables.begin(), layers->code_tables.end());
    for (const auto& tables : layers->feature_tables) in_place.insert(tables.begin(), tables.end());
    const Graph rest = lift_pipeline(pipeline, in_place);
    layers->rest = identity_order<std::size_t>(rest.ingress.size() + rest.egress.size());
    auto planned = plan_layers(rest, *layers, memory, ways);
    return planned ? *std::move(planned) : plan_steps(lift_pipeline(pipeline), memory);
  }
  StubbedTables stubbed;
  Graph graph = lift_pipeline(pipeline, {}, &stubbed);
  const auto steps = steps_of(graph);
  const bool searches = std::any_of(steps.begin(), steps.end(), [](const Operation* step) {
    return std::holds_alternative<Graph::Survivor>(*step);
  });
  if (!searches && !find_layers(graph, graph.values.size())) {
    passes::expand_guards(graph);
    auto planned = TermsPlanner(graph, stubbed, memory).run();
    return planned ? *std::move(planned) : plan_steps(std::move(graph), memory, std::move(stubbed));
  }
  // Path vectors are in layers only once their searches have become tables.
  graph = lift_pipeline(pipeline);
  passes::match_survivors(graph);
  const auto layers = find_layers(graph, graph.values.size());
  auto planned = layers ? plan_layers(graph, *layers, memory, ways) : std::nullopt;
  return planned ? *std::move(planned) : plan_steps(std::move(graph), memory);
}

/// Completes a plan for a Pipeline or a Graph.
inline void add_ends(Plan& plan, const auto& program) {
  plan.schema = program.schema;
  for (const Feature& feature : program.schema.features)
    plan.valid.push_back(keys_in_range(feature));
  plan.pattern = key_pattern(program.schema);
  plan.classifies = !program.classes.empty();
  plan.link = program.link;
}

/// Any well-formed pipeline gets a plan. Throws Error for any other.
inline Plan make_plan(const Pipeline& pipeline, std::size_t memory, Ways ways = Ways::cheapest) {
  validate(pipeline);
  const auto folded = fold_comparisons(pipeline);
  Plan plan = plan_tables(folded ? *folded : pipeline, memory, ways);
  add_ends(plan, pipeline);
  add_screen(plan);
  return plan;
}

}  // namespace innet::detail::engine
