#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <innet/mapping/common/planter_options.hpp>
#include <innet/mapping/common/step_table.hpp>
#include <innet/models/any_model.hpp>
#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail {

/// A layer's inputs, packed from the lowest bit into fields of 64 bits, the last one fewer.
class PackedBits {
 public:
  explicit PackedBits(std::size_t bits) : parts_((bits + 63) / 64) {}

  /// `part` holds some bits from `first` on, where they belong in their word.
  void add(ValueId part, std::size_t first) { parts_[first / 64].push_back(Operand::field(part)); }

  std::vector<ValueId> add_words(Graph& graph, std::size_t layer) {
    std::vector<ValueId> words;
    for (auto& parts : parts_) {
      const auto name = concat("layer_", layer, "_input_", words.size());
      words.push_back(graph.sum(name, std::move(parts)));
    }
    return words;
  }

  /// Those bits, within the word of `first`.
  static std::uint64_t mask(std::size_t first, std::size_t end) {
    return low_bits(to_index(end - first)) << first % 64;
  }

 private:
  std::vector<std::vector<Operand>> parts_;
};

/// The table that gives the first layer's inputs from `first` on: a bit for each threshold passed.
inline Table make_input_table(Graph& graph, const ModelBase& model, Key key,
                              const std::vector<double>& thresholds, std::size_t first,
                              PackedBits& inputs) {
  const ValueId feature = key.field;
  const FeatureType& type = model.schema.features[feature].type;
  const auto end = first + thresholds.size();
  std::vector<ValueId> outputs;
  for (auto bit = first; bit < end; bit = round_up(bit + 1, 64)) {
    const auto mask = PackedBits::mask(bit, std::min(end, round_up(bit + 1, 64)));
    outputs.push_back(
        graph.add_value(concat("f", feature, "_bits_", bit / 64), width_for(mask), mask));
    inputs.add(outputs.back(), bit);
  }

  const auto numbers = number_keys(type);
  const auto numbers_end = numbers.end();
  StepTable table;
  std::vector<std::uint64_t> values(outputs.size());
  std::uint64_t from = 0;
  for (auto bit = first; bit < end; ++bit) {
    const auto edge = first_key_where(numbers.first, numbers_end, [&](std::uint64_t key) {
      return model.input(feature, key) > thresholds[bit - first];
    });
    if (edge > from) table.add(from, values);
    from = edge;
    values[bit / 64 - first / 64] |= PackedBits::mask(bit, bit + 1);
  }
  if (from < numbers_end) table.add(from, values);
  if (numbers.last < type.last_key())
    table.add(numbers_end, std::vector<std::uint64_t>(outputs.size()));
  return table.finish(concat("feature_", feature), key, type.width(), outputs);
}

/// Appends a table for each feature that has thresholds. No other step of a network has entries.
inline PackedBits add_input_tables(Graph& graph, const ModelBase& model,
                                   std::span<const std::vector<double>> thresholds,
                                   const planter::EncodeOptions& options) {
  std::size_t bits = 0;
  std::size_t values = 0;
  for (std::size_t f = 0; f < thresholds.size(); ++f) {
    const auto own = thresholds[f].size();
    const auto runs = std::min<std::size_t>(own, model.schema.features[f].type.last_key());
    limits::action_values.check(values += runs * (own / 64 + 1));
    bits += own;
  }
  PackedBits inputs(bits);
  std::size_t entries = 0;
  for (std::size_t f = 0, first = 0; f < thresholds.size(); first += thresholds[f++].size()) {
    if (thresholds[f].empty()) continue;
    Table table =
        make_input_table(graph, model, {to_index(f), options.match}, thresholds[f], first, inputs);
    limits::entries.check(entries += table.entries.size());
    if (const auto most = options.max_entries; most && entries > *most) {
      fail("the tables would take at least ", entries, " entries, past the limit of ", *most,
           "; match by range, or train with fewer input bits");
    }
    graph.ingress.emplace_back(std::move(table));
  }
  return inputs;
}

/// `start` plus the number of inputs that equal the neuron's weights.
inline ValueId add_agreements(Graph& graph, const std::string& name,
                              const std::vector<ValueId>& words, const std::uint8_t* weights,
                              std::uint64_t start) {
  std::vector<Operand> counts{Operand::constant(start)};
  for (std::size_t w = 0; w < words.size(); ++w) {
    const auto width = graph.values[words[w]].width;
    std::uint64_t packed = 0;
    for (unsigned bit = 0; bit < width; ++bit) packed |= std::uint64_t{*weights++} << bit;
    const auto equal = add_step(graph, concat(name, "_equal_", w), width, Alu::Op::xnor,
                                Operand::field(words[w]), Operand::constant(packed));
    counts.push_back(
        add_step(graph, concat(name, "_count_", w), width_for(width), Alu::Op::popcount, equal));
  }
  if (words.size() == 1 && start == 0) return to_index(counts[1].value);
  return graph.sum(name, std::move(counts));
}

/// `model` is a binary neural network.
inline Graph map_network(const Model& model, const planter::EncodeOptions& options) {
  check_no_sums(options, model.kind());
  Graph graph(model.schema());
  graph.classes = model.classes();
  const FormView view = ModelAccess::view(model);
  PackedBits inputs = add_input_tables(graph, ModelAccess::base(model), view.thresholds, options);

  std::vector<ValueId> scores;
  for (std::size_t l = 0; l < view.layers.size(); ++l) {
    const auto [weights, bias] = view.layers[l];
    const bool last = l + 1 == view.layers.size();
    const auto words = inputs.add_words(graph, l);
    const std::int64_t lowest = *std::min_element(bias.begin(), bias.end());
    inputs = PackedBits(bias.size());
    for (std::size_t n = 0; n < bias.size(); ++n) {
      const auto name = concat("layer_", l, "_neuron_", n);
      const auto start = last ? static_cast<std::uint64_t>(bias[n] - lowest) : 0;
      const auto* own = &weights[n * (weights.size() / bias.size())];
      const auto sum = add_agreements(graph, name, words, own, start);
      if (last) {
        scores.push_back(sum);
        continue;
      }
      const auto needed = Operand::constant(static_cast<std::uint64_t>(std::max(0, -bias[n])));
      const auto negative =
          graph.compute(concat(name, "_negative"), 1, Alu::Op::less, Operand::field(sum), needed);
      const auto bit = Operand::constant(PackedBits::mask(n, n + 1));
      inputs.add(graph.guard(concat(name, "_output"), {{negative, Operand::constant(0)}}, bit), n);
    }
  }
  graph.outputs = {{graph.argmax("label", scores)}};
  return graph;
}

}  // namespace innet::detail
