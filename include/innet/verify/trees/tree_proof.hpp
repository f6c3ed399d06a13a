#pragma once

#include <innet/verify/common/judge.hpp>
#include <innet/verify/trees/regions.hpp>
#include <innet/verify/trees/sum_proof.hpp>
#include <innet/verify/trees/walks.hpp>

namespace innet::detail {

/// Fills in `verdict`. Throws NoProof unless the proof's bounds are within the pipeline's claims.
template <class Proof>
void accept_bounds(const Proof& proof, const Pipeline& pipeline, Verdict& verdict) {
  const double epsilon = proof.epsilon();
  if (epsilon > pipeline.epsilon) {
    throw NoProof{concat("scores can be off by ", rounded(epsilon), ", not the stated ",
                         rounded(pipeline.epsilon))};
  }
  if (has_confidence(pipeline)) verdict.confidence_epsilon = proof.confidence_epsilon();
  verdict.status = Verdict::Status::within_epsilon;
  verdict.epsilon = epsilon;
}

/// Returns a table's fault, if that is why the sums are not within the pipeline's claim.
template <class Trees>
std::optional<TableFault> prove_sums(const Trees& subject, Verdict& verdict) {
  std::optional<SumProof<Trees>> proof;
  try {
    accept_bounds(proof.emplace(subject), subject.pipeline, verdict);
    return std::nullopt;
  } catch (const NoProof& no_proof) {
    verdict.reason = no_proof.reason;
  }
  auto fault = proof ? proof->find_fault() : std::nullopt;
  if (fault) verdict.reason = concat("table ", fault->table, " differs from its tree");
  return fault;
}

/// `tries` limits the inputs that go through the interpreter. Throws NoProof if the steps of
/// WalkedTrees cannot be followed.
template <class Trees>
void verify_trees(const Trees& subject, Judge& judge, std::size_t tries, Verdict& verdict) {
  using Counted = Counterexample::Counted;
  const bool sums = subject.pipeline.sum_unit > 0;
  const auto fault = sums ? prove_sums(subject, verdict) : std::nullopt;
  if (verdict.equivalent()) return;

  // One input stands for all of its region. A lone tree has no more regions than leaves, so it
  // needs no limit.
  auto most = subject.model.trees.size() == 1 ? std::max(tries, limits::tree_nodes.most) : tries;
  auto regions = subject.all_regions();
  std::optional<Counterexample> found;
  const bool complete = regions && regions->for_each([&](const auto& region) {
    if (most-- == 0) return false;
    if (const auto row = regions->row(region); judge.is_wrong(row)) {
      if (!found) found = judge.example(row);
      found->count += regions->count(region);
    }
    return true;
  });
  if (complete && !found) return judge.acquit(verdict);

  if (!complete && fault) {
    const auto wrong = std::find_if(fault->rows.begin(), fault->rows.end(),
                                    [&](const auto& row) { return judge.is_wrong(row); });
    found = judge.example(wrong == fault->rows.end() ? fault->rows[0] : *wrong);
    found->count = fault->count;
    found->counted = Counted::table_scores;
  } else if (!complete) {
    const auto& features = subject.model.schema.features;
    std::mt19937_64 random(1);
    std::vector<double> row(features.size());
    for (tries = std::min<std::size_t>(tries, 100'000); tries > 0 && !found; --tries) {
      for (std::size_t f = 0; f < row.size(); ++f) {
        row[f] = features[f].type.value(subject.random_key(f, random));
      }
      if (judge.is_wrong(row)) found = judge.example(row, 1);
    }
    if (found) found->counted = Counted::some_answers;
  }
  verdict.status = found ? Verdict::Status::differs : Verdict::Status::unproved;
  if (!found && !sums) verdict.reason = "there are too many regions; raise the effort";
  verdict.counterexample = std::move(found);
}

}  // namespace innet::detail
