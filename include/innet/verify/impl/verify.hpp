#pragma once

#include <random>

#include <innet/pipeline/analysis/survivors.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/verify/cascades/cascade_proof.hpp>
#include <innet/verify/networks/network_proof.hpp>
#include <innet/verify/terms/term_proof.hpp>
#include <innet/verify/trees/spare_room.hpp>
#include <innet/verify/trees/tree_proof.hpp>
#include <innet/verify/verify.hpp>

namespace innet {
namespace detail {

template <class Form>
void check_comparable(const Form& model, const Pipeline& pipeline) {
  const auto& ours = model.schema.features;
  const auto& theirs = pipeline.schema.features;
  const auto alike = [](const Feature& a, const Feature& b) {
    if (a.type != b.type || a.field != b.field) return false;
    // Tables that add may narrow a feature that has no range, and must if it may be missing.
    if (std::same_as<Form, Cascade>) return true;  // Each of its models has its own check.
    if (!a.range && !TreeForm<Form> && !std::same_as<Form, BinaryNetwork>) {
      return b.range || !b.type.may_be_missing();
    }
    return key_range(a).first == key_range(b).first && key_range(a).last == key_range(b).last;
  };
  if (!std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), alike)) {
    fail("the model and the pipeline have different features");
  }
  bool same = model.classes == pipeline.classes;
  if constexpr (requires { model.link; }) {
    same = same &&
           (!model.classes.empty() || (model.link == pipeline.link &&
                                       std::cmp_equal(model.bias.size(), pipeline.outputs.size())));
  }
  if (!same) fail("the model and the pipeline have different classes or outputs");
}

inline std::vector<std::size_t> narrowed_features(const Schema& ours, const Schema& theirs) {
  std::vector<std::size_t> narrowed;
  for (std::size_t f = 0; f < ours.features.size(); ++f) {
    if (theirs.features[f].range != finite_range(ours.features[f]) &&
        theirs.features[f].range != ours.features[f].range)
      narrowed.push_back(f);
  }
  return narrowed;
}

/// Tries every input if there are at most `tries`, and otherwise some, drawn at random.
inline void try_inputs(const Schema& schema, Judge& judge, std::size_t tries, Verdict& verdict) {
  const auto& features = schema.features;
  const double size = domain_size(features);
  const bool all = size <= static_cast<double>(tries);
  Share share{0, all ? static_cast<std::size_t>(size) : std::min<std::size_t>(tries, 10'000)};
  std::mt19937_64 random(1);
  std::set<std::vector<std::uint64_t>> wrong;  // An input may be drawn twice.
  std::vector<std::uint64_t> keys(features.size());
  for (std::size_t n = 0; n < share.tried; ++n) {
    auto row = nth_row(features, n);
    for (std::size_t f = 0; !all && f < row.size(); ++f) {
      keys[f] = draw_key(features[f], random);
      row[f] = features[f].type.value(keys[f]);
    }
    if (!judge.is_wrong(row)) continue;
    if (share.different++ == 0) verdict.counterexample = judge.example(row);
    if (all || wrong.insert(keys).second) ++verdict.counterexample->count;
  }
  if (all && share.different == 0) return judge.acquit(verdict);
  verdict.status = share.different > 0 ? Verdict::Status::differs : Verdict::Status::unproved;
  if (all) return;
  verdict.drawn = share;
  if (verdict.counterexample)
    verdict.counterexample->counted = Counterexample::Counted::some_answers;
}

/// Each of these settles `verdict`, or throws NoProof.
template <class Scalar>
void prove(const TreeEnsemble<Scalar>& form, const Pipeline& pipeline, Judge& judge,
           std::size_t tries, Verdict& verdict) {
  if (const auto restated = restate_spare_room(pipeline, form.trees.size())) {
    return prove(form, *restated, judge, tries, verdict);
  }
  if (const auto restated = restate_survivors(pipeline)) {
    return prove(form, *restated, judge, tries, verdict);
  }
  const Dataflow flow(pipeline);
  if (auto layers = find_layers(pipeline)) {
    return verify_trees(LayeredTrees(form, pipeline, *std::move(layers), flow), judge, tries,
                        verdict);
  }
  verify_trees(WalkedTrees<Scalar>{form, pipeline, flow}, judge, tries, verdict);
}

template <class Form>
void prove(const Form& form, const Pipeline& pipeline, Judge& judge, std::size_t /*tries*/,
           Verdict& verdict) {
  const Dataflow flow(pipeline);
  if constexpr (std::same_as<Form, BinaryNetwork>) {
    NetworkProof(form, flow).run();
    return judge.acquit(verdict);
  } else if constexpr (AdditiveForm<Form>) {
    if (pipeline.sum_unit > 0) {
      const auto terms = additive(form);
      if (accept_bound(TermProof(terms, pipeline, flow).epsilon(), pipeline, verdict)) return;
      throw NoProof{verdict.reason};
    }
  }
  throw NoProof{pipeline.approximate ? "the mapping is approximate"
                                     : "there are too many inputs to try"};
}

}  // namespace detail

INNET_API Verdict verify(const Model& model, const Pipeline& pipeline,
                         const VerifyOptions& options) {
  detail::validate(pipeline);
  Verdict verdict;
  for (const Feature& feature : pipeline.schema.features)
    verdict.domain_bits += feature.type.width();
  const double cost = static_cast<double>(entry_count(pipeline) + pipeline.fields.size() + 500);
  const auto tries = static_cast<std::size_t>(std::clamp(options.effort / cost, 0.0, 1e18));

  detail::ModelAccess::visit(model, [&]<class Form>(const Form& form) {
    detail::check_comparable(form, pipeline);
    verdict.narrowed = detail::narrowed_features(form.schema, pipeline.schema);
    if constexpr (detail::TreeForm<Form>) {
      if (pipeline.sum_unit > 0) verdict.source_rounding = detail::source_rounding(form);
    } else if constexpr (detail::AdditiveForm<Form>) {
      if (pipeline.sum_unit > 0)
        verdict.source_rounding = detail::source_rounding(form, pipeline.schema);
    }
    const auto new_judge = [&] {
      return detail::Judge(model, pipeline, pipeline.epsilon + verdict.source_rounding);
    };
    try {
      if constexpr (std::same_as<Form, Cascade>) {
        detail::prove_cascade(model, pipeline, verdict,
                              [&](const Model& part, const Pipeline& own) {
                                return verify(part, own, {options.effort});
                              });
      } else {
        auto judge = new_judge();
        detail::prove(form, pipeline, judge, tries, verdict);
      }
    } catch (const detail::NoProof& no_proof) {
      if (verdict.reason.empty()) verdict.reason = no_proof.reason;
      auto judge = new_judge();
      detail::try_inputs(pipeline.schema, judge, tries, verdict);
    }
  });

  // A classifier's label counts however close the scores were.
  detail::Judge strict(model, pipeline,
                       model.classes().empty() ? pipeline.epsilon + verdict.source_rounding : 0);
  detail::for_each_row(pipeline.schema, options.sample, [&](std::span<const double> row) {
    if (!verdict.sample) verdict.sample.emplace();
    ++verdict.sample->tried;
    if (strict.is_wrong(row)) ++verdict.sample->different;
  });
  if (verdict.sample && detail::has_q3_13(model.schema())) {
    verdict.q3_13 = {rows_changed_by_q3_13(model, options.sample), verdict.sample->tried};
  }
  return verdict;
}

}  // namespace innet
