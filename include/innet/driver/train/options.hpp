#pragma once

#include <algorithm>
#include <array>

#include <innet/driver/compile.hpp>
#include <innet/train/options.hpp>

/// Part of <innet/driver/train.hpp>.
namespace innet {

inline constexpr auto model_kinds = std::to_array<std::string_view>(
    {"tree", "forest", "cascade", "best", "isolation", "svm", "bayes", "bernoulli", "knn", "kmeans",
     "pca", "autoencoder", "bnn", "boost"});

/// The flags of `innet train`, by their names: see docs/reference/training.md. One that is left out
/// has the trainer's default, and one that is not for the kind is ignored.
struct TrainOptions {
  std::string kind;                     ///< One of `model_kinds`.
  std::optional<std::string> target{};  ///< Also compiles the model, with model.json.
  /// The model file to write or, with a target, the directory. With none, nothing is written.
  std::optional<std::string> output{};
  std::optional<double> hold_out{};
  train::Run run{};
  bool importance = false;  ///< Puts it in the summary, as CSV.

  // How files are read. `schema`, `devices` and `groups` are paths, as `profile` may be.
  std::optional<std::string> label{}, schema{}, devices{};
  std::vector<std::string> features{}, ignored{};
  Unpacker unpack = nullptr;

  // For trees.
  std::optional<std::size_t> trees{}, max_depth{}, max_leaves{}, min_leaf{}, max_features{};
  train::Criterion criterion = train::Criterion::gini;
  std::vector<std::string> class_weights{};  ///< Each is `balanced`, or CLASS=WEIGHT.

  // For the other kinds.
  train::Scale scale = train::Scale::none;
  std::optional<double> contamination{}, cost{}, smoothing{}, binarize{};
  std::optional<std::size_t> samples{}, neighbours{}, clusters{}, restarts{}, components{}, steps{},
      input_bits{};
  Link activation = Link::identity;
  std::vector<std::size_t> hidden{};

  // For a search.
  std::optional<std::string> profile{}, groups{};
  std::optional<double> share{};
  std::optional<std::size_t> folds{}, group_count{};

  std::optional<double> learning_rate{};  ///< For boosting.
  bool flows = false;                     ///< Trains on captures, with flow and host fields.
  std::optional<StateOptions> state{};    ///< For those fields. The model's schema keeps it.
  std::optional<Schema> own_schema{};     ///< In place of the file `schema`.

  bool kind_is(std::initializer_list<std::string_view> kinds) const {
    return std::count(kinds.begin(), kinds.end(), kind) > 0;
  }

  /// Whether the model's size is for a search to choose.
  bool searches() const { return profile || share || kind_is({"cascade", "best"}); }
};

/// A flag of `innet train` that only some kinds of model take.
struct KindFlag {
  std::string_view name;
  std::string_view kinds;
  bool is_chosen_by_search = false;
};

inline constexpr auto kind_flags = std::to_array<KindFlag>({
    {"--scale", "svm, bayes, bernoulli, knn, kmeans, pca, autoencoder"},
    {"--threads", "tree, forest, cascade, best, isolation, svm, kmeans"},
    {"--trees", "forest, boost, cascade, best, isolation"},
    {"--max-depth", "tree, forest, boost, cascade, best"},
    {"--max-leaves", "tree, forest, boost, cascade, best"},
    {"--profile", "tree, forest, cascade, best"},
    {"--share", "tree, forest, cascade, best"},
    {"--folds", "tree, forest, boost, cascade, best"},
    {"--groups", "cascade, best"},
    {"--group-count", "cascade, best"},
    {"--min-leaf", "tree, forest, boost", true},
    {"--max-features", "tree, forest", true},
    {"--criterion", "tree, forest", true},
    {"--class-weight", "tree, forest, boost", true},
    {"--importance", "tree, forest", true},
    {"--learning-rate", "boost"},
    {"--samples", "isolation"},
    {"--contamination", "isolation"},
    {"--cost", "svm"},
    {"--smoothing", "bayes, bernoulli"},
    {"--binarize", "bernoulli"},
    {"--neighbours", "knn"},
    {"--clusters", "kmeans"},
    {"--restarts", "kmeans"},
    {"--components", "pca, autoencoder"},
    {"--activation", "autoencoder"},
    {"--steps", "autoencoder, bnn"},
    {"--input-bits", "bnn"},
    {"--hidden", "bnn"},
});

/// Throws Error if `options` would ignore one of the flags for which `is_given` is true.
inline void check_kind_flags(const TrainOptions& options,
                             const std::function<bool(std::string_view)>& is_given) {
  const auto kind = detail::concat(' ', options.kind, ',');
  for (const KindFlag& flag : kind_flags) {
    if (!is_given(flag.name) ||
        detail::concat(' ', flag.kinds, ',').find(kind) != std::string::npos)
      continue;
    detail::fail(flag.name, " does not apply to --model ", options.kind, ", only to ", flag.kinds);
  }
  for (const KindFlag& flag : kind_flags) {
    if (!flag.is_chosen_by_search || !options.searches() || !is_given(flag.name)) continue;
    detail::fail(flag.name, " does not apply to the search that --profile or --share asks for");
  }
}

struct FlowDataset;

}  // namespace innet
