#include <innet/classify/shadowed.hpp>
#include <innet/codegen/cuda.hpp>
#include <innet/io/rule_report.hpp>
#include <innet/mapping/rules.hpp>
#include <innet/pipeline/estimate.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace innet::cli {
namespace {

/// The lines of the first few of some rules.
std::string on_lines(const RuleFile& file, const std::vector<std::int32_t>& rules) {
  constexpr std::size_t most = 8;
  std::vector<std::size_t> lines;
  for (const auto rule : std::span(rules).first(std::min(most, rules.size()))) {
    lines.push_back(file.lines[static_cast<std::size_t>(rule)]);
  }
  return detail::concat(
      rules.size() == 1 ? "line " : "lines ", detail::join(lines, ", "),
      rules.size() > most ? detail::concat(" and ", rules.size() - most, " more") : "");
}

/// Ranges make fewer entries than masks, but each takes several rows of TCAM.
std::pair<Pipeline, Fit> fit_rules(const RuleFile& file, const MappingArguments& mapping,
                                   const Profile& profile) {
  const auto attempt = [&](MatchKind kind) {
    auto pipeline = map_rule_file(file, kind);
    auto fit = estimate_fit(pipeline, profile);
    return std::pair(std::move(pipeline), std::move(fit));
  };
  const auto rank = [](const Fit& fit) {
    return std::pair(!fit.fits(), fit.total(Resource::tcam).used);
  };
  auto best = attempt(match_named(mapping.match));
  if (!mapping.match_given && profile.tcam_blocks < Profile::unlimited) {
    auto masks = attempt(MatchKind::ternary);
    if (rank(masks.second) < rank(best.second)) best = std::move(masks);
  }
  if (best.second.fits()) return best;
  best.second.shortfall->remedy = "use fewer rules or port ranges";
  detail::fail(describe(best.second));
}

}  // namespace

Pipeline map_rule_file(const RuleFile& file, MatchKind match) {
  return map_rules(file.rules, {match, file.positions, file.disabled});
}

int compile_rules(RuleFile file, const MappingArguments& mapping,
                  const CompileArguments& arguments) {
  StagedDirectory directory(arguments.directory);
  std::optional<Pipeline> pipeline;
  std::optional<Fit> fit;
  const auto profile = profile_of(mapping);
  const auto shadows = detail::at_place(mapping.model, [&] {
    if (arguments.target == "microc") detail::fail("only models compile to Micro-C");
    if (arguments.target == "xdp") detail::fail("only models compile to XDP");
    if (mapping.schema) detail::fail("rules name their own fields, and take no --schema");
    if (arguments.rows) detail::fail("rules have no classes to score, and take no --rows");
    // The CUDA source takes five-tuples, as the library's classifiers do.
    if (arguments.target != "cuda") file = with_tcp_flags(std::move(file));
    if (arguments.target == "cuda") {
      if (profile) detail::fail("rules for CUDA are not tables, and take no --profile");
    } else if (profile) {
      std::tie(pipeline, fit) = fit_rules(file, mapping, *profile);
    } else {
      pipeline = map_rule_file(file, match_named(mapping.match));
    }
    return find_shadowed(file.rules);
  });
  if (pipeline && profile && arguments.target == "p4-tna") {
    pipeline = add_tna(directory, *pipeline, mapping.model, arguments.name, *profile);
  } else if (pipeline) {
    add_p4(directory, *pipeline, mapping.model, arguments.name);
  } else {
    const auto classifier = detail::at_place(mapping.model, [&] { return Classifier(file.rules); });
    directory.add("main.cu", [&](std::ostream& out) {
      emit_cuda(out, classifier, {arguments.name, file.positions});
    });
  }
  directory.add("report.json",
                [&](std::ostream& out) { write_report(out, file, shadows, pipeline, fit); });
  const auto written = directory.commit();

  print_notes(mapping.model, file.notes);
  std::cout << file.rules.size() << (file.rules.size() == 1 ? " rule" : " rules");
  if (const auto entries = pipeline ? entry_count(*pipeline) : 0; pipeline) {
    std::cout << " in " << entries << (entries == 1 ? " entry" : " entries");
  }
  if (file.disabled > 0) std::cout << "; " << file.disabled << " more disabled";
  std::cout << "; " << shadows.shadowed.size() << " shadowed by earlier ones";
  if (!shadows.shadowed.empty()) std::cout << ", on " << on_lines(file, shadows.shadowed);
  if (!shadows.undecided.empty())
    std::cout << "; undecided on " << on_lines(file, shadows.undecided);
  if (fit) std::cout << '\n' << describe(*fit);
  std::cout << '\n' << written << '\n';
  return 0;
}

}  // namespace innet::cli
