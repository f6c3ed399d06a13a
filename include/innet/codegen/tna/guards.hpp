#pragma once

#include <string>
#include <vector>

#include <innet/codegen/tna/layout.hpp>
#include <innet/pipeline/stages/frame_keys.hpp>

namespace innet::detail::tna {

/// The metadata that holds all of a header field which is wider than its feature's type.
inline Slice uncut_value(const Schema& schema, FieldId f) {
  return {concat("meta.uncut_", f), uncut_width(schema.features[f])};
}

/// Writes the tables that catch a value which the schema does not allow.
class GuardWriter {
 public:
  GuardWriter(Writer& out, const Schema& schema, const Layout& layout, bool from_headers,
              const std::vector<std::size_t>& key_written)
      : out_(out),
        schema_(schema),
        layout_(layout),
        from_headers_(from_headers),
        tables_(guard_tables(schema, from_headers, key_written)) {}

  bool empty() const { return tables_.empty(); }

  void declare() const {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const auto& [keys, entries, bytes, stage] = tables_[i];
      out_.line();
      out_.open("@stage(", stage, ") table check_keys", i);
      out_.open("key =");
      for (const auto& [f, is_uncut, width] : keys) {
        const Slice key = is_uncut ? uncut_value(schema_, f) : layout_.value(f);
        out_.line(key.text(), ": ternary @name(\"", is_uncut ? "uncut" : "key", f, "\");");
      }
      out_.close();
      out_.line("size = ", entries.size() + 2, ";");
      out_.line("actions = { refuse; NoAction; }");
      out_.line("const default_action = NoAction();");
      out_.open("const entries =");
      for (const Match& match : entries) {
        std::vector<std::string> values(keys.size(), "_");
        values[match.key] = concat(match.low, " &&& ", match.mask);
        out_.list("(", values, "): refuse();");
      }
      out_.close();
      out_.close();
    }
  }

  /// The second of a stage runs only if the first misses, since both write the same containers.
  void apply() const {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (from_headers_) out_.open("if (meta.kind == A_REQUEST || meta.kind == A_PACKET)");
      if (i + 1 < tables_.size() && tables_[i + 1].stage == tables_[i].stage) {
        out_.line("if (check_keys", i, ".apply().miss) { check_keys", i + 1, ".apply(); }");
        ++i;
      } else {
        out_.line("check_keys", i, ".apply();");
      }
      if (from_headers_) out_.close();
    }
  }

 private:
  Writer& out_;
  const Schema& schema_;
  const Layout& layout_;
  bool from_headers_;
  std::vector<GuardTable> tables_;
};

}  // namespace innet::detail::tna
