#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include <innet/codegen/common/header_features.hpp>
#include <innet/codegen/xdp/image.hpp>
#include <innet/codegen/xdp/parser_text.hpp>
#include <innet/codegen/xdp/text.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet::detail::xdp {

/// Writes the program around a function that has a pipeline's features and outputs.
/// docs/xdp.md says how it behaves, and tools/innet/xdp_object.hpp reads its maps.
class ProgramWriter {
 public:
  explicit ProgramWriter(const Pipeline& pipeline)
      : pipeline_(pipeline), features_(pipeline.schema.features) {
    if (reads_headers()) check_integer_features(pipeline.schema, "XDP");
    const auto request = wire_bytes(pipeline.schema);
    limits::request_bytes.check(request);
    limits::reply_growth.check(std::max(reply_bytes(), request) - request);
  }

  /// `write_model` writes the function `model`, which reads and writes Slots.
  void write(Writer& out, const std::string& name, std::size_t slots,
             const std::function<void()>& write_model) const {
    out.raw("// An XDP program, written by innet.");
    out.raw(prelude_text);
    out.line();
    write_maps(out, slots);
    out.line();
    out.open("struct fields");
    for (const PacketField& field : packet_fields) out.line("u64 ", member(field.name), ";");
    out.line("// Each is all ones if the packet has that part, and otherwise 0.");
    out.line("u64 has_ether_type, has_vlan, has_ip, has_ipv4, has_ipv6;");
    out.line("u64 has_ports, has_tcp_ports, has_udp_ports, has_tcp, has_udp;");
    out.close(";");
    out.raw(parser_text);
    out.line();
    write_read_fields(out);
    out.line();
    write_read_request(out);
    out.line();
    write_model();
    out.raw(handler_text);
    out.line();
    out.open("__attribute__((section(\"xdp\"))) int ", name, "_xdp(struct xdp_md *context)");
    out.line("return handle(context);");
    out.close();
  }

 private:
  bool classifies() const { return !pipeline_.classes.empty(); }
  std::size_t reply_bytes() const { return classifies() ? 4 : 8 * pipeline_.outputs.size(); }

  bool reads_headers() const {
    const auto has_field = [](const Feature& feature) { return !feature.field.empty(); };
    return classifies() && std::all_of(features_.begin(), features_.end(), has_field);
  }

  static bool depends_on_tags(const Feature& feature) {
    return !find_packet_field(feature.field)->needs_ip();
  }

  /// The member of `struct fields` that says whether a packet has the part.
  static std::string_view presence_of(PacketPart part) {
    constexpr std::array members{
        "",       "has_ether_type", "has_vlan",      "has_ip",        "has_ipv4", "has_ipv6",
        "has_ip", "has_ports",      "has_tcp_ports", "has_udp_ports", "has_tcp",  "has_udp"};
    static_assert(members.size() == static_cast<std::size_t>(PacketPart::udp) + 1,
                  "in the order of PacketPart");
    return members.at(static_cast<std::size_t>(part));
  }

  static std::string member(std::string_view field) { return identifier_part(field); }

  void write_maps(Writer& out, std::size_t slots) const {
    const auto classes = classifies() ? pipeline_.classes : std::vector<std::string>{"answered"};
    out.line("#define FEATURES ", features_.size());
    out.line("#define CLASSES ", classes.size());
    out.line("#define REQUEST_BYTES ", wire_bytes(pipeline_.schema));
    out.line("#define REPLY_BYTES ", reply_bytes());
    out.line("#define READS_HEADERS ", reads_headers() ? 1 : 0);
    out.line("#define ONLY_IP ", labels_only_ip(pipeline_.schema) ? 1 : 0);
    out.line("#define SLOTS ", slots);
    out.raw(maps_text);
    std::string names;
    for (const auto& name : classes) names += concat(name.size(), ":", name);
    out.line("// Each class's name, after its length and a colon.");
    out.line("const char innet_classes[] __attribute__((section(\".rodata.classes\"), used)) =");
    write_bytes(out, names);
    if (!reads_headers() || !std::any_of(features_.begin(), features_.end(), depends_on_tags))
      return;
    out.line("// Its presence tells a loader that the features change if a card strips VLAN tags.");
    out.line("const char innet_needs_tags __attribute__((section(\".rodata.tags\"), used)) = 1;");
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
    out.line("// These put the features' keys in the first slots, and give 0 if all are in range.");
    out.open("INLINE u64 read_fields(const struct fields *f, volatile u64 *slot)");
    out.line("u64 key = 0, bad = 0;");
    for (std::size_t f = 0; f < features_.size() && reads_headers(); ++f) {
      const PacketField& field = *find_packet_field(features_[f].field);
      const auto zero = *features_[f].type.key(0);
      write_key(out, f, concat("f->", member(field.name), zero == 0 ? "" : concat(" + ", zero)),
                largest_value(field) + zero, valid_numbers(features_[f]));
      if (!reads_as_missing(pipeline_.schema, features_[f])) continue;
      out.line("slot[", f, "] = key | (~f->", presence_of(field.part), " & ",
               features_[f].type.last_key(), ");  // Missing.");
    }
    out.line("return (void)key, bad;");
    out.close();
  }

  void write_read_request(Writer& out) const {
    out.open("INLINE u64 read_request(const u8 *bytes, volatile u64 *slot)");
    out.line("u64 key, bad = 0;");
    for (std::size_t f = 0, at = 0; f < features_.size(); ++f) {
      const FeatureType& type = features_[f].type;
      const auto bits = to_index(8 * wire_bytes(type));
      auto key = concat("be", bits, "(bytes + ", at, ")");
      if (type.is_float()) key = concat(bits == 64 ? "double_key(" : "float_key(", key, ")");
      if (type.is_signed()) key = concat("(", key, " + ", *type.key(0), ") & ", low_bits(bits));
      write_key(out, f, key, keys_end(bits) - 1, key_range(features_[f]));
      at += wire_bytes(type);
    }
    out.line("return (void)key, bad;");
    out.close();
  }

  const Pipeline& pipeline_;
  const std::vector<Feature>& features_;
};

}  // namespace innet::detail::xdp
