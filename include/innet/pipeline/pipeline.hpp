#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/core/prediction.hpp>
#include <innet/pipeline/alu.hpp>
#include <innet/pipeline/table.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// An unsigned value of 1 to 64 bits that travels with a packet.
struct Field {
  std::string name;
  unsigned width;
};

using Step = std::variant<Table, Alu>;

/// A field that holds an answer: a label, or a score that stands for `offset + scale * field`.
struct Output {
  FieldId field;
  double scale = 1;
  double offset = 0;
  bool operator==(const Output&) const = default;
};

struct Pipeline;

namespace detail {

struct Origin;

/// How a mapper says that it went about its work. It tells the verifier what to compare with what,
/// and a wrong outline can only make a proof fail.
struct Outline {
  /// Some of the model's trees, whose sum the next `tables` of the tables that are added stand for.
  struct Bundle {
    std::vector<std::uint32_t> trees;
    std::size_t tables = 1;
  };
  std::vector<Bundle> bundles;  ///< Empty if there is one table for each tree.
  /// In a cascade, the features and claims of each model that has steps.
  std::vector<std::shared_ptr<const Pipeline>> parts;
  /// The whole operations that `lower` made steps of. Only `graph_of` reads these, and it checks
  /// each against the steps as they are now.
  std::vector<std::shared_ptr<const Origin>> origins{};
};

}  // namespace detail

/// How a switch computes an answer: fields, tables and ALU steps. It is plain data, which may be
/// built by hand or edited. `interpret` defines what it means.
struct Pipeline {
  Schema schema;
  std::vector<Field> fields;  ///< The first hold the features' keys, and are never written.
  std::vector<Step> ingress;
  std::vector<Step> egress;  ///< Runs after ingress, on the same fields.

  std::vector<std::string> classes;  ///< Empty for a regressor.
  /// A label and perhaps its confidence, or a regressor's scores.
  std::vector<Output> outputs;
  Link link = Link::identity;

  /// What the mapper claims, and `verify` checks: the bound on the error in scores; 0 if exact.
  double epsilon = 0;
  /// How much of a model's sum one unit of a fixed-point sum stands for; 0 if there are none.
  double sum_unit = 0;
  /// Whether it claims that scores which tie exactly go as in the model, however they are rounded.
  bool keeps_ties = true;
  /// Whether the mapping changes some answers by its nature, as a quadtree or a majority vote does.
  bool approximate = false;
  detail::Outline outline{};
  /// How far it claims that the model's probability can be outside the confidence's percent.
  double confidence_epsilon = 0;
};

/// Whether `outputs[1]` is the winning class's probability, in whole percent and rounded down.
inline bool has_confidence(const Pipeline& pipeline) {
  return !pipeline.classes.empty() && pipeline.outputs.size() == 2;
}

namespace detail {

/// Both sections of a Pipeline or a Graph, in the order in which they run.
template <class Program>
auto steps_of(const Program& program) {
  std::vector<decltype(program.ingress.data())> steps;
  for (const auto* section : {&program.ingress, &program.egress}) {
    for (const auto& step : *section) steps.push_back(&step);
  }
  return steps;
}

template <class Program>
std::vector<const Table*> tables_of(const Program& program) {
  std::vector<const Table*> tables;
  for (const auto* step : steps_of(program)) {
    if (const auto* table = std::get_if<Table>(step)) tables.push_back(table);
  }
  return tables;
}

inline unsigned key_width(const Pipeline& pipeline, const Table& table) {
  unsigned width = 0;
  for (const Key& key : table.keys) width += pipeline.fields[key.field].width;
  return width;
}

inline FieldId add_field(Pipeline& pipeline, std::string name, unsigned width) {
  pipeline.fields.push_back({std::move(name), width});
  return to_index(pipeline.fields.size() - 1);
}

/// A pipeline that has only its input fields.
inline Pipeline start_pipeline(const Schema& schema) {
  Pipeline pipeline;
  pipeline.schema = schema;
  for (const Feature& feature : schema.features) {
    add_field(pipeline, concat("key_f", pipeline.fields.size()), feature.type.width());
  }
  return pipeline;
}

/// The outputs that a reply has: the label without its confidence, or every score.
inline std::size_t reply_outputs(const Pipeline& pipeline) {
  return has_confidence(pipeline) ? 1 : pipeline.outputs.size();
}

/// Whether a standalone P4 program can take every feature from headers, and return its result in
/// one.
inline bool reads_headers(const Pipeline& pipeline) {
  const auto& features = pipeline.schema.features;
  const bool fits_a_mac =
      reply_outputs(pipeline) == 1 && pipeline.fields[pipeline.outputs[0].field].width <= 48;
  return fits_a_mac && std::none_of(features.begin(), features.end(),
                                    [](const Feature& feature) { return feature.field.empty(); });
}

inline void check_no_confidence(bool is_wanted, std::string_view target) {
  if (is_wanted) fail(target, " gives no confidence; the P4 targets, xdp and the host's engine do");
}

/// What answers a request: a label of 4 bytes, or 8 for each score.
inline std::size_t reply_bytes(const Pipeline& pipeline) {
  return pipeline.classes.empty() ? 8 * pipeline.outputs.size() : 4;
}

inline double score_of(const Output& output, std::uint64_t field) {
  return output.offset + output.scale * static_cast<double>(field);
}

}  // namespace detail

/// The entries that a switch must hold, in all tables. Defaults are not entries.
inline std::size_t entry_count(const Pipeline& pipeline) {
  std::size_t entries = 0;
  for (const Table* table : detail::tables_of(pipeline)) entries += table->entries.size();
  return entries;
}

/// The width in bits of the widest table's keys together.
inline unsigned widest_key(const Pipeline& pipeline) {
  unsigned widest = 0;
  for (const Table* table : detail::tables_of(pipeline)) {
    widest = std::max(widest, detail::key_width(pipeline, *table));
  }
  return widest;
}

}  // namespace innet
