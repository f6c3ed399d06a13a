#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <innet/driver/input.hpp>
#include <innet/driver/targets.hpp>
#include <innet/mapping/common/planter_options.hpp>
#include <innet/pipeline/fit.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/policy/policy.hpp>
#include <innet/verify/verdict.hpp>

/// From any model to its tables, with the choices that the command makes.
namespace innet {

enum class Mapping { encode, lookup, direct, paths };

/// What is left out is the mapper's default or, given a profile, is for the search to choose.
/// The members are those of the mappers' own options. See docs/reference/mapping.md.
struct MapOptions {
  std::optional<Mapping> mapping{};  ///< By default the model's best.
  std::optional<MatchKind> match{};
  std::optional<planter::Decision> decision{};
  std::optional<double> epsilon{};
  std::optional<double> max_combinations{};
  std::optional<std::size_t> max_entries{};
  std::optional<unsigned> action_bits{};
  std::optional<unsigned> slice_bits{};
  /// Rows, one after another, to guide a quadtree and to compare answers on.
  std::vector<double> sample{};
  std::optional<Profile> profile{};  ///< The switch that the tables must fit.
  double share = 1;                  ///< The part of that switch to use.
  /// Maps a model whose form is an OutsideForm, or such a part of a cascade.
  std::function<Pipeline(const Model&)> mapper{};
  /// Whether the tables give a confidence beside the label. See docs/reference/confidence.md.
  bool confidence = false;
  std::function<bool(const Pipeline&)> accepts{};  ///< As in FitOptions, if there is a search.
  FrameOptions frame{};                            ///< What else the profile must have room for.

  /// Whether any member is set that only innet's own mappers of models can follow.
  bool chooses_tables() const {
    return mapping || decision || epsilon || max_combinations || action_bits || slice_bits ||
           confidence;
  }

  bool is_default() const {
    return !(chooses_tables() || match || max_entries || !sample.empty() || profile || share != 1 ||
             mapper);
  }
};

/// A model with its tables.
struct Mapped {
  Model model;
  std::string name;  ///< The Source's.
  /// As given, but `profile` is the part of the switch that the fit is for. With a quadtree,
  /// `sample` has only the rows that the tables were not fitted to.
  MapOptions options{};
  Pipeline pipeline{};
  std::optional<Fit> fit{};            ///< Given a profile.
  std::vector<std::string> choices{};  ///< What the search for a fit chose.
  bool has_quadtree = false;

  bool has_tables() const { return !pipeline.outputs.empty(); }
};

/// Given a target, it also refuses features that the target cannot supply, and takes its defaults.
/// Throws Error for rules, and for tables that do not fit the profile.
INNET_API Mapped map_model(const Source& source, MapOptions options = {},
                           const Target* target = nullptr);

/// For answers on the host. With default options it makes no tables that would be less exact than
/// the model, which then answers every row. Nor does it make any for a large forest of deep trees,
/// whose Predictor gives the same answers without them.
INNET_API Mapped map_for_host(const Source& source, MapOptions options = {});

/// Whether to map `model` with a confidence, for this policy: if the policy has a threshold, or if
/// it sends events and the model can give one.
INNET_API bool wants_confidence(const Model& model, const Policy& policy);

/// Checks the tables against the model, and on any sample. `effort` is as in VerifyOptions.
INNET_API Verdict verify(const Mapped& mapped, std::optional<double> effort = {});

/// Lines on the size of the tables, the verdict, and any fit.
INNET_API std::string summary_of(const Mapped& mapped, const std::optional<Verdict>& verdict);

/// The model's notes, an epsilon that options brought about, and how often a sample differs.
INNET_API Notes notes_on(const Mapped& mapped);

namespace detail {

/// A Mapped with no tables yet. It makes the checks of `map_model`.
INNET_API Mapped unmapped(const Source& source, MapOptions options, const Target* target);

/// Turns `profile` into the part of a switch that is asked for, or the target's own.
INNET_API void settle_profile(MapOptions& options, const Target* target);

/// The two parts of the public `summary_of`.
INNET_API std::string summary_of(const Pipeline& pipeline, const std::optional<Verdict>& verdict);
INNET_API std::string summary_of(const std::optional<Fit>& fit,
                                 const std::vector<std::string>& choices);

}  // namespace detail
}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/map.hpp>
#endif
