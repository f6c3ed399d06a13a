#pragma once

#include <innet/models/model.hpp>
#include <innet/pipeline/detail/validate.hpp>
#include <innet/verify/detail/search.hpp>
#include <innet/verify/detail/sum_proof.hpp>
#include <innet/verify/verdict.hpp>

namespace innet {

struct VerifyOptions {
  /// How far to enumerate where no proof by sums holds, in regions times the pipeline's entries.
  /// The default takes some seconds.
  double effort = 4e9;
};

namespace detail {

template <class Scalar>
void check_comparable(const TreeEnsemble<Scalar>& model, const Pipeline& pipeline) {
  const auto& ours = model.schema.features;
  const auto& theirs = pipeline.schema.features;
  if (!std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                  [](const Feature& a, const Feature& b) {
                    return a.type == b.type && a.field == b.field;
                  })) {
    fail("the model and the pipeline have different features");
  }
  const bool regressor = model.rule == Rule::values;
  if (model.classes != pipeline.classes ||
      (regressor &&
       (model.link != pipeline.link || model.bias.size() != pipeline.outputs.size()))) {
    fail("the model and the pipeline have different classes or outputs");
  }
}

/// Fills in `verdict` if the sums are within the pipeline's claim. Otherwise it gives the reason,
/// and returns a table's fault if that is what is wrong.
template <class Scalar>
std::optional<typename SumProof<Scalar>::Fault> prove_sums(const Subject<Scalar>& subject,
                                                           Verdict& verdict) {
  std::optional<SumProof<Scalar>> proof;
  try {
    const double epsilon = proof.emplace(subject).epsilon();
    if (epsilon <= subject.pipeline.epsilon) {
      verdict.status = Verdict::Status::within_epsilon;
      verdict.epsilon = epsilon;
      return std::nullopt;
    }
    verdict.reason = concat("scores can be off by ", rounded(epsilon), ", not the stated ",
                            rounded(subject.pipeline.epsilon));
  } catch (const NoProof& no_proof) {
    verdict.reason = no_proof.reason;
  }
  auto fault = proof ? proof->find_fault() : std::nullopt;
  if (fault) verdict.reason = concat("table ", fault->table, " differs from its tree");
  return fault;
}

template <class Scalar>
Verdict verify_ensemble(const Subject<Scalar>& subject, const VerifyOptions& options) {
  using Status = Verdict::Status;
  using Counted = Counterexample::Counted;
  const Pipeline& pipeline = subject.pipeline;
  Verdict verdict;
  for (const Feature& feature : pipeline.schema.features)
    verdict.domain_bits += feature.type.width();

  const bool sums = pipeline.sum_unit > 0;
  if (sums) verdict.source_rounding = source_rounding(subject.model);
  const auto fault = sums ? prove_sums(subject, verdict) : std::nullopt;
  if (verdict.equivalent()) return verdict;

  // One tree has no more regions than leaves, so it needs no limit.
  const double cost = static_cast<double>(entry_count(pipeline) + pipeline.fields.size() + 500);
  const auto tries = static_cast<std::size_t>(std::clamp(options.effort / cost, 0.0, 1e18));
  const auto most =
      subject.model.trees.size() == 1 ? std::max(tries, limits::tree_nodes.most) : tries;
  Search<Scalar> search(subject, pipeline.epsilon + verdict.source_rounding);
  const bool complete = search.try_everything(most);
  if (complete && !search.found()) {
    verdict.status = search.exact() ? Status::exact : Status::within_epsilon;
    verdict.epsilon = search.exact() ? 0 : pipeline.epsilon + verdict.source_rounding;
    verdict.reason.clear();
    return verdict;
  }

  if (!complete && fault) {
    const auto wrong = std::find_if(fault->rows.begin(), fault->rows.end(),
                                    [&](const auto& row) { return search.is_wrong(row); });
    verdict.counterexample = search.example(wrong == fault->rows.end() ? fault->rows[0] : *wrong);
    verdict.counterexample->count = fault->count;
    verdict.counterexample->counted = Counted::table_scores;
  } else {
    search.try_at_random(std::min<std::size_t>(tries, 100'000));
    verdict.counterexample = search.found();
    if (verdict.counterexample && !complete)
      verdict.counterexample->counted = Counted::some_answers;
  }
  verdict.status = verdict.counterexample ? Status::differs : Status::unproved;
  if (!verdict.counterexample && !sums)
    verdict.reason = "there are too many regions; raise the effort";
  return verdict;
}

}  // namespace detail

/// Checks the pipeline's entries and steps against the model, on every input of the schema.
/// It shares no logic with the mappers. Throws Error if the two cannot be compared at all.
inline Verdict verify(const Model& model, const Pipeline& pipeline,
                      const VerifyOptions& options = {}) {
  detail::validate(pipeline);
  auto layers = detail::find_layers(pipeline);
  if (!layers) detail::fail("the verifier needs feature tables, then code tables, then a decision");
  return detail::ModelAccess::visit(model, [&]<class Form>(const Form& form) -> Verdict {
    if constexpr (detail::TreeForm<Form>) {
      detail::check_comparable(form, pipeline);
      return detail::verify_ensemble(detail::Subject(form, pipeline, *std::move(layers)), options);
    } else {
      detail::fail("the verifier cannot take ", Form::name);
    }
  });
}

}  // namespace innet
