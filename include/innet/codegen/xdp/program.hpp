#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include <innet/codegen/common/header_features.hpp>
#include <innet/codegen/generated/xdp.hpp>
#include <innet/codegen/xdp/fields.hpp>
#include <innet/codegen/xdp/image.hpp>
#include <innet/codegen/xdp/policy.hpp>
#include <innet/codegen/xdp/state.hpp>
#include <innet/policy/lists.hpp>
#include <innet/policy/program.hpp>

namespace innet::detail::xdp {

/// Fills in targets/xdp/main.c, around a function that has a pipeline's features and outputs.
class ProgramWriter {
 public:
  /// With lists, there must be a policy.
  explicit ProgramWriter(const Pipeline& pipeline, const std::optional<Policy>& policy = {},
                         bool has_lists = false)
      : pipeline_(pipeline),
        has_lists_(has_lists),
        features_(pipeline.schema.features),
        keeps_state_(reads_headers() && (keeps_flows(pipeline.schema, policy) ||
                                         !StatePlan(pipeline.schema).is_empty())) {
    if (policy) {
      auto program = program_of(pipeline, *policy);
      if (has_lists) program.classes = with_list_classes(program.classes);
      const PolicyTable table(*policy, program);
      rules_ = at_place(policy->name, [&] { return xdp_rules(table); });
    }
    if (keeps_state_ || policy) noted_ = noted_fields(keeps_state_);
    if (reads_headers()) check_integer_features(pipeline.schema, "XDP");
    const auto request = wire_bytes(pipeline.schema);
    limits::request_bytes.check(request);
    limits::reply_growth.check(std::max(reply_bytes(pipeline_), request) - request);
  }

  std::optional<StateSize> state_size() const {
    return keeps_state_ ? std::optional(StateWriter(pipeline_.schema).size()) : std::nullopt;
  }

  /// `write_model` writes the function `model`, which reads and writes Slots, and any lists.
  void write(Writer& out, const std::string& name, std::size_t slots,
             const std::function<void()>& write_model) const {
    const auto own = classifies() ? pipeline_.classes : std::vector<std::string>{"answered"};
    const auto classes = has_lists_ ? with_list_classes(own) : own;
    const FieldWriter fields(pipeline_.schema, noted_);
    const StateWriter state(pipeline_.schema);
    const FlowHash& hash = FlowHash::get();
    out.fill(generated::xdp_main_c,
             {{"NAME", name},
              {"FEATURES", features_.size()},
              {"CLASSES", classes.size()},
              {"MODEL_CLASSES", own.size()},
              {"CLASS_NAMES", [&] { write_names(out, "classes", classes); }},
              {"REQUEST_BYTES", wire_bytes(pipeline_.schema)},
              {"REPLY_BYTES", reply_bytes(pipeline_)},
              {"READS_HEADERS", reads_headers()},
              {"ONLY_IP", labels_only_ip(pipeline_.schema)},
              {"NEEDS_TAGS", reads_headers() && depends_on_tags()},
              {"SLOTS", slots},
              {"FIELDS", [&] { fields.declare_members(out); }},
              {"TCP_BYTES", notes_tcp_end() ? 20 : tcp_bytes(pipeline_.schema)},
              {"KEEP_FUNCTIONS", [&] { fields.write_functions(out); }},
              {"READ_FIELDS", [&] { write_read_fields(out); }},
              {"READ_REQUEST", [&] { write_read_request(out); }},
              {"MODEL", write_model},
              {"HAS_MODEL", true},
              {"HAS_LISTS", has_lists_},
              // For runtime.h.
              {"ACTS", !noted_.empty()},
              {"KEEPS_STATE", keeps_state_},
              {"HAS_POLICY", !rules_.empty()},
              {"HAS_CONFIDENCE", has_confidence(pipeline_)},
              {"TICK_SHIFT", tick_shift},
              {"NOTED_MEMBERS", [&] { declare_noted(out); }},
              {"TOTALS", [&] { declare_totals(out); }},
              // For state.h.
              {"FLOW_SLOTS", state.options().flow_slots},
              {"HOST_SLOTS", state.options().host_slots},
              {"WAYS", state.options().ways},
              {"IDLE_TICKS", state.options().idle_ticks()},
              {"FLOW_CELLS", [&] { StateWriter::declare_cells(out, Scope::flow); }},
              {"HOST_CELLS", [&] { StateWriter::declare_cells(out, Scope::host); }},
              {"STATE_LAYOUT", [&] { state.write_layout(out); }},
              {"HASH_TERMS", [&] { StateWriter::write_hash_terms(out); }},
              {"IPV4_START", hexadecimal(hash.ipv4_start)},
              {"IPV6_START", hexadecimal(hash.ipv6_start)},
              {"STATE_VALUES", [&] { StateWriter::declare_values(out); }},
              {"FOLD_FLOW", [&] { state.write_folds(out, Scope::flow); }},
              {"FOLD_HOST", [&] { state.write_folds(out, Scope::host); }},
              {"CHECK_STATE", [&] { state.write_checks(out); }},
              // For policy.h.
              {"RULES", [&] { write_rules(out, rules_); }},
              {"FEATURE_NAMES", [&] { write_names(out, "features", feature_names()); }},
              {"EVENT_FEATURES", [&] { write_event_features(out, pipeline_.schema); }}});
  }

 private:
  bool classifies() const { return !pipeline_.classes.empty(); }

  bool reads_headers() const {
    const auto has_field = [](const Feature& feature) { return !feature.field.empty(); };
    return classifies() && std::all_of(features_.begin(), features_.end(), has_field);
  }

  bool depends_on_tags() const {
    const auto reads = [&](PacketPart part) { return reads_part(pipeline_.schema, part); };
    return reads(PacketPart::frame) || reads(PacketPart::ether_type) || reads(PacketPart::vlan);
  }

  bool notes_tcp_end() const {
    return std::any_of(noted_.begin(), noted_.end(),
                       [](const PacketField* field) { return field->part == PacketPart::tcp_end; });
  }

  std::vector<std::string> feature_names() const {
    std::vector<std::string> names(features_.size());
    for (std::size_t f = 0; f < names.size(); ++f) names[f] = features_[f].name;
    return names;
  }

  void declare_noted(Writer& out) const {
    for (const PacketField* field : noted_)
      out.line(type_for(largest_value(*field)), " ", identifier_part(field->name), ";");
  }

  static void declare_totals(Writer& out) {
    for (const XdpTotal& total : xdp_totals) out.line(upper_case(total.name), ",");
  }

  /// Keeps a feature's key, which is at most `largest`, and checks if need be that it is `allowed`.
  void write_key(Writer& out, std::size_t f, const std::string& key, std::uint64_t largest,
                 KeyRange allowed) const {
    const auto [first, last] = allowed;
    // With the quotes, a name cannot end its line in a backslash.
    out.line("slot[", f, "] = key = ", key, ";  // ", quote(features_[f].name));
    if (first > 0 || last < largest) out.line("bad |= ", outside(f, allowed), ";");
  }

  /// An expression that is 1 if `key`, a key of feature `f`, is not one of `keys`, and otherwise 0.
  std::string outside(std::size_t f, KeyRange keys) const {
    if (features_[f].type.width() < 64)
      return concat("outside(key, ", keys.first, ", ", keys.last, ")");
    return concat("below(key, ", keys.first, "ULL) | below(", keys.last, "ULL, key)");
  }

  void write_read_fields(Writer& out) const {
    for (const PacketField* field : noted_)
      out.line("f->notes->", identifier_part(field->name), " = ", FieldWriter::value_of(*field),
               ";");
    for (std::size_t f = 0; f < features_.size() && reads_headers(); ++f) {
      const PacketField& field = *find_packet_field(features_[f].field);
      const auto zero = *features_[f].type.key(0);
      const auto key = concat(FieldWriter::value_of(field), zero == 0 ? "" : concat(" + ", zero));
      if (field.derived == Derived::state) {
        out.line("slot[", f, "] = key = ", key, ";");
      } else {
        write_key(out, f, key, largest_value(field) + zero, valid_numbers(features_[f]));
      }
      if (!reads_as_missing(pipeline_.schema, features_[f])) continue;
      out.line("slot[", f, "] = key | (~", FieldWriter::presence_of(field.part), " & ",
               features_[f].type.last_key(), ");  // Missing.");
    }
  }

  void write_read_request(Writer& out) const {
    for (std::size_t f = 0, at = 0; f < features_.size(); ++f) {
      const FeatureType& type = features_[f].type;
      const auto bits = to_index(8 * wire_bytes(type));
      auto key = concat("be", bits, "(bytes + ", at, ")");
      if (type.is_float()) key = concat(bits == 64 ? "double_key(" : "float_key(", key, ")");
      if (type.is_signed())
        key = concat("(", key, " + ", type.key(0).value(), ") & ", low_bits(bits));
      write_key(out, f, key, keys_end(bits) - 1, key_range(features_[f]));
      for (const KeyRange& gap : key_gaps(features_[f]))
        out.line("bad |= (", outside(f, gap), ") ^ 1;");
      at += wire_bytes(type);
    }
  }

  const Pipeline& pipeline_;
  bool has_lists_;
  const std::vector<Feature>& features_;
  bool keeps_state_;
  std::vector<XdpRule> rules_;             ///< Empty if it has no policy.
  std::vector<const PacketField*> noted_;  ///< Empty if it has neither that nor state.
};

}  // namespace innet::detail::xdp
