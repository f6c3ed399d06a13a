#pragma once

#include <string>
#include <vector>

#include <innet/mapping/detail/decision.hpp>
#include <innet/mapping/detail/step_table.hpp>
#include <innet/models/network.hpp>

namespace innet::detail {

/// A layer's inputs, packed from the lowest bit into fields of 64 bits, the last one fewer.
class PackedBits {
 public:
  explicit PackedBits(std::size_t bits) : parts_((bits + 63) / 64) {}

  /// `part` holds the bits from `first` to before `end`, where they belong in their word.
  void add(Operand part, std::size_t first, std::size_t end) {
    parts_[first / 64].push_back({part, mask(first, end)});
  }

  std::vector<FieldId> add_words(Pipeline& pipeline, std::size_t layer) {
    std::vector<FieldId> words;
    for (auto& parts : parts_) {
      const auto name = concat("layer_", layer, "_input_", words.size());
      words.push_back(add_total(pipeline, name, std::move(parts)));
    }
    return words;
  }

  /// Those bits, within the word of `first`.
  static std::uint64_t mask(std::size_t first, std::size_t end) {
    return low_bits(to_index(end - first)) << first % 64;
  }

 private:
  std::vector<std::vector<Bounded>> parts_;
};

/// The table that gives the first layer's inputs from `first` on: a bit for each threshold passed.
inline void add_input_table(Pipeline& pipeline, const BinaryNetwork& model, FieldId feature,
                            std::size_t first, MatchKind match, PackedBits& inputs) {
  const FeatureType& type = model.schema.features[feature].type;
  const auto& thresholds = model.thresholds[feature];
  const auto end = first + thresholds.size();
  std::vector<FieldId> outputs;
  for (auto bit = first; bit < end; bit = round_up(bit + 1, 64)) {
    const auto stop = std::min(end, round_up(bit + 1, 64));
    outputs.push_back(add_field(pipeline, concat("f", feature, "_bits_", bit / 64),
                                width_for(PackedBits::mask(bit, stop))));
    inputs.add(Operand::field(outputs.back()), bit, stop);
  }

  const auto numbers = number_keys(type);
  const auto numbers_end = std::uint64_t{numbers.last} + 1;
  StepTable table;
  std::vector<std::uint64_t> values(outputs.size());
  std::uint64_t from = 0;
  for (auto bit = first; bit < end; ++bit) {
    const auto edge = first_key_where(numbers.first, numbers_end, [&](std::uint32_t key) {
      return model.input(feature, key) > thresholds[bit - first];
    });
    if (edge > from) table.add(from, values);
    from = edge;
    values[bit / 64 - first / 64] |= PackedBits::mask(bit, bit + 1);
  }
  if (from < numbers_end) table.add(from, values);
  if (numbers.last < type.last_key())
    table.add(numbers_end, std::vector<std::uint64_t>(outputs.size()));
  pipeline.ingress.emplace_back(
      table.finish(concat("feature_", feature), {feature, match}, type.width(), outputs));
}

/// `start` plus the number of inputs that equal the neuron's weights.
inline FieldId add_agreements(Pipeline& pipeline, const std::string& name,
                              const std::vector<FieldId>& words, const std::uint8_t* weights,
                              std::uint64_t start) {
  std::vector<Bounded> counts{Bounded::constant(start)};
  for (std::size_t w = 0; w < words.size(); ++w) {
    const auto width = pipeline.fields[words[w]].width;
    std::uint64_t packed = 0;
    for (unsigned bit = 0; bit < width; ++bit) packed |= std::uint64_t{*weights++} << bit;
    const auto equal = add_step(pipeline, concat(name, "_equal_", w), width, Alu::Op::xnor,
                                Operand::field(words[w]), Operand::constant(packed));
    counts.push_back(
        {add_step(pipeline, concat(name, "_count_", w), width_for(width), Alu::Op::popcount, equal),
         width});
  }
  if (words.size() == 1 && start == 0) return to_index(counts[1].operand.value);
  return add_total(pipeline, name, std::move(counts));
}

inline Pipeline map_network(const BinaryNetwork& model, MatchKind match) {
  Pipeline pipeline = start_pipeline(model.schema);
  pipeline.classes = model.classes;
  PackedBits inputs(unsigned_index(model.layers[0].weights.cols()));
  for (std::size_t f = 0, first = 0; f < model.features(); first += model.thresholds[f++].size()) {
    if (!model.thresholds[f].empty())
      add_input_table(pipeline, model, to_index(f), first, match, inputs);
  }

  std::vector<FieldId> scores;
  for (std::size_t l = 0; l < model.layers.size(); ++l) {
    const auto& [weights, bias] = model.layers[l];
    const bool last = l + 1 == model.layers.size();
    const auto words = inputs.add_words(pipeline, l);
    const std::int64_t lowest = bias.minCoeff();
    inputs = PackedBits(unsigned_index(bias.size()));
    for (Eigen::Index n = 0; n < bias.size(); ++n) {
      const auto name = concat("layer_", l, "_neuron_", n);
      const auto start = last ? static_cast<std::uint64_t>(bias[n] - lowest) : 0;
      const auto sum = add_agreements(pipeline, name, words, &weights.coeffRef(n, 0), start);
      if (last) {
        scores.push_back(sum);
        continue;
      }
      const auto needed = Operand::constant(static_cast<std::uint64_t>(std::max(0, -bias[n])));
      const auto negative = add_step(pipeline, concat(name, "_negative"), 1, Alu::Op::less,
                                     Operand::field(sum), needed);
      const auto bit = unsigned_index(n);
      const auto mask = PackedBits::mask(bit, bit + 1);
      inputs.add(add_step(pipeline, concat(name, "_output"), width_for(mask), Alu::Op::select,
                          negative, Operand::constant(0), Operand::constant(mask)),
                 bit, bit + 1);
    }
  }
  add_argmax(pipeline, scores, class_order(scores.size()));
  return pipeline;
}

}  // namespace innet::detail
