#pragma once

#include <array>

#include <innet/driver/compile.hpp>
#include <innet/driver/host_model.hpp>
#include <innet/driver/rules_diff.hpp>
#include <innet/driver/verify_rules.hpp>
#include <innet/firewall/describe.hpp>

#include "options.hpp"

/// Verifying, scoring and compiling.
namespace innet::python {

/// The members of innet.Verdict.
inline nb::dict verdict_members(const Verdict& verdict, const std::string& summary) {
  constexpr std::array statuses{"exact", "within_epsilon", "differs", "unproved"};
  nb::dict members;
  members["status"] = statuses.at(static_cast<std::size_t>(verdict.status));
  members["epsilon"] = verdict.epsilon;
  members["source_rounding"] = verdict.source_rounding;
  members["summary"] = to_python(summary);
  if (const auto& example = verdict.counterexample) {
    nb::list row;
    for (const double value : example->row) row.append(value);
    members["counterexample"] = nb::tuple(row);
  }
  return members;
}

/// Scores the tables on labelled rows or captures, without the GIL.
class Scorer {
 public:
  Scorer(nb::handle rows, Keywords& given) {
    given.read("label", file_.label);
    given.read("devices", file_.devices);
    given.read("join_late", file_.join_late);
    if (nb::isinstance<nb::str>(rows)) {
      file_.path = text_of(rows);
    } else if (file_.devices || file_.join_late) {
      throw Error("devices and join_late are for captures, and these are rows");
    } else {
      table_.emplace(rows);
    }
  }

  Scored operator()(const Mapped& mapped) const {
    return table_ ? HostModel(mapped).score(table_->frame(), file_.label)
                  : score_file(mapped, file_);
  }

 private:
  LabelledCaptures file_{.path = "", .unpack = cli::unpack};
  std::optional<Table> table_;
};

inline void add_programs(nb::module_& module) {
  module.def("verify", [](Source source, nb::dict options) {
    Keywords given(std::move(options));
    MapOptions map = read_map_options(given, source);
    std::optional<double> effort;
    bool actions = false;
    given.read("effort", effort);
    given.read("actions", actions);
    given.finish();
    if (!source.model || actions) {
      const RuleProof proof = without_gil([&] { return verify_rules(source, map, actions); });
      warn(proof.notes);
      return verdict_members(proof.verdict, proof.summary);
    }
    const auto [verdict, summary] = without_gil([&] {
      const Mapped mapped = map_model(source, std::move(map));
      const Verdict own = verify(mapped, effort);
      return std::pair(own, summary_of(mapped, own));
    });
    return verdict_members(verdict, summary);
  });

  module.def("evaluate", [](const HostModel& host, nb::handle rows, nb::dict options) {
    Keywords given(std::move(options));
    const Scorer score(rows, given);
    given.finish();
    const Scored scored = without_gil([&] { return score(host.mapped()); });
    warn(scored.notes);
    return to_python(scores_as_json(scored));
  });

  module.def("compile", [](Source source, nb::dict keywords) {
    Keywords given(std::move(keywords));
    CompileOptions options = read_compile_options(given, source);
    std::optional<Scorer> score;
    const auto rows = given.take("rows");
    if (rows) options.score = std::cref(score.emplace(*rows, given));
    given.finish();
    const Compiled compiled =
        without_gil([&] { return compile(std::move(source), std::move(options)); });
    nb::dict files;
    for (const auto& [name, content] : compiled.files) files[to_python(name)] = to_python(content);
    const auto& verdict = compiled.verdict;
    return nb::make_tuple(
        files, to_python(compiled.summary), to_python(compiled.notes),
        verdict ? nb::object(verdict_members(*verdict, compiled.summary)) : nb::none());
  });

  module.def("diff", [](const Source& before, const Source& after, nb::dict keywords) {
    Keywords given(std::move(keywords));
    FirewallDiffOptions options;
    bool all = false;
    given.read("ip", options.ip_version);
    given.read("all", all);
    if (all) options.ask_for_all();
    const RulesDiff found = without_gil([&] { return diff_rules(before, after, options); });
    warn(found.notes);
    const auto members = [](const FirewallEntry& entry) {
      return nb::make_tuple(to_python(name_of(entry.access)), entry.rule, entry.line);
    };
    nb::list changes;
    for (const auto& [packets, was, is] : found.changes)
      changes.append(nb::make_tuple(to_python(describe(packets)), members(was), members(is)));
    return nb::make_tuple(changes, found.is_complete, to_python(found.summary));
  });

  module.def("write_files", [](const nb::dict& files, const nb::str& source,
                               const nb::str& folder) {
    Product product{.source = text_of(source)};
    for (const auto [name, content] : files) product.files[text_of(name)] = text_of(content);
    warn(without_gil([&, directory = text_of(folder)] { return write_files(product, directory); }));
  });
}

}  // namespace innet::python
