#pragma once

#include <map>
#include <set>
#include <vector>

#include <innet/verify/common/dataflow.hpp>

/// Reads a pipeline's label as the first of the greatest of some scores, or throws NoProof.
namespace innet::detail {

/// The label of a score that wins if it is the first of the greatest.
struct Candidate {
  std::uint64_t label;
  Dataflow::Id score;
};

inline NoProof not_an_argmax() { return {"the label is not the argmax of the sums"}; }

/// The comparison `x < y`, if `value` is `x < y ? y : x`.
inline const Dataflow::Value* greater_of(const Dataflow& flow, const Dataflow::Value& value) {
  if (!value.is(Alu::Op::select)) return nullptr;
  const auto& test = flow[value.a];
  return test.is(Alu::Op::less) && value.b == test.b && value.c == test.a ? &test : nullptr;
}

/// `label = wins ? k : label`, repeated, where `wins = best < score` and `best` is the greatest of
/// exactly the scores that came before.
inline std::vector<Candidate> read_chain(const Dataflow& flow) {
  std::vector<const Dataflow::Value*> rounds;
  const auto* label = &flow.whole(flow.outputs()[0]);
  for (; label->is(Alu::Op::select); label = &flow.whole(label->c)) rounds.push_back(label);
  if (label->kind != Dataflow::Kind::constant) throw not_an_argmax();

  std::vector<Candidate> candidates{{label->largest, flow.outputs()[0]}};
  const Dataflow::Value* before = nullptr;  // The comparison in the round before.
  for (auto round = rounds.rbegin(); round != rounds.rend(); ++round) {
    const auto& wins = flow[(*round)->a];
    const auto& winner = flow[(*round)->b];
    if (!wins.is(Alu::Op::less) || winner.kind != Dataflow::Kind::constant) throw not_an_argmax();
    if (before == nullptr) {
      candidates[0].score = wins.a;
    } else if (const auto* test = greater_of(flow, flow.whole(wins.a));
               test == nullptr || test->a != before->a || test->b != before->b) {
      throw not_an_argmax();
    }
    candidates.push_back({winner.largest, wins.b});
    before = &wins;
  }
  return candidates;
}

/// A table that is keyed on comparisons: those of rounds between neighbours, and those of every
/// pair of the rounds' winners. The first of the greatest scores wins its rounds and its pairs, so
/// the table must give one label wherever those comparisons go its way, whatever the others do.
class BracketReader {
 public:
  explicit BracketReader(const Dataflow& flow)
      : flow_(flow), label_(flow[flow.outputs()[0]]), lookup_(flow.lookup(label_.a)) {}

  std::vector<Candidate> run() {
    std::set<Dataflow::Id> in_rounds;
    for (std::uint32_t key = 0; key < lookup_.keys.size(); ++key) {
      const auto& test = flow_[lookup_.keys[key]];
      if (!test.is(Alu::Op::less)) throw not_an_argmax();
      keys_[{test.a, test.b}] = key;
      for (const auto side : {test.a, test.b}) {
        if (greater_of(flow_, flow_[side]) != nullptr) in_rounds.insert(flow_[side].a);
      }
    }
    std::map<Dataflow::Id, std::uint32_t> places;  // For each finalist, how many come before it.
    for (const auto& [sides, key] : keys_) {
      if (in_rounds.contains(lookup_.keys[key])) continue;
      places[sides.first];
      ++places[sides.second];
    }
    std::multimap<std::uint32_t, Dataflow::Id> finalists;
    for (const auto& [score, place] : places) finalists.emplace(place, score);

    for (auto own = finalists.begin(); own != finalists.end(); ++own) {
      KnownKeys known;
      for (auto other = finalists.begin(); other != own; ++other)
        require(known, other->second, own->second, 1);
      for (auto other = std::next(own); other != finalists.end(); ++other)
        require(known, own->second, other->second, 0);
      descend(own->second, std::move(known));
    }
    return std::move(candidates_);
  }

 private:
  void require(KnownKeys& known, Dataflow::Id a, Dataflow::Id b, std::uint64_t is_less) const {
    const auto key = keys_.find({a, b});
    if (key == keys_.end() || !known.emplace(key->second, is_less).second) throw not_an_argmax();
  }

  void descend(Dataflow::Id score, KnownKeys known) {
    const auto* test = greater_of(flow_, flow_.whole(score));
    if (candidates_.size() + known.size() > 2 * limits::scores.most) throw not_an_argmax();
    if (test == nullptr) {
      candidates_.push_back({settled_action(*lookup_.table, known)[label_.b], score});
      return;
    }
    auto overtaken = known;
    require(known, test->a, test->b, 0);
    require(overtaken, test->a, test->b, 1);
    descend(test->a, std::move(known));
    descend(test->b, std::move(overtaken));
  }

  const Dataflow& flow_;
  const Dataflow::Value& label_;
  const Dataflow::Lookup& lookup_;
  std::map<std::pair<Dataflow::Id, Dataflow::Id>, std::uint32_t> keys_;  ///< By what they compare.
  std::vector<Candidate> candidates_;
};

/// Each class's score, where the first wins a tie or, if `reversed`, the last.
inline std::vector<Dataflow::Id> class_scores(const Dataflow& flow, bool reversed = false) {
  const bool by_table = flow[flow.outputs()[0]].kind == Dataflow::Kind::output;
  const auto candidates = by_table ? BracketReader(flow).run() : read_chain(flow);
  if (candidates.size() != flow.pipeline().classes.size()) throw NoProof{"a class never competes"};
  std::vector<Dataflow::Id> scores;
  for (const auto& [label, score] : candidates) {
    if (label != (reversed ? candidates.size() - 1 - scores.size() : scores.size())) {
      throw NoProof{"the classes do not compete in the order that breaks the model's ties"};
    }
    scores.push_back(score);
  }
  if (reversed) std::reverse(scores.begin(), scores.end());
  return scores;
}

/// The sum in each output of a regressor, or each class's as in `class_scores`.
inline std::vector<Dataflow::Sum> score_sums(const Dataflow& flow, bool reversed = false) {
  const bool regresses = flow.pipeline().classes.empty();
  std::vector<Dataflow::Sum> sums;
  for (const auto score : regresses ? flow.outputs() : class_scores(flow, reversed))
    sums.push_back(flow.sum_of(score));
  return sums;
}

}  // namespace innet::detail
