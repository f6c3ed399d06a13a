#pragma once

#include <array>
#include <bit>
#include <string>
#include <vector>

#include <innet/codegen/tna/guards.hpp>
#include <innet/codegen/tna/sources.hpp>
#include <innet/codegen/tna/state_cells.hpp>

namespace innet::detail::tna {

/// Writes what makes the features' keys, and what drops a packet whose values the
/// schema does not allow. The parser starts each key as that of 0, and so gives it its bias.
class FeatureWriter {
 public:
  FeatureWriter(Writer& out, const Schema& schema, const Layout& layout, bool from_headers,
                const std::vector<const PacketField*>& state_inputs)
      : out_(out), schema_(schema), layout_(layout) {
    for (FieldId f = 0; f < schema.features.size(); ++f) {
      const FeatureType& type = schema.features[f].type;
      const auto zero = starting_value(f);
      const auto past_type = std::uint64_t{type.last_key()} + 1;
      // In two's complement, the negative values are at the top.
      request_guards_.forbid(sent(f), past_type - zero, low_bits(sent(f).width) + 1 - zero);
      const auto [first, last] = key_range(schema.features[f]);
      key_guards_.forbid(layout.value(f), 0, first);
      key_guards_.forbid(layout.value(f), std::uint64_t{last} + 1, past_type);
      if (type.is_float()) floats_.push_back(f);
      if (from_headers) add_sources(f);
    }
    for (const PacketField* field : state_inputs) {
      for (const Source& source : sources_of(*field))
        add_copies(source, {state_member(field->name), field->width});
    }
  }

  std::uint64_t starting_value(FieldId field) const {
    const bool biased = field < schema_.features.size() && schema_.features[field].type.is_signed();
    return biased ? *schema_.features[field].type.key(0) : 0;
  }

  void declare_uncut_values() const {
    for (const Slice& value : uncut_) {
      out_.line(p4::bits(value.width), " ", value.field.substr(value.field.find('.') + 1), ";");
    }
  }

  void start_uncut_values() const {
    for (const Slice& value : uncut_) out_.line(value.field, " = 0;");
  }

  void declare_header_types() const {
    for (unsigned width = 8; width <= 32; width += 8) {
      const auto has_it = [&](const Feature& x) { return p4::request_width(x) == width; };
      if (std::none_of(schema_.features.begin(), schema_.features.end(), has_it)) continue;
      out_.line("header feature_", width, "_t { ", p4::bits(width), " value; }");
    }
  }

  void declare_headers() const {
    for (FieldId f = 0; f < schema_.features.size(); ++f) {
      out_.line("feature_", sent(f).width, "_t ", p4::feature_member(schema_, f), ";",
                p4::comment_on(schema_.features[f]));
    }
  }

  void extract_headers() const {
    for (FieldId f = 0; f < schema_.features.size(); ++f) {
      out_.line("packet.extract(hdr.", p4::feature_member(schema_, f), ");");
    }
  }

  /// The key of an f32 is its bits with the sign set, and all flipped if it is negative. This
  /// leaves the bits to flip in the request, for `finish_keys` in the next stage. To pick them in
  /// the parser would double its paths for each feature, and p4c follows every one.
  void write_request_keys() const {
    for (FieldId f = 0; f < schema_.features.size(); ++f) {
      const Slice& key = layout_.value(f);
      if (schema_.features[f].type.is_float()) {
        out_.line(key.field, " = ", sent(f).field, " | 0x80000000;");
        out_.line(sent(f).field, " = (bit<32>) ((int<32>) ", sent(f).field, " >> 31);");
      } else {
        write_copy(out_, key, sent(f), starting_value(f));
      }
    }
  }

  void declare_actions_and_guards() const {
    if (!floats_.empty()) {
      out_.line();
      out_.open("action finish_keys()");
      for (const FieldId f : floats_) {
        const auto& key = layout_.value(f).field;
        out_.line(key, " = ", key, " ^ ", sent(f).field, ";");
      }
      out_.close();
    }
    for (std::size_t c = 0; c < cases.size(); ++c) {
      if (is_idle(c)) continue;
      out_.line();
      out_.open("action ", cases[c].action, "()");
      for (const auto& [to, from, addend] : copies_[c]) write_copy(out_, to, from, addend);
      for (const FieldId f : missing_[c]) {
        const auto key = schema_.features[f].type.last_key();
        out_.line(layout_.value(f).text(), " = ", key, ";  // Missing.");
      }
      out_.close();
    }
    request_guards_.declare(out_);
    key_guards_.declare(out_);
  }

  void read_headers() const {
    const Case* open = nullptr;
    for (std::size_t c = 0; c < cases.size(); ++c) {
      if (is_idle(c)) continue;
      if (open != nullptr && open->chain == cases[c].chain) {
        out_.reopen(concat("else if (", cases[c].condition, ")"));
      } else {
        if (open != nullptr) out_.close();
        out_.open("if (", cases[c].condition, ")");
      }
      open = &cases[c];
      out_.line(open->action, "();");
    }
    if (open != nullptr) out_.close();
  }

  void answer_request() const {
    request_guards_.apply(out_);
    out_.line("answer();");
    if (!floats_.empty()) out_.line("finish_keys();");
  }

  /// With `only_ip`, a frame that is not IP is not checked.
  void check_keys(bool only_ip) const {
    if (!only_ip || key_guards_.empty()) return key_guards_.apply(out_);
    out_.open("if (meta.kind != NOT_IP)");
    key_guards_.apply(out_);
    out_.close();
  }

 private:
  struct Copy {
    Slice to;
    Slice from;
    unsigned addend;
  };

  bool is_idle(std::size_t c) const { return copies_[c].empty() && missing_[c].empty(); }

  Slice sent(FieldId f) const {
    return {concat("hdr.", p4::feature_member(schema_, f), ".value"),
            p4::request_width(schema_.features[f])};
  }

  void add_sources(FieldId f) {
    const Feature& feature = schema_.features[f];
    const PacketField& field = *find_packet_field(feature.field);
    const auto sources = sources_of(field);
    if (field.derived == Derived::state) {
      if (reads_as_missing(schema_, feature)) add_missing(f, ipv4 | ipv6);
      return;  // The state writes its key.
    }
    if (sources.empty()) {
      fail("feature ", quote(feature.name), ": a Tofino's ingress cannot read ", feature.field,
           "; use ip.len, or give the feature no field and send it in requests");
    }
    // No field is negative, so a key keeps its bits for a sign and for a missing value.
    const auto room = width_for(static_cast<std::uint64_t>(feature.type.highest()));
    std::vector<Slice> targets{layout_.value(f).part(0, room)};
    if (field.width > room) {
      uncut_.push_back({concat("meta.uncut_", f), field.width});
      targets.push_back(uncut_.back());
      key_guards_.forbid(uncut_.back(), low_bits(room) + 1, low_bits(field.width) + 1);
    }
    unsigned present = 0;
    for (const Source& source : sources) {
      for (const Slice& target : targets) add_copies(source, target);
      present |= source.cases;
    }
    if (reads_as_missing(schema_, feature)) add_missing(f, present);
  }

  /// The feature is missing in the other cases of the chain that has the `present` ones.
  void add_missing(FieldId f, unsigned present) {
    const auto chain = cases.at(static_cast<std::size_t>(std::countr_zero(present))).chain;
    for (std::size_t c = 0; c < cases.size(); ++c) {
      if (cases[c].chain == chain && (present >> c & 1U) == 0) missing_[c].push_back(f);
    }
  }

  void add_copies(const Source& source, const Slice& target) {
    for (std::size_t c = 0; c < cases.size(); ++c) {
      if ((source.cases >> c & 1U) == 0 || source.shift >= target.width) continue;
      copies_[c].push_back({target.part(source.shift, 64), source.bits, source.addend});
    }
  }

  Writer& out_;
  const Schema& schema_;
  const Layout& layout_;
  std::array<std::vector<Copy>, cases.size()> copies_;
  std::array<std::vector<FieldId>, cases.size()> missing_;
  /// The metadata that holds all of each packet field which is wider than its feature's type.
  std::vector<Slice> uncut_;
  std::vector<FieldId> floats_;
  Guards request_guards_{"check_request"};
  Guards key_guards_{"check_keys"};
};

}  // namespace innet::detail::tna
