#pragma once

#include <optional>
#include <random>
#include <set>

#include <innet/pipeline/analysis/comparisons.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/verify/cascades/cascade_proof.hpp>
#include <innet/verify/networks/network_proof.hpp>
#include <innet/verify/terms/term_proof.hpp>
#include <innet/verify/trees/path_search.hpp>
#include <innet/verify/trees/tree_proof.hpp>
#include <innet/verify/verify.hpp>

namespace innet {
namespace detail {

inline constexpr const char* too_many_inputs = "there are too many inputs to try";

INNET_API void check_comparable(const Model& model, const Pipeline& pipeline) {
  const auto& ours = model.schema().features;
  const auto& theirs = pipeline.schema.features;
  const auto alike = [&](const Feature& a, const Feature& b) {
    if (a.type != b.type || a.field != b.field) return false;
    // Tables that add may narrow a feature that has no range, and must if it may be missing.
    if (as_cascade(model) != nullptr) return true;  // Each of its models has its own check.
    if (!a.range && model.is<LinearModel, GaussianBayes, KMeans, Neighbours>()) {
      const auto f = static_cast<std::size_t>(&a - ours.data());
      const bool takes_missing = valid_key(b, std::nan("")).has_value();
      return takes_missing ==
             (b.type.may_be_missing() && ModelAccess::base(model).fills_missing(f));
    }
    return key_range(a) == key_range(b) && key_gaps(a) == key_gaps(b);
  };
  if (!std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), alike)) {
    fail("the model and the pipeline have different features");
  }
  const bool same = ModelAccess::visit_any(model, [&](const auto& form) {
    if constexpr (requires { form.link; }) {
      if (form.classes.empty() && (form.link != pipeline.link ||
                                   std::cmp_not_equal(form.bias.size(), pipeline.outputs.size())))
        return false;
    }
    return form.classes == pipeline.classes;
  });
  if (!same) fail("the model and the pipeline have different classes or outputs");
  if (has_confidence(pipeline)) model.check_probabilities();
}

/// Tries every input if there are at most `tries`, and otherwise some, drawn at random.
inline void try_inputs(const Schema& schema, Judge& judge, std::size_t tries, Verdict& verdict) {
  const auto& features = schema.features;
  const double size = domain_size(features);
  const bool all = size <= static_cast<double>(tries);
  Share share{0, all ? static_cast<std::size_t>(size) : std::min<std::size_t>(tries, 10'000)};
  std::mt19937_64 random(1);
  Interner<std::vector<std::uint64_t>> wrong;  // An input may be drawn twice.
  std::vector<std::uint64_t> keys(features.size());
  for (std::size_t n = 0; n < share.tried; ++n) {
    auto row = nth_row(features, n);
    for (std::size_t f = 0; !all && f < row.size(); ++f) {
      keys[f] = draw_key(features[f], random);
      row[f] = features[f].type.value(keys[f]);
    }
    if (!judge.is_wrong(row)) continue;
    if (share.different++ == 0) verdict.counterexample = judge.example(row);
    if (!all) wrong.id(keys);
    verdict.counterexample->count = all ? share.different : wrong.size();
  }
  if (all && share.different == 0) return judge.acquit(verdict);
  verdict.status = share.different > 0 ? Verdict::Status::differs : Verdict::Status::unproved;
  if (all && verdict.reason == too_many_inputs) verdict.reason.clear();
  if (all) return;
  verdict.drawn = share;
  if (verdict.counterexample)
    verdict.counterexample->counted = Counterexample::Counted::some_answers;
}

/// The code tables that a model of `trees` trees leaves spare in a program with headroom. Nothing
/// unless the pipeline adds up code tables that have headroom.
inline std::optional<std::set<const Table*>> spare_tables(const Pipeline& pipeline,
                                                          const Layers& layers, std::size_t trees) {
  const auto& tables = layers.code_tables;
  if (pipeline.sum_unit == 0 || trees == 0 || tables.size() < trees) return std::nullopt;
  const Table& first = *tables[0];
  if (first.capacity == 0 || first.entries.empty() || !first.entries.back().matches.empty())
    return std::nullopt;
  return std::set(tables.data() + trees, tables.data() + tables.size());
}

/// This and `prove_other` settle `verdict`, or throw NoProof.
inline void prove_trees(const Forest& forest, const Pipeline& pipeline, Judge& judge,
                        std::size_t tries, Verdict& verdict) {
  if (auto layers = find_layers(pipeline, pipeline.fields.size())) {
    const Dataflow flow(pipeline, spare_tables(pipeline, *layers, forest.trees.size()));
    return verify_trees(LayeredTrees(forest, pipeline, *std::move(layers), flow), judge, tries,
                        verdict);
  }
  const Dataflow flow(pipeline);
  if (const auto restated = restate_searches(flow))
    return prove_trees(forest, *restated, judge, tries, verdict);
  verify_trees(WalkedTrees{forest, pipeline, flow}, judge, tries, verdict);
}

inline void prove_other(const Model& model, const Pipeline& pipeline, Judge& judge,
                        Verdict& verdict) {
  const Dataflow flow(pipeline);
  if (const auto* network = ModelAccess::get<BinaryNetwork>(model)) {
    NetworkProof(*network, flow).run();
    return judge.acquit(verdict);
  }
  if (const auto terms = ModelAccess::view(model).terms; terms && pipeline.sum_unit > 0) {
    return accept_bounds(TermProof(*terms, pipeline, flow), pipeline, verdict);
  }
  throw NoProof{pipeline.approximate ? "the mapping is approximate" : too_many_inputs};
}

}  // namespace detail

INNET_API Verdict verify(const Model& model, const Pipeline& pipeline,
                         const VerifyOptions& options) {
  detail::validate(pipeline);
  if (const auto folded = detail::fold_comparisons(pipeline))
    return verify(model, *folded, options);
  Verdict verdict;
  for (const Feature& feature : pipeline.schema.features)
    verdict.domain_bits += feature.type.width();
  const double cost = static_cast<double>(entry_count(pipeline) + pipeline.fields.size() + 500);
  const auto tries = static_cast<std::size_t>(std::clamp(options.effort / cost, 0.0, 1e18));

  detail::check_comparable(model, pipeline);
  for (std::size_t f = 0; f < pipeline.schema.features.size(); ++f) {
    const Feature& ours = model.schema().features[f];
    auto range = pipeline.schema.features[f].range;
    if (range == ours.range) continue;
    if (range) range->or_missing = false;
    if (range != detail::finite_range(ours)) verdict.narrowed.push_back(f);
  }
  const auto forest =
      detail::is_of_trees(model) ? std::optional(detail::forest_of(model)) : std::nullopt;
  if (pipeline.sum_unit > 0) {
    verdict.source_rounding =
        detail::ModelAccess::visit_any(model, [&]<class Form>(const Form& form) {
          if constexpr (detail::AdditiveForm<Form>)
            return detail::source_rounding(form, pipeline.schema);
          return forest ? detail::source_rounding(*forest) : 0;
        });
  }
  if (has_confidence(pipeline)) {
    const auto calibration = detail::calibration_of(model).value_or(detail::Calibration{});
    verdict.confidence_rounding = verdict.source_rounding * calibration.slope();
  }
  const auto judge_within = [&](double allowed) {
    return detail::Judge(model, pipeline, allowed, verdict.confidence_rounding);
  };
  const double allowed = pipeline.epsilon + verdict.source_rounding;
  try {
    if (auto judge = judge_within(allowed); forest) {
      detail::prove_trees(*forest, pipeline, judge, tries, verdict);
    } else if (detail::as_cascade(model) == nullptr) {
      detail::prove_other(model, pipeline, judge, verdict);
    } else if (has_confidence(pipeline)) {
      throw detail::NoProof{"there is no proof of a cascade's confidence"};
    } else {
      detail::prove_cascade(model, pipeline, verdict, [&](const Model& part, const Pipeline& own) {
        return verify(part, own, {options.effort});
      });
    }
  } catch (const detail::NoProof& no_proof) {
    if (verdict.reason.empty()) verdict.reason = no_proof.reason;
    auto judge = judge_within(allowed);
    detail::try_inputs(pipeline.schema, judge, tries, verdict);
  }

  // A classifier's label counts however close the scores were.
  auto strict = judge_within(model.classes().empty() ? allowed : 0);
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
