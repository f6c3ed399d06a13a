#pragma once

#include <map>
#include <optional>
#include <vector>

#include <innet/verify/common/dataflow.hpp>
#include <innet/verify/common/dyadic.hpp>

namespace innet::detail {

/// `floor((key + inner) * 2^exponent) + outer`, or without an exponent just `outer`.
struct Line {
  BigInt outer;
  std::optional<int> exponent{};
  BigInt inner = 0;

  /// `key + inner` is not negative, unless the exponent is 0.
  BigInt at(std::uint64_t key) const {
    if (!exponent) return outer;
    const BigInt power = BigInt(1) << std::abs(*exponent);
    return (*exponent < 0 ? (inner + key) / power : (inner + key) * power) + outer;
  }
};

/// Learns how a pipeline computes a value from one feature's key: as a Line on each run of keys in
/// which the tables on the way do one thing. Members throw NoProof.
class LineFinder {
 public:
  LineFinder(const Dataflow& flow, Dataflow::Id value, FieldId feature)
      : flow_(flow), ids_(flow.cone({value})) {
    for (const auto id : ids_) {
      const auto& own = flow[id];
      if (own.kind == Kind::feature && own.field != feature) throw not_a_line();
      if (own.kind == Kind::output && !runs_.contains(own.a)) {
        runs_[own.a] = feature_runs(flow, flow.lookup(own.a));
      }
    }
  }

  /// Adds the keys at which a table on the way changes what it does.
  void gather_edges(std::vector<std::uint64_t>& edges) const {
    for (const auto& [lookup, runs] : runs_) {
      for (const Run& run : runs) edges.push_back(run.first);
    }
  }

  /// No edge lies after `first` and up to `last`.
  Line on(std::uint64_t first, std::uint64_t last) const {
    std::vector<Maybe> lines;  // A value that is no line does no harm, if a select passes it over.
    const auto of = [&](Dataflow::Id id) -> const Maybe& { return lines[place_in(ids_, id)]; };
    for (const auto id : ids_) {
      const auto& value = flow_[id];
      auto& line = lines.emplace_back();
      if (value.kind == Kind::constant) {
        line = Line{value.largest};
      } else if (value.kind == Kind::feature) {
        line = Line{0, 0};
      } else if (value.kind == Kind::output) {
        const auto action = run_at(runs_.at(value.a), first).value;
        line = Line{flow_.lookup(value.a).table->actions[action][value.b]};
      } else if (line = apply(value.op, of(value.a), of(value.b), of(value.c)); line) {
        line = cut(*line, first, last, flow_.width(id));
      }
    }
    if (!lines.back()) throw not_a_line();
    return *lines.back();
  }

 private:
  using Kind = Dataflow::Kind;
  using Maybe = std::optional<Line>;

  static NoProof not_a_line() { return {"a table's key is not a straight line in one feature"}; }

  static Maybe apply(Alu::Op op, const Maybe& a, const Maybe& b, const Maybe& c) {
    if (op == Alu::Op::select) return !a || a->exponent ? std::nullopt : a->outer != 0 ? b : c;
    if (!a || !b || b->exponent) return std::nullopt;
    Line line = *a;
    if (op == Alu::Op::add) {
      (line.exponent == 0 ? line.inner : line.outer) += b->outer;
      return line;
    }
    const bool left = op == Alu::Op::shift_left;
    if ((!left && op != Alu::Op::shift_right) || !line.exponent) return std::nullopt;
    if (b->outer == 0) return line;
    if (line.outer != 0 || (left && *line.exponent < 0)) return std::nullopt;
    *line.exponent += (left ? 1 : -1) * b->outer.convert_to<int>();
    return line;
  }

  /// Cutting to a width takes off a constant, unless the line wraps around on the way.
  static Maybe cut(Line line, std::uint64_t first, std::uint64_t last, unsigned width) {
    const BigInt size = BigInt(1) << width;
    const BigInt turns = line.at(first) / size;
    if (line.at(last) / size != turns) return std::nullopt;
    (line.exponent == 0 ? line.inner : line.outer) -= turns * size;
    return line;
  }

  const Dataflow& flow_;
  std::vector<Dataflow::Id> ids_;
  std::map<std::uint32_t, std::vector<Run>> runs_;  ///< For each lookup on the way.
};

}  // namespace innet::detail
