#pragma once

#include <functional>
#include <optional>
#include <string>

#include <innet/driver/compiler_options.hpp>
#include <innet/driver/output.hpp>
#include <innet/driver/predict.hpp>
#include <innet/io/report/details.hpp>
#include <innet/mapping/headroom/tree_program.hpp>

/// The whole way from a model or rules to a program. See docs/reference/compile.md.
namespace innet {

struct CompileOptions {
  std::string target;          ///< The name of one of `targets()`.
  std::string name = "innet";  ///< What the names in the program begin with.
  MapOptions map{};            ///< Rules take only `match`, `max_entries`, `profile` and `share`.
  bool verify = true;
  std::optional<double> effort{};  ///< As in VerifyOptions.
  /// Scores the tables for the reports, as a rule by calling `innet::score`.
  std::function<Scored(const Mapped&)> score{};
  /// Leaves room for later tree models, and adds deployment.json. See docs/reference/updates.md.
  std::optional<Headroom> headroom{};
  bool nested_ifs = false;  ///< Writes one tree as ifs in P4, with no tables.
  bool with_model = false;  ///< Adds the model itself, as model.json.
  /// The files go straight there, as by `write_files`, and none is held in memory.
  std::optional<std::string> directory{};
  /// Has the program act on each class. It turns on the confidence as `wants_confidence` says.
  std::optional<Policy> policy{};
  /// Writes only a program that the target's compiler places, and adds its figures to the fit.
  std::optional<CompilerOptions> run_compiler{};
  /// For rules in ClassBench's format: the program allows and denies, as for any other syntax, and
  /// does not tell which rule matched.
  bool actions = false;
  std::optional<Firewall> lists{};  ///< From `load_lists`. They go before a model.
};

/// The files include report.json and, for a model, report.html.
struct Compiled : Product {
  Pipeline pipeline{};               ///< The program's tables. Empty if it has none.
  std::optional<Verdict> verdict{};  ///< For a model or the tables of rules, if it was verified.
  ReportDetails report{};            ///< The fit, the layout's choices and the scores.
};

/// Thrown in place of files, for tables that differ from the model or could not be proved right.
class Unproved : public Error {
 public:
  Unproved(const std::string& subject, Verdict own_verdict, std::string own_summary)
      : Error("nothing was written, since the " + subject + " are not proved right"),
        verdict(std::move(own_verdict)),
        summary(std::move(own_summary)) {}

  Verdict verdict;
  std::string summary;  ///< As Product's.
};

/// Maps, verifies and writes what `innet compile` does. Throws Unproved, unless an approximate
/// mapping was asked for, and Error for all else that cannot be compiled.
INNET_API Compiled compile(Source source, CompileOptions options);

/// Reads the text of `--headroom`: `auto`, or a list such as `trees=8,leaves=64`.
INNET_API Headroom parse_headroom(std::string_view text);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/compile.hpp>
#endif
