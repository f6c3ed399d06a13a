#pragma once

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include <innet/codegen/common/header_features.hpp>
#include <innet/codegen/common/writer.hpp>
#include <innet/pipeline/analysis/validate.hpp>

/// What the programs for v1model and for TNA have in common.
namespace innet::detail::p4 {

inline std::string bits(std::size_t width) { return concat("bit<", width, ">"); }

inline std::string constant(unsigned width, std::uint64_t value) {
  return concat(width, "w", value & low_bits(width));
}

inline std::string feature_member(const Schema& schema, std::size_t f) {
  return concat("f", f, "_", identifier_part(schema.features[f].name));
}

inline std::string variable_for(const Field& field) { return concat("v_", field.name); }

inline std::string result_member(const Pipeline& pipeline, std::size_t output) {
  return pipeline.classes.empty() ? concat("y", output) : "label";
}

/// The width of each member of the result.
inline unsigned result_width(const Pipeline& pipeline) {
  return pipeline.classes.empty() ? 64 : 32;
}

inline std::string cast(const std::string& text, unsigned from, unsigned to) {
  return from == to ? text : concat("(", bits(to), ") ", text);
}

/// A prefix is written as ternary, since an lpm key has neither priorities nor odd widths.
inline std::string_view kind_name(MatchKind kind) {
  return kind == MatchKind::exact ? "exact" : kind == MatchKind::range ? "range" : "ternary";
}

inline void check_emittable(const Pipeline& pipeline, std::string_view name) {
  validate(pipeline);
  check_name_prefix(name);
}

using detail::reads_headers;

/// The low bits of the source MAC that such a program puts the result in.
inline unsigned mac_bits(const Pipeline& pipeline) {
  return pipeline.classes.empty() ? 48 : pipeline.classes.size() > 65'536 ? 32 : 16;
}

inline void check_standalone(const Pipeline& pipeline) {
  if (reads_headers(pipeline)) check_integer_features(pipeline.schema, "P4");
  if (wire_bytes(pipeline.schema) > 65'507) fail("the features do not fit one UDP request");
}

inline unsigned request_width(const Feature& feature) {
  return to_index(8 * wire_bytes(feature.type));
}

inline std::string comment_on(const Feature& feature) {
  const FeatureType& type = feature.type;
  const auto scale = type.is_q3_13() ? concat(": 0 for ", type.value(0), ", up to 8192 for ",
                                              type.value(type.last_key()))
                                     : "";
  const bool has_spare_bit = type.is_integer() && type.may_be_missing();
  return concat("  // ", type.name(), " ", quote(feature.name), scale,
                has_spare_bit ? ", which is missing if it is outside that type" : "");
}

/// The members of a struct or header that holds the result, and what they mean. A reply has no
/// confidence, so that is not among them. With `is_narrow`, each is only as wide as its field.
inline void write_result_members(Writer& out, const Pipeline& pipeline, bool is_narrow = false) {
  for (std::size_t k = 0; k < pipeline.classes.size(); ++k) {
    const auto& name = pipeline.classes[k];
    if (name != concat(k)) out.line("// ", k, ": ", quote(name));
  }
  for (std::size_t i = 0; i < reply_outputs(pipeline); ++i) {
    const auto member = result_member(pipeline, i);
    if (pipeline.classes.empty()) {
      const auto& [field, scale, offset] = pipeline.outputs[i];
      out.line("// The value is ", link_names[static_cast<std::size_t>(pipeline.link)], "(", offset,
               " + ", scale, " * ", member, ").");
    }
    const auto own = pipeline.fields[pipeline.outputs[i].field].width;
    out.line(bits(is_narrow ? own : result_width(pipeline)), " ", member, ";");
  }
}

inline std::size_t table_size(const Table& table) {
  return std::max<std::size_t>(1, reserved_entries(table));
}

/// How one program writes a table.
struct TableStyle {
  std::function<std::string(FieldId)> variable;
  bool names_keys = false;   ///< As k0, k1, and so on.
  std::string annotation{};  ///< Ends in a space.
  /// The statement for an output, given its position. By default it sets the output's variable.
  std::function<std::string(std::size_t)> statement{};
};

/// The table `name`, and its one action `set_name(p0, p1, ...)`.
inline void write_table(Writer& out, const Pipeline& pipeline, const Table& table,
                        const std::string& name, const TableStyle& style) {
  std::vector<std::string> parameters;
  std::vector<std::string> defaults;
  for (const FieldId field : table.outputs) {
    defaults.push_back(concat(table.actions[table.default_action][parameters.size()]));
    parameters.push_back(concat(bits(pipeline.fields[field].width), " p", parameters.size()));
  }
  out.line();
  out.list(concat("action set_", name, "("), parameters, ") {");
  for (std::size_t i = 0; i < table.outputs.size(); ++i) {
    out.line(
        "    ",
        style.statement ? style.statement(i) : concat(style.variable(table.outputs[i]), " = p", i),
        ";");
  }
  out.line("}");
  out.open(style.annotation, "table ", name);
  if (!table.keys.empty()) {
    out.open("key =");
    for (std::size_t k = 0; k < table.keys.size(); ++k) {
      out.line(style.variable(table.keys[k].field), ": ", kind_name(table.keys[k].kind),
               style.names_keys ? concat(" @name(\"k", k, "\")") : "", ";");
    }
    out.close();
    out.line("size = ", table_size(table), ";");
  } else if (style.names_keys) {
    out.line("size = 1;");  // The Tofino compiler warns of a table with none.
  }
  out.line("actions = { set_", name, "; }");
  out.list(concat("default_action = set_", name, "("), defaults, ");");
  out.close();
}

inline bool has_priorities(const Table& table) {
  return std::any_of(table.keys.begin(), table.keys.end(),
                     [](const Key& key) { return key.kind != MatchKind::exact; });
}

/// Calls `visit(matches, action)` for the entries in order, with a match for every key. A switch
/// refuses an exact entry that repeats an earlier one, so those are left out.
template <class Visit>
void for_each_entry(const Pipeline& pipeline, const Table& table, const Visit& visit) {
  const bool prioritised = has_priorities(table);
  std::vector<Match> any;
  any.reserve(table.keys.size());
  for (const Key& key : table.keys) {
    any.push_back({to_index(any.size()), 0, 0, low_bits(pipeline.fields[key.field].width)});
  }
  std::set<std::vector<std::uint64_t>> seen;
  for (const Entry& entry : table.entries) {
    auto matches = any;
    std::vector<std::uint64_t> values;
    for (const Match& match : entry.matches) {
      matches[match.key] = match;
      if (!prioritised) values.push_back(match.low);
    }
    if (prioritised || seen.insert(std::move(values)).second) visit(matches, entry.action);
  }
}

}  // namespace innet::detail::p4
