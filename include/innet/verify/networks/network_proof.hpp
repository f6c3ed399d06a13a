#pragma once

#include <map>
#include <optional>
#include <vector>

#include <innet/models/network.hpp>
#include <innet/verify/common/argmax_proof.hpp>
#include <innet/verify/common/dataflow.hpp>
#include <innet/verify/trees/sides.hpp>

namespace innet::detail {

/// Shows that a pipeline computes a binary neural network, neuron for neuron.
///
/// Both are written as sums of bits. A bit is a set of one feature's keys, or the sign of such a
/// sum. Bits that are defined alike get one number, so equal neurons are the same bit.
class NetworkProof {
 public:
  NetworkProof(const BinaryNetwork& model, const Dataflow& flow) : model_(model), flow_(flow) {}

  /// Throws NoProof unless the labels are the same on every input.
  void run() {
    for (Dataflow::Id id = 0; id < flow_.size(); ++id) sums_.push_back(read(id));
    const auto ours = model_scores();
    const auto theirs = class_scores(flow_);
    std::optional<std::int64_t> lead;  // Every class may have the same.
    for (std::size_t k = 0; k < ours.size() && ours.size() > 1; ++k) {
      auto own = sums_[theirs[k]] ? collect(*sums_[theirs[k]]) : std::nullopt;
      if (own && !lead) lead = own->first - ours[k].first;
      if (!own || own->second != ours[k].second || own->first - ours[k].first != lead) {
        throw NoProof{concat("the score of class ", k, " is not the network's")};
      }
    }
  }

 private:
  /// A numbered bit or its opposite, times 2^position. Bit 0 is always 0.
  struct Bit {
    std::uint32_t number;
    bool flipped = false;
    unsigned position = 0;
  };
  using Bits = std::vector<Bit>;

  /// A constant, and how many times each bit is added.
  using Collected = std::pair<std::int64_t, std::map<std::uint32_t, std::int64_t>>;

  /// Nothing if the numbers are too large for any score.
  static std::optional<Collected> collect(const Bits& bits) {
    Collected sum;
    for (const auto& [number, flipped, position] : bits) {
      if (position > 36) return std::nullopt;
      const auto weight = std::int64_t{1} << position;
      if (flipped) sum.first += weight;
      if (number != 0) sum.second[number] += flipped ? -weight : weight;
    }
    std::erase_if(sum.second, [](const auto& term) { return term.second == 0; });
    return sum;
  }

  /// The bit that is 1 where `sum` is below 0.
  Bit is_negative(const Collected& sum) {
    auto least = sum.first;
    auto greatest = sum.first;
    for (const auto& [number, times] : sum.second) (times < 0 ? least : greatest) += times;
    if (least >= 0 || greatest < 0) return {0, greatest < 0};
    std::vector<std::int64_t> definition{-1, sum.first};
    for (const auto& [number, times] : sum.second)
      definition.insert(definition.end(), {number, times});
    return {1 + definitions_.id({definition.begin(), definition.end()})};
  }

  /// The bit that is 1 for these keys.
  Bit is_among(FieldId feature, const IntervalSet& keys) {
    const auto& edges = keys.edges();
    if (edges.empty()) return {0};
    if (edges[0] == 0) {
      return {is_among(feature, IntervalSet(0, keys_end(flow_.width(feature))) - keys).number,
              true};
    }
    std::vector definition(edges.begin(), edges.end());
    definition.insert(definition.begin(), feature);
    return {1 + definitions_.id(definition)};
  }

  std::vector<Collected> model_scores() {
    Bits inputs;
    for (std::uint32_t f = 0; f < model_.features(); ++f) {
      for (const double threshold : model_.thresholds[f]) {
        inputs.push_back(is_among(f, keys_going_left(model_, {f, {threshold}, true})));
        inputs.back().flipped = !inputs.back().flipped;
      }
    }
    std::vector<Collected> scores;
    for (const auto& [weights, biases] : model_.layers) {
      scores.clear();
      Bits outputs;
      const std::uint8_t* weight = weights.data();
      for (const int bias : biases) {
        Bits equal = inputs;
        for (Bit& bit : equal) bit.flipped = bit.flipped != (*weight++ == 0);
        scores.push_back(*collect(equal));
        scores.back().first += bias;
        const Bit negative = is_negative(scores.back());
        outputs.push_back({negative.number, !negative.flipped});
      }
      inputs = std::move(outputs);
    }
    return scores;
  }

  /// One bit for each of `width` positions. Nothing if two share one, or one lies beyond.
  static std::optional<Bits> as_word(const Bits& bits, unsigned width) {
    Bits word;
    for (unsigned position = 0; position < width; ++position) word.push_back({0, false, position});
    for (const Bit& bit : bits) {
      if (bit.number == 0 && !bit.flipped) continue;
      if (bit.position >= width || word[bit.position].number != 0 || word[bit.position].flipped) {
        return std::nullopt;
      }
      word[bit.position] = bit;
    }
    return word;
  }

  /// `condition ? yes : no`.
  static Bits choose(Bit condition, std::uint64_t yes, std::uint64_t no) {
    Bits bits;
    for (unsigned i = 0; i < width_for(yes | no); ++i) {
      const bool if_yes = (yes >> i & 1U) != 0;
      const bool if_no = (no >> i & 1U) != 0;
      if (if_yes && if_no) bits.push_back({0, true, i});
      if (if_yes != if_no) bits.push_back({condition.number, condition.flipped != if_no, i});
    }
    return bits;
  }

  /// A value as a sum of bits, or nothing if it is not known to be one.
  std::optional<Bits> read(Dataflow::Id id) {
    const auto& value = flow_[id];
    if (value.kind == Dataflow::Kind::constant) return choose({0}, 0, value.largest);
    if (value.kind == Dataflow::Kind::feature) return std::nullopt;
    if (value.kind == Dataflow::Kind::alu) return read_alu(value, flow_.width(id));
    if (id == flow_.outputs()[0]) return std::nullopt;  // A table of comparisons, for class_scores.
    const auto& lookup = flow_.lookup(value.a);
    const auto runs = feature_runs(flow_, lookup);
    Bits bits;
    for (unsigned i = 0; i < flow_.width(id); ++i) {
      const auto is_set = [&](std::uint64_t output) { return (output >> i & 1U) != 0; };
      Bit bit = is_among(flow_[lookup.keys[0]].field, keys_where(flow_, value, runs, is_set));
      bit.position = i;
      if (bit.number != 0 || bit.flipped) bits.push_back(bit);
    }
    return bits;
  }

  std::optional<Bits> read_alu(const Dataflow::Value& value, unsigned width) {
    using Op = Alu::Op;
    const auto& a = sums_[value.a];
    const auto& b = sums_[value.b];
    if (!a || !b || (value.cut && value.op != Op::xnor)) return std::nullopt;
    const auto is_constant = [&](Dataflow::Id id) {
      return flow_[id].kind == Dataflow::Kind::constant;
    };
    const auto constant = flow_[value.b].largest;
    std::optional<Bits> bits;
    if (value.op == Op::add && a->size() + b->size() <= 2 * limits::binary_weights.most) {
      bits = *a;
      bits->insert(bits->end(), b->begin(), b->end());
    } else if (value.op == Op::popcount &&
               (bits = as_word(*a, width_for(flow_[value.a].largest)))) {
      for (Bit& bit : *bits) bit.position = 0;
    } else if (!is_constant(value.b)) {
      return std::nullopt;
    } else if (value.op == Op::xnor && (bits = as_word(*a, width))) {
      for (Bit& bit : *bits) bit.flipped = bit.flipped != ((constant >> bit.position & 1U) == 0);
    } else if (value.op == Op::select && is_constant(value.c) && (bits = as_word(*a, 1))) {
      bits = choose((*bits)[0], constant, flow_[value.c].largest);
    } else if (auto sum = collect(*a); value.op == Op::less && sum && constant <= low_bits(60)) {
      sum->first -= static_cast<std::int64_t>(constant);
      bits = Bits{is_negative(*sum)};
    }
    return bits;
  }

  const BinaryNetwork& model_;
  const Dataflow& flow_;
  std::vector<std::optional<Bits>> sums_;  ///< For each value.
  /// Of the bits from 1 on: a feature and the edges of its keys, or -1 and a Collected.
  Interner<std::vector<std::uint64_t>> definitions_;
};

}  // namespace innet::detail
