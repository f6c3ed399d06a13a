#pragma once

#include <optional>
#include <string>
#include <vector>

#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/henna.hpp>
#include <innet/mapping/search/bracket.hpp>
#include <innet/mapping/search/options.hpp>
#include <innet/mapping/search/packed_trees.hpp>
#include <innet/mapping/search/repack.hpp>
#include <innet/models/model.hpp>

namespace innet {

namespace detail {

/// One way to map a model. Every member is a number, so that the search treats them alike.
struct Layout {
  std::size_t joined_leaves = 0;
  std::size_t key_bytes = 0;
  std::size_t shared_codes = 0;
  std::size_t combinations = 0;  ///< Trees with no more than this decide by a table of labels.
  std::size_t levels = 0;        ///< Whether trees are mapped level by level.
  std::size_t slice_bits = 8;
  std::size_t finalists = 6;
  std::size_t code_bytes = 0;     ///< The most action data in a feature table.
  std::size_t late_decision = 0;  ///< Whether the comparisons move to egress.

  auto operator<=>(const Layout&) const = default;  // NOLINT(modernize-use-nullptr)
};

template <class Scalar>
Pipeline lay_out_trees(const TreeEnsemble<Scalar>& model, const Layout& layout,
                       const FitOptions& options) {
  using planter::Decision;
  auto decision = options.decision.value_or(Decision::sum);
  if (!options.decision && layout.combinations > 0 && model.rule != TreeRule::values &&
      LabelTable(model, key_trees(model)).combinations() <=
          static_cast<double>(layout.combinations)) {
    decision = Decision::labels;
  }
  const planter::EncodeOptions plain{MatchKind::range, decision, options.epsilon};
  if (layout.levels != 0) return map_trees(model, plain, add_level_tables);
  if (decision == Decision::labels || decision == Decision::votes)
    return map_trees(model, plain, add_code_tables);

  const TreeLayout packing{layout.joined_leaves, layout.key_bytes, layout.shared_codes != 0};
  if (decision == Decision::sum) return pack_trees(model, packing, options.epsilon);
  Pipeline pipeline = pack_trees(with_certain_votes(model), packing, options.epsilon);
  pipeline.approximate = true;
  return pipeline;
}

inline Pipeline lay_out_one(const Model& model, const Layout& layout, const FitOptions& options) {
  const auto match = options.match.value_or(MatchKind::range);
  Pipeline pipeline = ModelAccess::visit(model, [&]<class Form>(const Form& form) {
    if constexpr (TreeForm<Form>) {
      return lay_out_trees(form, layout, options);
    } else if constexpr (AdditiveForm<Form>) {
      return planter::lookup_based(
          model, {match, options.epsilon, std::nullopt, to_index(layout.slice_bits)});
    } else if constexpr (std::same_as<Form, BinaryNetwork>) {
      return planter::direct(model, {match, planter::Decision::sum, options.epsilon});
    } else {
      if (!options.approximate) refuse_approximation();
      return planter::encode_based(model, {match, planter::Decision::sum, options.epsilon});
    }
  });
  replace_argmax(pipeline, layout.finalists);
  return pipeline;
}

/// Egress begins at the first stage again, so a long chain of steps can go on there.
inline void move_comparisons_to_egress(Pipeline& pipeline) {
  auto& steps = pipeline.ingress;
  const auto first = std::find_if(steps.begin(), steps.end(), [&](const Step& step) {
    const auto* alu = std::get_if<Alu>(&step);
    return alu != nullptr && pipeline.fields[alu->target].name.starts_with("wins");
  });
  pipeline.egress.assign(first, steps.end());
  steps.erase(first, steps.end());
}

inline Pipeline lay_out(const Model& model, const Profile& profile, const Layout& layout,
                        const FitOptions& options) {
  Pipeline pipeline =
      henna::map(model, [&](const Model& one) { return lay_out_one(one, layout, options); });
  const FeatureRepacker repacker(pipeline, profile, layout.code_bytes, options.match);
  repacker.repack(pipeline.ingress, "");
  repacker.repack(pipeline.egress, "egress_");
  if (layout.late_decision != 0 && pipeline.egress.empty()) move_comparisons_to_egress(pipeline);
  return pipeline;
}

}  // namespace detail
}  // namespace innet
