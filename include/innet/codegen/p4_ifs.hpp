#pragma once

#include <ostream>
#include <string>
#include <vector>

#include <innet/codegen/p4.hpp>
#include <innet/codegen/v1model/program.hpp>
#include <innet/pipeline/nested_ifs.hpp>

/// One tree as nested `if`s, with no tables. See docs/reference/p4.md.
/// Each function throws Error, before it writes anything, for a tree that it cannot express.
namespace innet {
namespace detail::p4 {

/// p4c takes some tens of seconds at these, and its time grows with the square of the depth.
inline constexpr Limit if_leaves{4'096, "leaves as nested ifs; use tables"};
inline constexpr Limit if_depth{256, "levels of nested ifs; use tables"};

inline std::size_t count_leaves(const IfNode& branch, std::size_t depth = 0) {
  if_depth.check(depth);
  if (branch.sides.empty()) return 1;
  return count_leaves(branch.sides[0], depth + 1) + count_leaves(branch.sides[1], depth + 1);
}

inline std::string condition(const Field& key, const IntervalSet& keys) {
  const auto& edges = keys.edges();
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < edges.size(); i += 2) {
    const auto bounds =
        bounds_on(variable_for(key), edges[i], edges[i + 1] - 1, keys_end(key.width) - 1);
    const bool among_others = bounds.size() > 1 && edges.size() > 2;
    parts.push_back(among_others ? concat("(", join(bounds, " && "), ")") : join(bounds, " && "));
  }
  return join(parts, " || ");
}

inline void write_branch(Writer& out, const Pipeline& frame, const IfNode& branch) {
  if (branch.sides.empty()) {
    out.line(variable_for(frame.fields[frame.outputs[0].field]), " = ", branch.label, ";");
    return;
  }
  out.open("if (", condition(frame.fields[branch.feature], branch.keys), ")");
  write_branch(out, frame, branch.sides[0]);
  out.reopen("else");
  write_branch(out, frame, branch.sides[1]);
  out.close();
}

inline ControlWriter control_for(Writer& out, const NestedIfs& ifs, const std::string& name) {
  check_name_prefix(name);
  if_leaves.check(count_leaves(ifs.root));
  return {out, ifs.frame, name, [&] { write_branch(out, ifs.frame, ifs.root); }};
}

}  // namespace detail::p4

/// As `emit_p4_control`, with the same names and parameters.
inline void emit_p4_ifs_control(std::ostream& out, const NestedIfs& ifs,
                                const P4Options& options = {}) {
  detail::Writer writer(out);
  const detail::p4::AroundModel around(ifs.frame, options);
  detail::p4::control_for(writer, ifs, options.name).run_alone();
  around.write(writer);
  detail::finish_output(out);
}

/// As `emit_p4`: the same standalone program, around that control.
inline void emit_p4_ifs(std::ostream& out, const NestedIfs& ifs, const P4Options& options = {}) {
  detail::Writer writer(out);
  detail::p4::ProgramWriter(writer, ifs.frame, options)
      .run(detail::p4::control_for(writer, ifs, options.name));
  detail::finish_output(out);
}

}  // namespace innet
