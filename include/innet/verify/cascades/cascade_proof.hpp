#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include <innet/models/model.hpp>
#include <innet/pipeline/analysis/steps.hpp>
#include <innet/verify/common/dataflow.hpp>
#include <innet/verify/common/judge.hpp>

/// A cascade is right if its last table routes the right labels, and each of those labels is that
/// of its own model. These functions throw NoProof.
namespace innet::detail {

/// The steps before the last that `label` depends on, as a pipeline on the part's own features.
inline Pipeline extract_part(const Pipeline& whole, const Pipeline& claims,
                             const std::vector<std::uint32_t>& columns, FieldId label) {
  const auto steps = steps_of(whole);
  std::vector<const Step*> kept;
  std::set<FieldId> needed{label};
  for (auto i = steps.size() - 1; i-- > 0;) {
    std::size_t used = 0;
    for (const FieldId field : ids_written(*steps[i])) used += needed.erase(field);
    if (used == 0) continue;
    kept.push_back(steps[i]);
    for (const FieldId field : ids_read(*steps[i])) needed.insert(field);
  }

  if (claims.schema.features.size() != columns.size()) throw NoProof{"it has other features"};
  Pipeline part = claims;
  part.keeps_ties = part.keeps_ties || whole.keeps_ties;
  part.fields = start_pipeline(claims.schema).fields;
  Splicer splicer(whole, part, "");
  for (FieldId f = 0; f < columns.size(); ++f) {
    const Feature& inner = whole.schema.features[columns[f]];
    const Feature& outer = claims.schema.features[f];
    const auto [first, last] = keys_in_range(inner);
    const KeyRange taken = keys_in_range(outer);
    if (!taken.holds(first) || !taken.holds(last) ||
        (has_range_or_missing(inner) && !valid_key(outer, std::nan(""))))
      throw NoProof{"its tables were made for a narrower range of a feature"};
    splicer.bind(columns[f], f);
    needed.erase(columns[f]);
  }
  if (!needed.empty()) throw NoProof{"its steps read a feature that its model lacks"};
  part.ingress.clear();
  part.egress.clear();
  for (auto step = kept.rbegin(); step != kept.rend(); ++step)
    part.ingress.push_back(splicer.copy(**step));
  part.outputs = {{splicer.field(label)}};
  return part;
}

/// Checks the last table on every group and every label in it, and returns the parts whose labels
/// are its keys: the first model, and that of each group with a choice to make.
inline std::vector<std::size_t> check_route(const Cascade& cascade, const Pipeline& pipeline) {
  const auto steps = steps_of(pipeline);
  const auto* route = steps.empty() ? nullptr : std::get_if<Table>(steps.back());
  std::vector<std::size_t> choosers{0};
  for (std::size_t g = 0; g < cascade.labels.size(); ++g) {
    if (cascade.labels[g].size() > 1) choosers.push_back(g + 1);
  }
  const auto& claims = pipeline.outline.parts;
  if (route == nullptr || route->outputs != std::vector{pipeline.outputs[0].field} ||
      route->keys.size() != choosers.size() || claims.size() != choosers.size()) {
    throw NoProof{"the last step is not a table of the groups' labels"};
  }

  const auto last_of = [&](std::uint32_t key) {
    return low_bits(pipeline.fields[route->keys[key].field].width);
  };
  std::uint32_t key = 0;
  for (std::size_t g = 0; g < cascade.labels.size() && g <= last_of(0); ++g) {
    const auto& labels = cascade.labels[g];
    if (labels.size() > 1) ++key;
    for (std::size_t k = 0; k < labels.size() && k <= last_of(key); ++k) {
      KnownKeys known{{0, g}};
      if (labels.size() > 1) known[key] = k;
      if (settled_action(*route, known)[0] == labels[k]) continue;
      throw NoProof{
          concat("table ", route->name, " loses class ", quote(cascade.classes[labels[k]]))};
    }
  }
  return choosers;
}

/// A model's counterexample, if it is one for the whole cascade with some choice of the other
/// features.
inline std::optional<Counterexample> lift(const Counterexample& example,
                                          const std::vector<std::uint32_t>& columns,
                                          const Schema& schema, Judge& judge) {
  std::mt19937_64 random(1);
  std::vector<double> row(schema.features.size());
  for (std::size_t n = 0; n < (columns.size() < row.size() ? 1000U : 1U); ++n) {
    for (std::size_t f = 0; f < row.size(); ++f)
      row[f] = schema.features[f].type.value(draw_key(schema.features[f], random));
    for (std::size_t f = 0; f < columns.size(); ++f) {
      const Feature& feature = schema.features[columns[f]];
      const auto [first, last] = keys_in_range(feature);
      const auto key = feature.type.key(example.row[f]).value();
      row[columns[f]] =
          feature.type.value(takes_key(feature, key) ? key : std::clamp(key, first, last));
    }
    if (!judge.is_wrong(row)) continue;
    auto lifted = judge.example(row, 1);
    lifted.counted = Counterexample::Counted::some_answers;
    return lifted;
  }
  return std::nullopt;
}

/// Each model is proved on its whole domain, and so on the part that the cascade sends it.
template <class Verify>
void prove_cascade(const Model& model, const Pipeline& pipeline, Verdict& verdict,
                   const Verify& verify_part) {
  const Cascade& form = *as_cascade(model);
  const auto choosers = check_route(form, pipeline);
  const auto& keys = std::get<Table>(*steps_of(pipeline).back()).keys;
  std::vector<Pipeline> parts(choosers.size());
  for (std::size_t n = 0; n < parts.size(); ++n) {
    parts[n] = extract_part(pipeline, *pipeline.outline.parts[n], form.columns[choosers[n]],
                            keys[n].field);
  }
  std::vector<std::pair<std::size_t, Verdict>> verdicts;
  for (const auto p : choosers) {
    Verdict part = verify_part(*form.parts[p], parts[verdicts.size()]);
    verdict.source_rounding = std::max(verdict.source_rounding, part.source_rounding);
    verdicts.emplace_back(p, std::move(part));
  }
  Judge judge(model, pipeline, pipeline.epsilon + verdict.source_rounding);
  verdict.status = Verdict::Status::exact;
  for (const auto& [p, part] : verdicts) {
    if (part.equivalent() && part.epsilon <= pipeline.epsilon + part.source_rounding) {
      verdict.status = std::max(verdict.status, part.status);
      verdict.epsilon = std::max(verdict.epsilon, part.epsilon);
      continue;
    }
    verdict.reason = concat(form.name_of(p), ": ",
                            part.reason.empty() ? "its tables differ from it" : part.reason);
    if (part.counterexample && !pipeline.approximate)
      verdict.counterexample = lift(*part.counterexample, form.columns[p], pipeline.schema, judge);
    if (!verdict.counterexample) throw NoProof{verdict.reason};
    verdict.status = Verdict::Status::differs;
    return;
  }
}

}  // namespace innet::detail
