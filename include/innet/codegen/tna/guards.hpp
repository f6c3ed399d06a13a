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
  GuardWriter(Writer& out, const Schema& schema, const Layout& layout, bool from_headers)
      : out_(out),
        schema_(schema),
        layout_(layout),
        from_headers_(from_headers),
        tables_(guard_tables(schema, from_headers)) {}

  bool empty() const { return tables_.empty(); }

  void declare() const {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const auto& [keys, entries, bytes] = tables_[i];
      out_.line();
      out_.open("table check_keys", i);
      out_.open("key =");
      for (const auto& [f, is_uncut, width] : keys)
        out_.line((is_uncut ? uncut_value(schema_, f) : layout_.value(f)).text(), ": ternary;");
      out_.close();
      out_.line("size = ", entries.size(), ";");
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

  /// Each runs only if those before it miss, so that they can share a stage.
  void apply() const {
    if (tables_.empty()) return;
    if (from_headers_) out_.open("if (meta.kind == A_REQUEST || meta.kind == A_PACKET)");
    const auto last = tables_.size() - 1;
    for (std::size_t i = 0; i < last; ++i) out_.open("if (check_keys", i, ".apply().miss)");
    out_.line("check_keys", last, ".apply();");
    for (std::size_t i = 0; i < last; ++i) out_.close();
    if (from_headers_) out_.close();
  }

 private:
  Writer& out_;
  const Schema& schema_;
  const Layout& layout_;
  bool from_headers_;
  std::vector<GuardTable> tables_;
};

}  // namespace innet::detail::tna
