#pragma once

#include <vector>

#include <innet/pipeline/ssa.hpp>

/// What the passes ask of any operation of a graph.
namespace innet::detail {

using Operation = Graph::Operation;

/// A whole operation on a pipeline's fields, with the steps that `lower` made of it.
struct Origin {
  Operation whole;
  std::vector<Step> steps;
  std::vector<unsigned> widths;  ///< As `widths_in` listed them then.
};

/// The width of each field that `origin` names, or 0 for one that the pipeline lacks.
inline std::vector<unsigned> widths_in(const Origin& origin, const Pipeline& pipeline) {
  std::vector<unsigned> widths;
  const auto add = [&](std::uint64_t field) {
    widths.push_back(field < pipeline.fields.size() ? pipeline.fields[field].width : 0);
  };
  for_each_id(origin.whole, add, add);
  for (const Step& step : origin.steps) for_each_id(step, add, add);
  return widths;
}

/// Copies the members that a Graph and a Pipeline share, from either to the other.
template <class From, class To>
void copy_claims(const From& from, To& to) {
  to.classes = from.classes;
  to.outputs = from.outputs;
  to.link = from.link;
  to.epsilon = from.epsilon;
  to.confidence_epsilon = from.confidence_epsilon;
  to.sum_unit = from.sum_unit;
  to.keeps_ties = from.keeps_ties;
  to.approximate = from.approximate;
  to.outline = {from.outline.bundles, from.outline.parts};
}

inline unsigned key_width(const Graph& graph, const Table& table) {
  unsigned width = 0;
  for (const Key& key : table.keys) width += graph.values[key.field].width;
  return width;
}

/// As Graph::compute, for a result that goes straight into another step.
inline Operand add_step(Graph& graph, std::string name, unsigned width, Alu::Op op, Operand a,
                        Operand b = {}, Operand c = {}) {
  return Operand::field(graph.compute(std::move(name), width, op, a, b, c));
}

/// Keeps `next` in the field of `previous`, which nothing may read once `next` is written.
inline ValueId reuse_field(Graph& graph, ValueId previous, ValueId next) {
  graph.values[next].home = graph.values[previous].home;
  graph.values[next].width = graph.values[previous].width;
  return next;
}

/// Appends an ALU step whose result takes over the field of `previous`.
inline ValueId compute_over(Graph& graph, ValueId previous, Alu::Op op, Operand a, Operand b = {},
                            Operand c = {}) {
  return reuse_field(graph, previous, graph.compute({}, graph.values[previous].width, op, a, b, c));
}

}  // namespace innet::detail
