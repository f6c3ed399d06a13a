#pragma once

#include <array>
#include <bit>
#include <set>
#include <string>
#include <vector>

#include <innet/codegen/tna/guards.hpp>
#include <innet/codegen/tna/sources.hpp>
#include <innet/codegen/tna/state_cells.hpp>

namespace innet::detail::tna {

/// Writes what makes the features' keys from a packet's headers.
class FeatureWriter {
 public:
  FeatureWriter(Writer& out, const Pipeline& lowered, const Layout& layout, bool from_headers,
                const std::vector<const PacketField*>& state_inputs)
      : out_(out), schema_(lowered.schema), layout_(layout), held_(held_keys(lowered)) {
    for (FieldId f = 0; from_headers && f < schema_.features.size(); ++f) add_sources(f);
    for (const PacketField* field : state_inputs) {
      for (const Source& source : sources_of(*field))
        add_copies(source, {state_member(field->name), field->width});
    }
  }

  void declare_uncut_values() const {
    for (const Slice& value : uncut_) {
      out_.line(p4::bits(value.width), " ", value.field.substr(value.field.find('.') + 1), ";");
    }
  }

  void start_uncut_values() const {
    for (const Slice& value : uncut_) out_.line(value.field, " = 0;");
  }

  /// Two actions cannot write one container in one stage.
  void keep_apart() const {
    std::set<std::string> written;
    for (std::size_t c = 0; c < cases.size(); ++c) {
      for (const Copy& copy : copies_[c]) {
        if (can_be_solitary(copy.to)) written.insert(copy.to.field);
      }
    }
    for (const auto& field : written) out_.line("@pa_solitary(\"ingress\", \"", field, "\")");
  }

  void write_biases() const {
    for (FieldId f = 0; f < held_.size(); ++f) {
      const FeatureType& type = schema_.features[f].type;
      if (held_[f] && type.is_signed())
        out_.line(layout_.whole(f).field, " = ", type.key(0).value(), ";");
    }
  }

  void declare_actions() const {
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

 private:
  struct Copy {
    Slice to;
    Slice from;
    unsigned addend;
  };

  bool is_idle(std::size_t c) const { return copies_[c].empty() && missing_[c].empty(); }

  void add_sources(FieldId f) {
    const Feature& feature = schema_.features[f];
    const PacketField& field = *find_packet_field(feature.field);
    const auto sources = sources_of(field);
    if (field.derived == Derived::state) {
      if (held_[f] && reads_as_missing(schema_, feature)) add_missing(f, ipv4 | ipv6);
      return;  // The state writes its key.
    }
    if (sources.empty()) {
      fail("feature ", quote(feature.name), ": a Tofino's ingress cannot read ", feature.field,
           "; use ip.len, or give the feature no field and send it in requests");
    }
    std::vector<Slice> targets;
    if (held_[f]) targets.push_back(layout_.value(f).part(0, room_for_field(feature)));
    if (uncut_width(feature) > 0) targets.push_back(uncut_.emplace_back(uncut_value(schema_, f)));
    unsigned present = 0;
    for (const Source& source : sources) {
      for (const Slice& target : targets) add_copies(source, target);
      present |= source.cases;
    }
    if (held_[f] && reads_as_missing(schema_, feature)) add_missing(f, present);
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
  std::vector<bool> held_;
  std::array<std::vector<Copy>, cases.size()> copies_;
  std::array<std::vector<FieldId>, cases.size()> missing_;
  std::vector<Slice> uncut_;
};

}  // namespace innet::detail::tna
