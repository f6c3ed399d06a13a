#pragma once

#include <cmath>
#include <vector>

#include <innet/mapping/headroom/coded_trees.hpp>
#include <innet/pipeline/graph.hpp>

namespace innet::detail {

/// Lays a program out with all its headroom, and puts a model's trees in the first places.
/// Spare trees add nothing, and spare classes never win.
///
/// Stored deployments hold entries for these tables: their keys and outputs must keep their
/// meaning.
class PaddedProgram {
 public:
  /// The trees must fit. With none, the tables are empty.
  PaddedProgram(const TreeProgram& program, CodedTrees coded)
      : program_(program),
        room_(program.room),
        coded_(std::move(coded)),
        out_(program.schema),
        codes_(room_.code_bits.size()),
        addends_(room_.classes) {}

  Pipeline run() {
    out_.link = program_.link;
    out_.epsilon = coded_.epsilon;
    out_.sum_unit = coded_.sum_unit;
    if (room_.scores && !coded_.trees.empty()) rescale();

    std::vector<Table> trees;
    for (std::size_t t = 0; t < room_.trees; ++t) {
      trees.push_back(empty_tree(t));
      if (t < coded_.trees.size()) fill(trees.back(), coded_.trees[t], t);
    }
    for (ValueId f = 0; f < codes_.size(); ++f) {
      if (!codes_[f].empty()) add_feature_table(f);
    }
    for (Table& tree : trees) out_.ingress.emplace_back(std::move(tree));
    if (!writes_label()) add_decision();
    return lower(std::move(out_));
  }

 private:
  bool writes_label() const { return room_.trees == 1 && !room_.scores; }

  /// A regressor's. The whole range takes no more than half of a field, so rounding cannot fill it.
  double scale() const {
    const int top = std::ilogb(room_.scores->max - room_.scores->min) + 2;
    return std::ldexp(1, top - static_cast<int>(room_.score_bits));
  }

  /// Whoever reads a result cannot tell which model gave it, so all have one scale and offset.
  void rescale() {
    const double least = room_.scores->min;
    const double greatest = room_.scores->max;
    for (std::size_t t = 0; t < coded_.trees.size(); ++t) {
      for (auto& action : coded_.trees[t].table.actions) {
        for (std::size_t k = 0; k < action.size(); ++k) {
          const Output& own = coded_.outputs[k];
          const double value = score_of({0, own.scale, t == 0 ? own.offset - least : 0}, action[k]);
          action[k] = static_cast<std::uint64_t>(std::round(value / scale()));
        }
      }
    }
    const double each = scale() / 2 + std::max(-least, greatest) * 0x1p-49;
    out_.epsilon += static_cast<double>(coded_.trees.size()) * each;
  }

  /// The default is part of the program, so the model's becomes a last entry that matches all.
  static void default_as_entry(Table& table) {
    table.entries.push_back({{}, table.default_action});
    table.default_action = to_index(table.actions.size());
    table.actions.emplace_back(table.outputs.size());
  }

  Table empty_tree(std::size_t t) {
    Table table{concat("tree_", t)};
    table.capacity = room_.leaves;
    for (ValueId f = 0; f < codes_.size(); ++f) {
      for (std::size_t first = 0; first < room_.code_bits[f]; first += 64) {
        const auto name = concat(table.name, "_f", f, first == 0 ? "" : concat("_", first / 64));
        const auto width = std::min<std::size_t>(64, room_.code_bits[f] - first);
        const auto field = out_.add_value(name, to_index(width));
        codes_[f].push_back({field, f, {}});
        table.keys.push_back({field, MatchKind::ternary});
      }
    }
    if (writes_label()) {
      table.outputs = {out_.add_value("label", width_for(room_.classes - 1))};
      out_.outputs = {{table.outputs[0]}};
    }
    const auto bits = to_index(room_.score_bits);
    for (std::size_t k = 0; k < room_.classes && !writes_label(); ++k) {
      table.outputs.push_back(out_.add_value(concat(table.name, "_score_", k), bits));
      addends_[k].push_back(Operand::field(table.outputs.back()));
    }
    table.actions.emplace_back(table.outputs.size());
    return table;
  }

  void fill(Table& table, CodeTable& tree, std::size_t t) {
    std::vector<std::uint32_t> key_of;  // For each of the tree's own keys.
    std::map<std::uint32_t, std::size_t> words;
    for (CodeField& code : tree.codes) {
      const auto word = t * code_words(room_.code_bits[code.feature]) + words[code.feature]++;
      CodeField& place = codes_[code.feature][word];
      place.bits = std::move(code.bits);
      key_of.push_back(place.field - table.keys[0].field);
    }
    table.entries = std::move(tree.table.entries);
    for (Entry& entry : table.entries) {
      for (Match& match : entry.matches) match.key = key_of[match.key];
    }
    table.actions = std::move(tree.table.actions);
    for (auto& action : table.actions) {
      if (writes_label()) {
        action[0] = static_cast<std::uint64_t>(std::max_element(action.begin(), action.end()) -
                                               action.begin());
      }
      action.resize(table.outputs.size());
    }
    table.default_action = tree.table.default_action;
    default_as_entry(table);
  }

  void add_feature_table(ValueId f) {
    std::vector<const CodeField*> codes;
    for (const CodeField& code : codes_[f]) codes.push_back(&code);
    Table table =
        make_feature_table(concat("feature_", f), {f, program_.match}, out_.values[f].width, codes);
    table.capacity = feature_capacity(program_, f);
    if (!coded_.trees.empty()) default_as_entry(table);
    out_.ingress.emplace_back(std::move(table));
  }

  void add_decision() {
    std::vector<ValueId> sums;
    for (auto& addends : addends_) {
      sums.push_back(out_.sum(concat("sum_", sums.size()), std::move(addends)));
      if (room_.scores) out_.outputs.push_back({sums.back(), scale(), room_.scores->min});
    }
    if (room_.scores) return;
    auto order = identity_order(room_.classes);
    if (program_.second_wins_ties) std::swap(order[0], order[1]);
    out_.outputs = {{out_.argmax("label", sums, order)}};
    std::get<Graph::Argmax>(out_.ingress.back()).finalists = program_.finalists;
  }

  const TreeProgram& program_;
  const Headroom& room_;
  CodedTrees coded_;
  Graph out_;
  std::vector<std::vector<CodeField>> codes_;  ///< For each feature: by tree, and then by word.
  std::vector<std::vector<Operand>> addends_;  ///< For each score.
};

}  // namespace innet::detail
