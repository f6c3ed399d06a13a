#pragma once

#include <string>
#include <vector>

#include <innet/codegen/generated/v1model.hpp>
#include <innet/codegen/p4/control.hpp>
#include <innet/codegen/v1model/around_model.hpp>
#include <innet/codegen/v1model/sources.hpp>

namespace innet::detail::p4 {

/// Fills in targets/v1model/main.p4, around a control that has a pipeline's features and outputs.
class ProgramWriter {
 public:
  ProgramWriter(Writer& out, const Pipeline& pipeline, const P4Options& options)
      : out_(out),
        pipeline_(pipeline),
        features_(pipeline.schema.features),
        name_(options.name),
        around_(pipeline, options),
        first_of_rules_(features_.size() - std::min(options.rule_features, features_.size())),
        is_firewall_(is_firewall(pipeline, options)),
        blocks_unread_(options.blocks_unread) {
    check_standalone(pipeline);
    if (options.rule_features > 0 && !around_.has_policy()) fail("rules need a policy");
    request_.features.resize(has_lists() ? first_of_rules_ : features_.size());
  }

  void run(ControlWriter control) {
    // Only ingress can choose a port or send a digest, so a policy needs the label there.
    const bool has_egress = !pipeline_.egress.empty() && !around_.has_policy();
    const bool from_headers = reads_headers(pipeline_);
    bool reads_firewall = false;
    for (std::size_t f = 0; f < features_.size(); ++f)
      reads_firewall |= !firewall_member(f).empty();
    const auto labels = pipeline_.classes.size();
    const auto in_request = request_.features.size();
    const auto write_controls = [&] {
      has_egress ? control.run_in_sections() : control.run();
      if (from_headers) around_.write(out_);
    };
    out_.fill(generated::v1model_main_p4,
              {{"BANNER", [&] { out_.line(control.banner()); }},
               {"NAME", name_},
               {"MODEL", write_controls},
               {"HAS_STATE", from_headers && around_.has_state()},
               {"HAS_POLICY", around_.has_policy()},
               {"ZERO_FEATURES", zeros(features_.size())},
               {"ZERO_RESULT", zeros(pipeline_.outputs.size())},
               {"READ_INPUTS", [&] { read_inputs(); }},
               {"HAS_EGRESS", has_egress},
               {"READS_HEADERS", from_headers},
               {"ONLY_IP", from_headers && labels_only_ip(pipeline_.schema)},
               {"INGRESS_CONTROL", name_ + (has_egress ? "_ingress" : "_model")},
               {"INGRESS_OUTPUT", has_egress ? "hdr.bridge" : "result"},
               {"REQUEST_MEMBERS", [&] { declare_request(); }},
               {"REPLY_MEMBERS", [&] { write_result_members(out_, pipeline_); }},
               {"REQUEST_BYTES", wire_bytes(request_)},
               {"REPLY_BYTES", reply_bytes(pipeline_)},
               {"READ_REQUEST", [&] { read_request(); }},
               {"READ_FIELDS", [&] { read_fields(0, in_request); }},
               {"READS_FIREWALL", reads_firewall},
               {"HAS_LISTS", has_lists()},
               {"READ_LIST_FIELDS", [&] { read_fields(in_request, features_.size()); }},
               {"ALLOW_LISTED", labels - 2},
               {"HAS_RULES", is_firewall_ || has_lists()},
               {"IS_FIREWALL", is_firewall_},
               {"BLOCKS", blocks_unread_},
               {"BLOCKED_RESULT", concat(labels - 1, has_confidence(pipeline_) ? ", 100" : "")},
               {"IS_BLOCKED", blocks_unread_ ? "true" : "false"},
               {"IS_LABELLED", is_firewall_  ? "true"
                               : has_lists() ? "usable || is_listed"
                                             : "usable"},
               {"RESULT_TO_MAC", [&] { put_result_in_mac(); }},
               {"RESULT_TO_REPLY", [&] { put_result_in_reply(); }}});
  }

 private:
  std::string member(std::size_t f) const { return feature_member(pipeline_.schema, f); }

  bool has_lists() const { return first_of_rules_ > 0 && first_of_rules_ < features_.size(); }

  /// The member of targets/v1model/firewall.p4's struct that a feature is, or else nothing.
  std::string firewall_member(std::size_t f) const {
    constexpr std::string_view start = "firewall.";
    const auto at = f < first_of_rules_ ? std::string::npos : features_[f].name.find(start);
    return at == std::string::npos ? "" : features_[f].name.substr(at);
  }

  void declare_request() {
    for (std::size_t f = 0; f < request_.features.size(); ++f) {
      out_.line(bits(request_width(features_[f])), " ", member(f), ";");
    }
  }

  void put_result_in_mac() {
    const auto slice = concat("[", mac_bits(pipeline_) - 1, ":0]");
    out_.line("hdr.ethernet.source", pipeline_.classes.empty() ? "" : slice, " = result.",
              result_member(pipeline_, 0), slice, ";");
  }

  void put_result_in_reply() {
    for (std::size_t i = 0; i < reply_outputs(pipeline_); ++i) {
      const auto name = result_member(pipeline_, i);
      out_.line("hdr.reply.", name, " = result.", name, ";");
    }
  }

  void require(const std::string& condition) { out_.line("usable = usable && ", condition, ";"); }

  void read_request() {
    out_.line("usable = hdr.request.isValid() && hdr.udp.length >= 8 + REQUEST_BYTES &&");
    out_.line("         hdr.ipv4.more_fragments == 0 && hdr.ipv4.protocol == UDP;");
    for (std::size_t f = 0; f < request_.features.size(); ++f) {
      const FeatureType& type = features_[f].type;
      const auto value = concat("hdr.request.", member(f));
      if (type.width() == request_width(features_[f])) {
        out_.line("features.", member(f), " = ", value, ";");
      } else {
        out_.line("features.", member(f), " = ", value, "[", type.width() - 1, ":0];");
        require(concat(value, type.is_signed() ? concat(" + ", type.key(0).value()) : "",
                       " <= ", type.last_key()));
      }
      const auto [first, last] = key_range(features_[f]);
      const auto key = concat("(", key_of(type, concat("features.", member(f))), ")");
      for (const auto& bound : bounds_on(key, first, last, type.last_key())) require(bound);
      for (const KeyRange& gap : key_gaps(features_[f]))
        require(concat("(", key, " < ", gap.first, " || ", key, " > ", gap.last, ")"));
    }
  }

  void read_inputs() {
    const StateWriter state = around_.state_writer(out_);
    for (const PacketField* field : state.inputs()) {
      out_.line("packet.", StateWriter::member(*field), " = ",
                cast(concat("(", value_of(*field), ")"), 32, StateWriter::input_width(*field)),
                ";");
    }
  }

  void read_fields(std::size_t begin, std::size_t end) {
    for (auto f = begin; f < end; ++f) {
      if (const auto own = firewall_member(f); !own.empty()) {
        out_.line("features.", member(f), " = ", own, ";");
        continue;
      }
      const FeatureType& type = features_[f].type;
      const PacketField& field = *find_packet_field(features_[f].field);
      const auto feature = concat("features.", member(f));
      if (field.derived == Derived::state) {
        out_.line("value = ", cast(feature, type.width(), 32), ";  // ", field.name);
      } else {
        out_.line("value = ", value_of(field), ";  // ", field.name);
        out_.line(feature, " = ",
                  type.width() > 32 ? cast("value", 32, type.width())
                                    : concat("value[", type.width() - 1, ":0]"),
                  ";");
      }
      if (reads_as_missing(pipeline_.schema, features_[f])) {
        out_.line("if (!(", presence_of(field.part), ")) { ", feature, " = ",
                  constant(type.width(), type.last_key() - type.key(0).value()),
                  "; }  // Missing.");
      }
      const auto [first, last] = valid_numbers(features_[f]);
      const auto zero = type.key(0).value();  // No field is negative.
      if (last < zero) {
        require("false");
        continue;
      }
      for (const auto& bound :
           bounds_on("value", std::max(first, zero) - zero, last - zero, largest_value(field))) {
        require(bound);
      }
    }
  }

  Writer& out_;
  const Pipeline& pipeline_;
  const std::vector<Feature>& features_;
  std::string name_;
  AroundModel around_;
  std::size_t first_of_rules_;  ///< The first feature that is a firewall's or a list's.
  bool is_firewall_;
  bool blocks_unread_;
  Schema request_ = pipeline_.schema;  ///< The features of a request, which has none of the lists'.
};

}  // namespace innet::detail::p4
