#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include <innet/codegen/common/header_features.hpp>
#include <innet/codegen/generated/xdp.hpp>
#include <innet/codegen/xdp/fields.hpp>
#include <innet/codegen/xdp/image.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet::detail::xdp {

/// Fills in targets/xdp/main.c, around a function that has a pipeline's features and outputs.
class ProgramWriter {
 public:
  explicit ProgramWriter(const Pipeline& pipeline)
      : pipeline_(pipeline), features_(pipeline.schema.features) {
    if (reads_headers()) check_integer_features(pipeline.schema, "XDP");
    const auto request = wire_bytes(pipeline.schema);
    limits::request_bytes.check(request);
    limits::reply_growth.check(std::max(reply_bytes(pipeline_), request) - request);
  }

  /// `write_model` writes the function `model`, which reads and writes Slots.
  void write(Writer& out, const std::string& name, std::size_t slots,
             const std::function<void()>& write_model) const {
    const auto classes = classifies() ? pipeline_.classes : std::vector<std::string>{"answered"};
    const FieldWriter fields(pipeline_.schema);
    out.fill(generated::xdp_main_c, {{"NAME", name},
                                     {"FEATURES", features_.size()},
                                     {"CLASSES", classes.size()},
                                     {"CLASS_NAMES", [&] { write_class_names(out, classes); }},
                                     {"REQUEST_BYTES", wire_bytes(pipeline_.schema)},
                                     {"REPLY_BYTES", reply_bytes(pipeline_)},
                                     {"READS_HEADERS", reads_headers()},
                                     {"ONLY_IP", labels_only_ip(pipeline_.schema)},
                                     {"NEEDS_TAGS", reads_headers() && depends_on_tags()},
                                     {"SLOTS", slots},
                                     {"FIELDS", [&] { fields.declare_members(out); }},
                                     {"TCP_BYTES", tcp_bytes(pipeline_.schema)},
                                     {"KEEP_FUNCTIONS", [&] { fields.write_functions(out); }},
                                     {"READ_FIELDS", [&] { write_read_fields(out); }},
                                     {"READ_REQUEST", [&] { write_read_request(out); }},
                                     {"MODEL", write_model}});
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

  static void write_class_names(Writer& out, const std::vector<std::string>& classes) {
    std::string names;
    for (const auto& name : classes) names += concat(name.size(), ":", name);
    out.line("const char innet_classes[] __attribute__((section(\".rodata.classes\"), used)) =");
    write_bytes(out, names);
  }

  /// Keeps a feature's key, which is at most `largest`, and checks if need be that it is `allowed`.
  void write_key(Writer& out, std::size_t f, const std::string& key, std::uint64_t largest,
                 KeyRange allowed) const {
    const auto [first, last] = allowed;
    // With the quotes, a name cannot end its line in a backslash.
    out.line("slot[", f, "] = key = ", key, ";  // ", quote(features_[f].name));
    if (first == 0 && last >= largest) return;
    if (features_[f].type.width() == 64) {
      out.line("bad |= below(key, ", first, "ULL) | below(", last, "ULL, key);");
    } else {
      out.line("bad |= outside(key, ", first, ", ", last, ");");
    }
  }

  void write_read_fields(Writer& out) const {
    for (std::size_t f = 0; f < features_.size() && reads_headers(); ++f) {
      const PacketField& field = *find_packet_field(features_[f].field);
      const auto zero = *features_[f].type.key(0);
      write_key(out, f, concat(FieldWriter::value_of(field), zero == 0 ? "" : concat(" + ", zero)),
                largest_value(field) + zero, valid_numbers(features_[f]));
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
      at += wire_bytes(type);
    }
  }

  const Pipeline& pipeline_;
  const std::vector<Feature>& features_;
};

}  // namespace innet::detail::xdp
