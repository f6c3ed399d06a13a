#pragma once

#include <string>
#include <vector>

#include <innet/codegen/p4/control.hpp>
#include <innet/codegen/p4/text.hpp>
#include <innet/codegen/v1model/sources.hpp>
#include <innet/codegen/v1model/text.hpp>

namespace innet::detail::p4 {

/// Writes the standalone program around a control that has a pipeline's features and outputs.
/// docs/p4.md says how it behaves.
class ProgramWriter {
 public:
  ProgramWriter(Writer& out, const Pipeline& pipeline, std::string name)
      : out_(out),
        pipeline_(pipeline),
        features_(pipeline.schema.features),
        name_(std::move(name)),
        split_(!pipeline.egress.empty()) {
    check_standalone(pipeline);
  }

  void run(ControlWriter control) {
    out_.line(control.banner());
    out_.line("#include <core.p4>");
    out_.line("#include <v1model.p4>");
    out_.line();
    if (split_) {
      control.run_in_sections();
    } else {
      control.run();
    }
    out_.line();
    write_request_and_reply();
    out_.raw(request_constants);
    out_.raw(link_headers);
    out_.raw(ip_headers);
    out_.raw(later_headers);
    if (split_) out_.line("    ", name_, "_bridge_t bridge;");
    out_.raw(parser_and_reply);
    out_.line();
    write_ingress();
    out_.line();
    out_.raw(verify_checksums);
    write_egress();
    out_.raw(rest_of_the_switch);
  }

 private:
  std::string member(std::size_t f) const { return feature_member(pipeline_.schema, f); }

  void write_request_and_reply() {
    out_.open("header request_t");
    for (std::size_t f = 0; f < features_.size(); ++f) {
      out_.line(bits(request_width(features_[f])), " ", member(f), ";");
    }
    out_.close();
    out_.line();
    out_.open("header reply_t");
    for (std::size_t i = 0; i < pipeline_.outputs.size(); ++i) {
      out_.line(bits(result_width(pipeline_)), " ", result_member(pipeline_, i), ";");
    }
    out_.close();
    out_.line();
    write_payload_sizes(out_, pipeline_);
  }

  void open_pipe(std::string_view name) {
    out_.open("control ", name,
              "(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std)");
  }

  void write_ingress() {
    const bool from_headers = reads_headers(pipeline_);
    open_pipe("IngressPipe");
    out_.line(name_, split_ ? "_ingress" : "_model", "() model;");
    out_.line("ReturnToSender() return_to_sender;");
    out_.line();
    out_.open("apply");
    if (from_headers && labels_only_ip(pipeline_.schema)) pass_what_is_not_ip();
    out_.line(name_, "_features_t features;");
    if (!split_) out_.line(name_, "_result_t result;");
    out_.line("// A packet is dropped, not misread, if a value is outside its type or range.");
    out_.line("bool usable;");
    if (from_headers) out_.open("if (meta.ether_type == REQUEST)");
    read_request();
    if (from_headers) {
      out_.reopen("else");
      read_headers();
      out_.close();
    }
    out_.open("if (!usable)");
    out_.line("mark_to_drop(std);");
    out_.line("exit;");
    out_.close();
    out_.line("model.apply(features, ", split_ ? "hdr.bridge" : "result", ");");
    if (from_headers) {
      out_.open("if (meta.ether_type != REQUEST)");
      if (!split_) put_result_in_mac();
      out_.line("std.egress_spec = 1;");
      out_.line("exit;");
      out_.close();
    }
    out_.line("hdr.reply.setValid();");
    if (!split_) put_result_in_reply();
    out_.line("return_to_sender.apply(hdr, std);");
    out_.close();
    out_.close();
  }

  void pass_what_is_not_ip() {
    out_.line("// A frame that is not IP goes on as it came, with no label.");
    out_.line("bool is_ip = ", has_ipv4, " || ", has_ipv6, " || meta.ether_type == REQUEST;");
    out_.open("if (!is_ip && std.parser_error != error.StackOutOfBounds)");
    out_.line("std.egress_spec = 1;");
    out_.line("exit;");
    out_.close();
  }

  void write_egress() {
    open_pipe("EgressPipe");
    if (!split_) {
      out_.line("apply {}");
      out_.close();
      return;
    }
    out_.line(name_, "_egress() model;");
    out_.line();
    out_.open("apply");
    out_.line(name_, "_result_t result;");
    if (reads_headers(pipeline_) && labels_only_ip(pipeline_.schema)) {
      out_.line("if (!hdr.bridge.isValid()) { exit; }  // It has no label.");
    }
    out_.line("model.apply(hdr.bridge, result);");
    out_.line("hdr.bridge.setInvalid();");
    out_.open("if (hdr.reply.isValid())");
    put_result_in_reply();
    if (reads_headers(pipeline_)) {
      out_.reopen("else");
      put_result_in_mac();
    }
    out_.close();
    out_.close();
    out_.close();
  }

  void put_result_in_mac() {
    const auto slice = concat("[", mac_bits(pipeline_) - 1, ":0]");
    out_.line("hdr.ethernet.source", pipeline_.classes.empty() ? "" : slice, " = result.",
              result_member(pipeline_, 0), slice, ";");
  }

  void put_result_in_reply() {
    for (std::size_t i = 0; i < pipeline_.outputs.size(); ++i) {
      const auto name = result_member(pipeline_, i);
      out_.line("hdr.reply.", name, " = result.", name, ";");
    }
  }

  void require(const std::string& condition) { out_.line("usable = usable && ", condition, ";"); }

  void read_request() {
    out_.line("usable = hdr.request.isValid() && hdr.udp.length >= 8 + REQUEST_BYTES &&");
    out_.line("         hdr.ipv4.more_fragments == 0 && hdr.ipv4.protocol == UDP;");
    for (std::size_t f = 0; f < features_.size(); ++f) {
      const FeatureType& type = features_[f].type;
      const auto value = concat("hdr.request.", member(f));
      if (type.width() == request_width(features_[f])) {
        out_.line("features.", member(f), " = ", value, ";");
      } else {
        out_.line("features.", member(f), " = ", value, "[", type.width() - 1, ":0];");
        require(concat(value, type.is_signed() ? concat(" + ", *type.key(0)) : "",
                       " <= ", type.last_key()));
      }
      const auto [first, last] = key_range(features_[f]);
      const auto key = concat("(", key_of(type, concat("features.", member(f))), ")");
      for (const auto& bound : bounds_on(key, first, last, type.last_key())) require(bound);
    }
  }

  void mark_missing(std::size_t f, const std::string& has_field) {
    const FeatureType& type = features_[f].type;
    out_.line("if (!", has_field, ") { features.", member(f), " = ",
              constant(type.width(), type.last_key() - *type.key(0)), "; }  // Missing.");
  }

  void read_headers() {
    out_.line("usable = hdr.ethernet.isValid() && std.parser_error != error.StackOutOfBounds;");
    out_.line("bit<32> value;");
    for (std::size_t f = 0; f < features_.size(); ++f) {
      const FeatureType& type = features_[f].type;
      const PacketField* const field = find_packet_field(features_[f].field);
      const auto& [name, present, value, in_ipv6] =
          field_sources[static_cast<std::size_t>(field - packet_fields.data())];
      const auto otherwise =
          in_ipv6.empty() ? "0" : concat("(hdr.ipv6.isValid() ? (bit<32>) ", in_ipv6, " : 0)");
      out_.line("value = ",
                present.empty() ? concat("(bit<32>) ", value)
                                : concat(present, " ? (bit<32>) ", value, " : ", otherwise),
                ";  // ", name);
      out_.line("features.", member(f), " = ",
                type.width() > 32 ? cast("value", 32, type.width())
                                  : concat("value[", type.width() - 1, ":0]"),
                ";");
      if (reads_as_missing(pipeline_.schema, features_[f])) {
        mark_missing(f, concat("(", present, in_ipv6.empty() ? "" : concat(" || ", has_ipv6), ")"));
      }
      const auto [first, last] = valid_numbers(features_[f]);
      const auto zero = *type.key(0);  // No field is negative.
      if (last < zero) {
        require("false");
        continue;
      }
      for (const auto& bound :
           bounds_on("value", std::max(first, zero) - zero, last - zero, largest_value(*field))) {
        require(bound);
      }
    }
  }

  Writer& out_;
  const Pipeline& pipeline_;
  const std::vector<Feature>& features_;
  std::string name_;
  bool split_;  ///< Whether there are egress steps.
};

}  // namespace innet::detail::p4
