#pragma once

#include <string>
#include <variant>
#include <vector>

#include <innet/pipeline/analysis/steps.hpp>

namespace innet {

/// A position in Graph::values. A graph's tables, ALU steps and outputs have these where those of
/// a pipeline have fields.
using ValueId = FieldId;

/// What a mapper computes, in SSA form: each value is written once and has a range, and sums,
/// argmax and guards are whole operations. `lower`, in <innet/pipeline/graph.hpp>, makes it a
/// Pipeline.
///
/// The functions that append an operation put it at the end of `ingress`, and return its value.
/// They throw Error for a value that does not exist. Names are of a-z, 0-9 and _, and are only for
/// people who read the generated code.
struct Graph {
  /// An unsigned number from 0 to `largest`, in a field of `width` bits.
  struct Value {
    std::string name;
    unsigned width;
    std::uint64_t largest;
    ValueId home;         ///< The value whose field holds it: itself, unless it reuses a field.
    std::uint64_t place;  ///< The pipeline declares its fields in the order of these.
  };

  /// The total of `terms`, which never overflows.
  struct Sum {
    ValueId target;
    std::vector<Operand> terms;
    bool in_pairs = true;  ///< A switch adds them in a tree, or else one by one in a single field.
  };

  /// The position of the greatest of `scores`. Of several, it is the first in `order`.
  struct Argmax {
    ValueId target;
    std::vector<ValueId> scores;
    std::vector<std::uint32_t> order;
    /// How many scores a switch compares in all pairs at once, or 0 to go one by one.
    std::size_t finalists = 0;
  };

  /// The value of the last case whose condition is not 0, or else `otherwise`.
  struct Guard {
    struct Case {
      ValueId condition;
      Operand value;
    };
    ValueId target;
    std::vector<Case> cases;
    Operand otherwise;
  };

  /// The bits that are set in all of `vectors`.
  struct Intersection {
    ValueId target;
    std::vector<ValueId> vectors;
  };

  /// The position of the first bit that is set in all of some long bit vectors. `words[w]` lists
  /// the values that hold their bits from 64 w on. If no bit is set, the result is
  /// 64 (words - 1) - 1, cut to the target's width.
  struct Survivor {
    ValueId target;
    std::vector<std::vector<ValueId>> words;
    std::string name;  ///< Begins the names of the fields that the search needs.
  };

  using Operation = std::variant<Table, Alu, Sum, Argmax, Guard, Intersection, Survivor>;

  /// A graph that has only the keys of the features, as its first values.
  explicit Graph(Schema features = {}) : schema(std::move(features)) {
    for (auto& [name, width] : detail::start_pipeline(schema).fields) add_value(name, width);
  }

  /// A value for an operation that is appended later, such as a table. It can be anything that fits
  /// `width` bits, unless `largest` says less.
  ValueId add_value(std::string name, unsigned width, std::uint64_t largest = ~0ULL) {
    const auto id = detail::to_index(values.size());
    // The even places are left for the values that passes add.
    values.push_back({std::move(name), width, std::min(largest, detail::low_bits(width)), id,
                      2 * std::uint64_t{id} + 1});
    return id;
  }

  /// Appends a table that lists no outputs yet, and returns a value for each column of its actions.
  std::vector<ValueId> look_up(Table table) {
    table.outputs.resize(table.actions.empty() ? 0 : table.actions[0].size());
    std::vector<ValueId> columns;
    for (const auto most : detail::largest_outputs(table)) {
      const auto name = detail::concat(table.name, "_", columns.size());
      columns.push_back(add_value(name, detail::width_for(most), most));
    }
    table.outputs = columns;
    ingress.emplace_back(std::move(table));
    return columns;
  }

  /// Appends one ALU step, whose result is cut to `width` bits.
  ValueId compute(std::string name, unsigned width, Alu::Op op, Operand a, Operand b = {},
                  Operand c = {}) {
    const auto target = add_value(std::move(name), width);
    append(Alu{op, target, a, b, c});
    return target;
  }

  /// Appends a Sum that is as wide as its terms need. Throws Error if that is past 64 bits.
  ValueId sum(std::string name, std::vector<Operand> terms, bool in_pairs = true) {
    Operation whole = Sum{detail::to_index(values.size()), std::move(terms), in_pairs};
    const auto most = uncut_range(whole);
    ingress.push_back(std::move(whole));
    return add_value(std::move(name), detail::width_for(most), most);
  }

  /// Appends an Argmax. With no `order`, the first of equal scores wins.
  ValueId argmax(std::string name, std::vector<ValueId> scores,
                 std::vector<std::uint32_t> order = {}) {
    if (order.empty()) order = detail::identity_order(scores.size());
    const auto target = add_value(std::move(name), detail::width_for(scores.size() - 1));
    append(Argmax{target, std::move(scores), std::move(order)});
    return target;
  }

  /// Appends a Guard that is as wide as the widest of its values.
  ValueId guard(std::string name, std::vector<Guard::Case> cases, Operand otherwise) {
    const auto width_of = [&](const Operand& x) {
      const auto needed = detail::width_for(largest(x));
      return x.is_field ? values[x.value].width : needed;
    };
    auto width = width_of(otherwise);
    for (const auto& own : cases) width = std::max(width, width_of(own.value));
    const auto target = add_value(std::move(name), width);
    append(Guard{target, std::move(cases), otherwise});
    return target;
  }

  /// The greatest that `x` can be.
  std::uint64_t largest(const Operand& x) const {
    if (x.is_field && x.value >= values.size()) detail::fail("the graph has no value ", x.value);
    return x.is_field ? values[x.value].largest : x.value;
  }

  /// The greatest result of an operation that is no table, before any cut to its target's width.
  std::uint64_t uncut_range(const Operation& operation) const {
    std::uint64_t most = 0;
    if (const auto* alu = std::get_if<Alu>(&operation)) {
      most = detail::greatest_result(alu->op, largest(alu->a), largest(alu->b), largest(alu->c));
    } else if (const auto* total = std::get_if<Sum>(&operation)) {
      for (const Operand& term : total->terms) {
        if (largest(term) > detail::low_bits(64) - most) detail::fail("a sum can pass 64 bits");
        most += largest(term);
      }
    } else if (const auto* best = std::get_if<Argmax>(&operation)) {
      most = best->scores.size() - 1;
    } else if (const auto* choice = std::get_if<Guard>(&operation)) {
      most = largest(choice->otherwise);
      for (const auto& own : choice->cases) most = std::max(most, largest(own.value));
    } else if (const auto* intersection = std::get_if<Intersection>(&operation)) {
      most = detail::low_bits(64);
      for (const ValueId id : intersection->vectors) most = std::min(most, values[id].largest);
    } else {
      most = detail::low_bits(64);  // What a Survivor gives where no bit is set.
    }
    return most;
  }

  /// The greatest of each value that `operation` writes, given the ranges of those that it reads.
  std::vector<std::uint64_t> ranges_of(const Operation& operation) const {
    if (const auto* table = std::get_if<Table>(&operation)) return detail::largest_outputs(*table);
    const auto all = detail::low_bits(values[detail::ids_written(operation)[0]].width);
    return {std::min(uncut_range(operation), all)};
  }

  /// Appends `operation`, and narrows the values that it writes to what it can give.
  void append(Operation operation) {
    const auto must_exist = [&](std::uint64_t id) { largest({true, id}); };
    detail::for_each_id(operation, must_exist, must_exist);
    const auto ranges = ranges_of(operation);
    const auto written = detail::ids_written(operation);
    for (std::size_t i = 0; i < ranges.size(); ++i) values[written[i]].largest = ranges[i];
    ingress.push_back(std::move(operation));
  }

  Schema schema;
  std::vector<Value> values;
  std::vector<Operation> ingress;
  std::vector<Operation> egress;

  /// The answer and the mapper's claims, all as in Pipeline.
  std::vector<std::string> classes;
  std::vector<Output> outputs;
  Link link = Link::identity;
  double epsilon = 0;
  double sum_unit = 0;
  bool keeps_ties = true;
  bool approximate = false;
  detail::Outline outline{};
  double confidence_epsilon = 0;
};

}  // namespace innet
