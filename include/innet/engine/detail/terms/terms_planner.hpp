#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <innet/engine/detail/sums.hpp>
#include <innet/engine/detail/terms/pieces.hpp>
#include <innet/pipeline/graph/lifting.hpp>

namespace innet::detail::engine {

/// Plans a graph whose sums add tables that each depend on one feature, as the lookup-based
/// mapping's do.
class TermsPlanner {
 public:
  /// The graph has no guards, and its tables are stubs.
  TermsPlanner(const Graph& graph, const StubbedTables& stubbed, std::size_t memory)
      : graph_(graph),
        stubbed_(stubbed),
        memory_(memory),
        feature_of_(identity_order(graph.schema.features.size())),
        steps_(graph.values.size()),
        scales_(graph.schema.features.size()) {
    feature_of_.resize(graph.values.size(), none);
  }

  /// Nothing for any other graph, or if the tables would take too much memory.
  std::optional<Plan> run() {
    if (!sort_steps()) return std::nullopt;
    const Sums sums(graph_, layers_);
    Plan plan = sums.start_plan(memory_, stubbed_);
    for (const Table* table : layers_.code_tables) {
      if (!(plan.short_words ? add_term<std::uint32_t>(sums, *table)
                             : add_term<std::uint64_t>(sums, *table)))
        return std::nullopt;
    }
    place_slices();
    plan.terms = std::move(out_);
    return plan;
  }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  static constexpr unsigned most_bits = 16;  ///< Of a slice.

  const Table& whole(const Table& stub) const { return *stubbed_.at(stub.outputs[0]); }
  unsigned width(std::uint64_t id) const { return graph_.values[id].width; }

  /// The one feature on which a table or an ALU step depends, or `none`.
  std::uint32_t only_feature(const Operation& step) const {
    const auto* table = std::get_if<Table>(&step);
    const bool is_plain = table == nullptr ? std::holds_alternative<Alu>(step)
                                           : table->keys.size() == 1 && !table->outputs.empty() &&
                                                 stubbed_.contains(table->outputs[0]);
    const auto read = ids_read(step);
    const auto feature = is_plain && !read.empty() ? feature_of_[read[0]] : none;
    const auto is_same = [&](ValueId id) { return feature_of_[id] == feature; };
    return std::all_of(read.begin(), read.end(), is_same) ? feature : none;
  }

  /// Finds the terms, which are the tables that the rest reads. False if it reads anything else
  /// of one feature.
  bool sort_steps() {
    const auto steps = steps_of(graph_);
    std::vector<bool> read_by_rest(graph_.values.size());
    for (const Output& output : graph_.outputs) read_by_rest[output.field] = true;
    std::vector<const Table*> tables;
    for (std::size_t n = 0; n < steps.size(); ++n) {
      const auto feature = only_feature(*steps[n]);
      for (const ValueId id : ids_written(*steps[n])) feature_of_[id] = feature;
      if (feature == none) {
        layers_.rest.push_back(n);
        for (const ValueId id : ids_read(*steps[n])) read_by_rest[id] = true;
      } else if (const auto* alu = std::get_if<Alu>(steps[n])) {
        steps_[alu->target] = alu;
      } else {
        tables.push_back(&std::get<Table>(*steps[n]));
      }
    }
    for (const Table* table : tables) {
      bool is_term = false;
      for (const ValueId id : table->outputs) {
        is_term = is_term || read_by_rest[id];
        read_by_rest[id] = false;
      }
      const auto key = table->keys[0].field;
      if (is_term) layers_.code_tables.push_back(table);
      if (!is_term && key < scales_.size()) scales_[key].push_back(table);
    }
    for (std::size_t id = 0; id < read_by_rest.size(); ++id) {
      if (feature_of_[id] != none && (read_by_rest[id] || width(feature_of_[id]) > 32))
        return false;
    }
    return !layers_.code_tables.empty();
  }

  /// The position among the numbers of one that is `value`.
  std::optional<std::uint32_t> number_for(ValueId value) {
    if (const auto known = numbers_.find(value); known != numbers_.end()) return known->second;
    const auto feature = feature_of_[value];
    std::vector<const Table*> tables;
    for (std::size_t t = 0; value != feature && t < scales_[feature].size(); ++t)
      tables.push_back(&whole(*scales_[feature][t]));
    const auto axis = make_axis(tables, width(feature));
    if (!axis) return std::nullopt;
    Terms::Number number{axis->ranker(feature)};
    std::map<ValueId, std::uint64_t> constants;
    for (std::size_t i = 0; i < axis->intervals(); ++i) {
      for (std::size_t t = 0; t < tables.size(); ++t) {
        const auto& outputs = scales_[feature][t]->outputs;
        for (std::size_t o = 0; o < outputs.size(); ++o)
          constants[outputs[o]] = tables[t]->actions[axis->actions[t][i]][o];
      }
      const auto piece = PieceFolder(graph_, steps_, constants).fold(Operand::field(value));
      if (!piece) return std::nullopt;
      number.pieces.push_back(*piece);
    }
    only_keys_ = only_keys_ && value == feature;
    out_.numbers.push_back(std::move(number));
    return numbers_[value] = to_index(out_.numbers.size() - 1);
  }

  /// `value` as some bits of a number. Until `place_slices`, its `byte` is that number's position.
  std::optional<Slice> slice_for(ValueId value) {
    const Alu* step = steps_[value];
    const bool shifts = step != nullptr && step->op == Alu::Op::shift_right;
    const auto number = number_for(shifts ? to_index(step->a.value) : value);
    if (!number || width(value) > most_bits) return std::nullopt;
    return Slice{*number, shifts ? to_index(step->b.value) : 0, to_index(low_bits(width(value)))};
  }

  /// The same for a table's key, which may also be the sum of two slices.
  std::optional<Slice> key_for(ValueId value) {
    if (const auto slice = slice_for(value)) return slice;
    const Alu* step = steps_[value];
    if (step == nullptr || step->op != Alu::Op::add || !step->a.is_field || !step->b.is_field)
      return std::nullopt;
    const auto a = slice_for(to_index(step->a.value));
    const auto b = slice_for(to_index(step->b.value));
    if (!a || !b || width(value) > most_bits) return std::nullopt;
    only_keys_ = false;
    out_.numbers.push_back({.pair = {*a, *b}});
    return Slice{to_index(out_.numbers.size() - 1), 0, to_index(low_bits(width(value)))};
  }

  template <class Word>
  bool add_term(const Sums& sums, const Table& stub) {
    const auto key = stub.keys[0].field;
    const Table& table = whole(stub);
    const auto axis = make_axis({&table}, width(key));
    if (!axis) return false;
    auto actions = axis->actions[0];
    std::optional<Slice> slice;
    if (key == feature_of_[key] && width(key) > 8) {  // It is looked up by interval, not by key.
      if (actions.size() > low_bits(most_bits)) return false;
      slice = Slice{to_index(out_.numbers.size()), 0, to_index(low_bits(most_bits))};
      auto& pieces = out_.numbers.emplace_back(Terms::Number{axis->ranker(key)}).pieces;
      while (pieces.size() < actions.size()) pieces.push_back({.add = pieces.size()});
      only_keys_ = false;
    } else {
      slice = key_for(key);
      if (!slice) return false;
      actions = axis->by_key(actions);
    }

    auto& values = std::get<AlignedVector<Word>>(out_.values);
    const auto stride = chunks_for<Word>(sums.values.size()) * lanes_of<Word>;
    const auto start = values.size();
    if (start + actions.size() * stride > memory_ / sizeof(Word)) return false;
    values.resize(start + actions.size() * stride);
    for (std::size_t i = 0; i < actions.size(); ++i)
      sums.add_action(out_.tables.size(), table.actions[actions[i]], &values[start + i * stride]);
    out_.tables.push_back({*slice, start});
    return true;
  }

  /// Has each slice name the four bytes that it lies in: of the keys, if those will do.
  void place_slices() {
    const auto place = [&](Slice& slice) {
      if (only_keys_) {
        slice.byte = 4 * out_.numbers[slice.byte].ranker.feature;
        if (slice.shift >= 32) slice = {0, 0, 0};
        return;
      }
      const auto skipped = std::min(slice.shift / 8, 4U);
      slice = {8 * slice.byte + skipped, slice.shift - 8 * skipped, slice.mask};
    };
    for (auto& table : out_.tables) place(table.key);
    if (only_keys_) out_.numbers.clear();
    for (auto& number : out_.numbers) std::for_each(number.pair.begin(), number.pair.end(), place);
  }

  const Graph& graph_;
  const StubbedTables& stubbed_;
  std::size_t memory_;
  std::vector<std::uint32_t> feature_of_;  ///< For each value: the one that it depends on.
  std::vector<const Alu*> steps_;          ///< For each such value: the step that writes it.
  std::vector<std::vector<const Table*>> scales_;  ///< By feature: its tables that are no terms.
  Layers layers_;                                  ///< With the terms as code tables.
  std::map<ValueId, std::uint32_t> numbers_;
  bool only_keys_ = true;  ///< Every number is a feature's key as it is.
  Terms out_;
};

}  // namespace innet::detail::engine
