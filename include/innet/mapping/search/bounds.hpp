#pragma once

#include <algorithm>
#include <bit>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/mapping/search/ranking.hpp>

/// Lower bounds on what a layout takes of the whole switch. They count a part of the tables, with
/// no padding, and stop once the switch is full. So they cost far less than a search, and rule out
/// no layout that could be placed.
namespace innet::detail {

/// The layout with which a search begins.
inline Layout plain_layout(const Profile& profile) {
  return {.key_bytes = profile.ternary_key_bytes, .code_bytes = profile.action_bytes};
}

inline bool adds_leaves(const FitOptions& options) {
  return options.decision != planter::Decision::labels &&
         options.decision != planter::Decision::votes;
}

/// What some tables take at the least.
class LeastUse {
 public:
  explicit LeastUse(const Profile& profile) : profile_(profile) {}

  void add_table(std::size_t action_bits) {
    ++tables_;
    action_bits_ += action_bits;
  }

  /// `new_bits` are those of the key that no table before it reads.
  void add_ternary_key(std::size_t entries, std::size_t key_bits, std::size_t new_bits) {
    if (saves_tcam(profile_) && key_bits <= address_bits) return;
    ++ternary_tables_;
    tcam_blocks_ += blocks_for(entries, 512) * blocks_for(key_bits, 44);
    key_bits_ += new_bits;
  }

  std::optional<Resource> lacking() const {
    const auto is_past = [&](std::size_t used, std::size_t in_a_stage) {
      return used > in_a_stage * profile_.stages;
    };
    if (is_past(tcam_blocks_, profile_.tcam_blocks) || tcam_blocks_ > profile_.total_tcam_blocks)
      return Resource::tcam;
    if (is_past(ternary_tables_, profile_.ternary_tables)) return Resource::ternary_tables;
    if (is_past(tables_, profile_.tables)) return Resource::tables;
    if (is_past(key_bits_ / 8, profile_.ternary_key_bytes)) return Resource::ternary_key;
    if (is_past(action_bits_ / 8, profile_.action_bytes)) return Resource::action_data;
    return std::nullopt;
  }

 private:
  const Profile& profile_;
  std::size_t tables_ = 0;
  std::size_t ternary_tables_ = 0;
  std::size_t tcam_blocks_ = 0;
  std::size_t key_bits_ = 0;
  std::size_t action_bits_ = 0;
};

/// The least that the tables of pieces take, as PieceTables makes them.
class PieceUse {
 public:
  PieceUse(const Profile& profile, bool shares_codes) : use_(profile), shares_(shares_codes) {}

  std::optional<Resource> lacking() const { return use_.lacking(); }

  void add(const TreePiece& piece) {
    if (!shares_) codes_.clear();
    const CodePlan plan = plan_codes(piece.tree, piece.of_node, codes_);
    std::set<std::pair<std::uint32_t, std::uint32_t>>
        bits;  // Each a feature, and a bit of its code.
    std::size_t entries = 0;
    for (std::size_t i = 1; i < piece.tree.size(); ++i) {
      if (!plan.marks[i]) continue;
      ++entries;
      const auto split = piece.tree[i].parent;
      bits.emplace(piece.tree[split].feature, plan.places[split].bit);
    }
    if (entries == 0) return;
    std::size_t action_bits = 0;
    for (const auto most :
         largest_outputs({"", {}, std::vector<FieldId>(plan.actions[0].size()), plan.actions}))
      action_bits += static_cast<std::size_t>(std::bit_width(most));
    use_.add_table(action_bits);
    use_.add_ternary_key(entries, shares_ ? bits.size() : all_bits(), new_bits(bits));
  }

 private:
  std::size_t all_bits() const {
    std::size_t bits = 0;
    for (const auto& [feature, code] : codes_) bits += code.bits().size();
    return bits;
  }

  /// A bit that is set for the same keys as an earlier one may be that very bit.
  std::size_t new_bits(const std::set<std::pair<std::uint32_t, std::uint32_t>>& bits) {
    const auto before = seen_.size();
    for (const auto& [feature, bit] : bits) {
      const auto& edges = codes_.at(feature).bits()[bit].edges();
      seen_.insert(shares_ ? std::vector<std::uint64_t>{feature, bit} : with(feature, edges));
    }
    return seen_.size() - before;
  }

  static std::vector<std::uint64_t> with(std::uint32_t feature, const Edges& edges) {
    std::vector<std::uint64_t> all(edges.begin(), edges.end());
    all.push_back(feature);
    return all;
  }

  LeastUse use_;
  bool shares_;
  FeatureCodes codes_;
  std::set<std::vector<std::uint64_t>> seen_;
};

/// The values that the search tries for one member of a layout.
inline std::vector<std::size_t> values_of(std::size_t Layout::*member, const Layout& plain,
                                          const std::vector<Knob>& knobs) {
  for (const Knob& knob : knobs) {
    if (knob.member == member) return knob.values;
  }
  return {plain.*member};
}

/// How far the best layout gets before the switch is full.
struct Overflow {
  Resource resource = Resource::tables;
  std::size_t trees = 0;  ///< Those that it holds by then.
};

/// Nothing if the tables of the trees could fit, however they are joined, cut and coded.
inline std::optional<Overflow> overflow_of_pieces(TreePacker& packer, const Profile& profile,
                                                  const Layout& plain,
                                                  const std::vector<Knob>& knobs) {
  Overflow best;
  for (const auto leaves : values_of(&Layout::joined_leaves, plain, knobs)) {
    std::map<std::size_t, std::list<PieceUse>> open;  // By the bytes that keys are cut to.
    for (const auto bytes : values_of(&Layout::key_bytes, plain, knobs)) {
      for (const auto shares : values_of(&Layout::shared_codes, plain, knobs))
        open[bytes].emplace_back(profile, shares != 0);
    }
    std::size_t held = 0;
    for (std::size_t n = 0; !open.empty(); ++n) {
      auto* joined = packer.joined(leaves, n);
      if (joined == nullptr) return std::nullopt;
      for (auto& [bytes, uses] : open) {
        const auto pieces = joined->cuts.within(bytes);
        std::erase_if(uses, [&](PieceUse& use) {
          for (std::size_t p = 0; p < pieces.size() && !use.lacking(); ++p) use.add(*pieces[p]);
          if (use.lacking() && held >= best.trees) best = {use.lacking().value(), held};
          return use.lacking().has_value();
        });
      }
      std::erase_if(open, [](const auto& own) { return own.second.empty(); });
      held += joined->trees.size();
    }
  }
  return best;
}

inline std::size_t depth_of(const KeyTree& tree) {
  std::vector<std::size_t> depths(tree.size());
  for (std::size_t i = 1; i < tree.size(); ++i) depths[i] = depths[tree[i].parent] + 1;
  return *std::max_element(depths.begin(), depths.end());
}

/// The least share of the switch's stages that trees take level by level. Each level has a table,
/// and a comparison in a later stage.
inline double least_share_by_levels(const std::vector<KeyTree>& trees, const Profile& profile) {
  std::size_t tables = 0;
  std::size_t stages = 0;
  for (const KeyTree& tree : trees) {
    const auto depth = depth_of(tree);
    tables += depth;
    stages = std::max(stages, 2 * depth);
  }
  return share_of({Resource::stages, std::max(stages, tables / profile.tables), profile.stages});
}

/// Whether the tables of `layout` are those of a TreePacker's pieces, or of levels.
inline bool is_packed(const Model& model, const Layout& layout, const Packers& packers) {
  return is_of_trees(model) && adds_leaves(packers.options()) && layout.combinations == 0;
}

/// What decides a layout's tables. Limits on leaves and keys that lead to the same pieces are
/// alike.
using Essence = std::pair<Layout, std::vector<const TreePiece*>>;

inline Essence essence_of(const Model& model, Layout layout, Packers& packers) {
  if (!is_packed(model, layout, packers)) return {layout, {}};
  std::vector<const TreePiece*> pieces;
  if (layout.levels == 0) pieces = packers.of(model).pieces(layout);
  layout.joined_leaves = layout.key_bytes = 0;
  return {layout, std::move(pieces)};
}

/// Whether `layout` surely does not fit, and would not rank before `best`. It only counts tables,
/// and spares a search its largest layouts.
inline bool is_surely_worse(const Model& model, const Layout& layout, const Fit& best,
                            const Profile& profile, Packers& packers) {
  if (!is_packed(model, layout, packers)) return false;
  TreePacker& packer = packers.of(model);
  double share = 0;
  if (layout.levels != 0) {
    share = least_share_by_levels(packer.trees(), profile);
  } else if (profile.ternary_tables > 0 && !saves_tcam(profile)) {
    std::size_t tables = 0;
    for (const TreePiece* piece : packer.pieces(layout)) {
      if (!piece->is_constant()) ++tables;
    }
    share = share_of({Resource::stages, tables / profile.ternary_tables, profile.stages});
  }
  return share > 1 && (best.fits() || least_rank(share) >= std::get<2>(rank(best, {})));
}

/// With a table of labels for up to `most` combinations, each tree has one table.
inline bool could_fit_by_labels(const Forest& forest, const std::vector<KeyTree>& trees,
                                const Profile& profile, std::size_t most) {
  if (forest.rule == TreeRule::values || most == 0) return false;
  LabelTable labels(forest, trees);
  if (labels.combinations() > static_cast<double>(most)) return false;
  Graph unused;
  auto results = labels.add_results(unused);
  PieceUse use(profile, false);
  for (std::size_t t = 0; t < trees.size() && !use.lacking(); ++t)
    use.add({trees[t], std::move(results[t].of_node)});
  return !use.lacking();
}

/// What a model lacks in every layout, and how much of it could fit.
inline std::optional<Overflow> overflow_of_trees(TreePacker& packer, const Profile& profile,
                                                 const Layout& plain,
                                                 const std::vector<Knob>& knobs) {
  const auto most = [&](std::size_t Layout::*member) {
    const auto values = values_of(member, plain, knobs);
    return *std::max_element(values.begin(), values.end());
  };
  if (most(&Layout::levels) != 0 && least_share_by_levels(packer.trees(), profile) <= 1)
    return std::nullopt;
  if (could_fit_by_labels(packer.model(), packer.trees(), profile, most(&Layout::combinations)))
    return std::nullopt;
  return overflow_of_pieces(packer, profile, plain, knobs);
}

/// What the tables of terms lack with these slices. A score that varies by more than any error
/// that is allowed takes a byte of an action at the least.
inline std::optional<Resource> lacking_for_terms(const SplitTerms& split, std::size_t scores,
                                                 const Profile& profile) {
  const Real notable = 4 * std::max(split.target, split.extent.notable / 20);
  LeastUse use(profile);
  for (const TermTable& table : split.terms.tables) {
    std::size_t bytes = 0;
    for (std::size_t k = 0; k < scores; ++k) {
      if (std::abs(table.value(table.rows - 1, k) - table.value(0, k)) > notable) ++bytes;
    }
    if (bytes > 0 || table.is_slice) use.add_table(8 * bytes);
    if (use.lacking()) break;
  }
  return use.lacking();
}

[[noreturn]] inline void refuse_every_layout(const Profile& profile, Resource resource,
                                             std::string_view where, std::string_view remedy) {
  fail("by estimate it does not fit ", profile.name, ": out of ", text_of(resource).name,
       " in every layout", where, "; ", remedy);
}

/// Throws Error if the bounds rule out every layout of `model`, or of a part of it. A small model
/// is left to the search, which is quick for it, and says more about what is short.
inline void refuse_if_far_too_large(const Model& model, const Profile& profile,
                                    const std::vector<Knob>& knobs, Packers& packers) {
  const FitOptions& options = packers.options();
  constexpr std::size_t few_nodes = 4'000;
  constexpr std::size_t few_values = 200'000;
  const Layout plain = plain_layout(profile);
  if (const auto* form = as_cascade(model)) {
    for (std::size_t p = 0; p < form->parts.size(); ++p) {
      if (p > 0 && form->labels[p - 1].size() == 1) continue;  // It gets no steps.
      at_place(form->name_of(p),
               [&] { refuse_if_far_too_large(*form->parts[p], profile, knobs, packers); });
    }
  } else if (is_of_trees(model) && adds_leaves(options)) {
    TreePacker& packer = packers.of(model);
    std::size_t nodes = 0;
    for (const KeyTree& tree : packer.trees()) nodes += tree.size();
    if (nodes <= few_nodes) return;
    const auto overflow = overflow_of_trees(packer, profile, plain, knobs);
    if (!overflow) return;
    const auto trees = packer.trees().size();
    refuse_every_layout(profile, overflow->resource,
                        trees == 1 ? "" : concat(", by tree ", overflow->trees + 1, " of ", trees),
                        text_of(overflow->resource).remedy);
  } else if (const auto terms = ModelAccess::view(model).terms) {
    std::optional<Resource> lacking;
    for (const auto bits : values_of(&Layout::slice_bits, plain, knobs)) {
      const SplitTerms split(*terms, {.epsilon = options.epsilon, .slice_bits = to_index(bits)});
      if (bits == plain.slice_bits && split.terms.entries * terms->scores() <= few_values) return;
      lacking = lacking_for_terms(split, terms->scores(), profile);
      if (!lacking) return;
    }
    refuse_every_layout(profile, lacking.value(), "",
                        "use fewer or narrower features, or fewer classes");
  }
}

}  // namespace innet::detail
