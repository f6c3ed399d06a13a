#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <innet/codegen/common/header_features.hpp>
#include <innet/codegen/common/writer.hpp>

namespace innet::detail::xdp {

/// Writes the code for the packet fields that a schema has, which targets/xdp/parser.h calls.
///
/// The parser keeps only whole bytes, and a field is cut from them afterwards. So the fields of one
/// byte, such as TCP's flags, share a register or a place on the 512-byte stack.
class FieldWriter {
 public:
  /// `more` are fields that the program needs beside its features.
  FieldWriter(const Schema& schema, const std::vector<const PacketField*>& more) {
    for (const PacketField* field : more) keep(*field);
    for (const Feature& feature : schema.features) {
      const PacketField* const field = find_packet_field(feature.field);
      if (field == nullptr) continue;
      if (reads_as_missing(schema, feature)) tested_.insert(field->part);
      keep(*field);
    }
  }

  /// For `struct fields`.
  void declare_members(Writer& out) const {
    for (const auto& member : members_) out.line("u64 ", member.first, ";");
  }

  void write_functions(Writer& out) const {
    for (std::size_t p = 0; p < part_names.size(); ++p) {
      const auto part = static_cast<PacketPart>(p);
      if (!has_places(part)) continue;
      out.line();
      out.open("INLINE void keep_", name_of(part), "(struct fields *f, const u8 *h, u64 present)");
      if (tested_.contains(part)) out.line(presence_of(part), " = present;");
      for (const auto& [name, values] : members_) {
        if (values.contains(part)) out.line("f->", name, " = ", values.at(part), " & present;");
      }
      out.close();
    }
  }

  /// A C expression for the field, which is 0 if the packet lacks it. So is a state field, until
  /// the packet is tracked.
  static std::string value_of(const PacketField& field) {
    if (field.derived == Derived::state) return "0";
    const auto kept = concat("f->", member(field));
    return has_places(field.part) ? cut(kept, field.place) : kept;
  }

  /// All ones if the packet has the part, and otherwise 0.
  static std::string presence_of(PacketPart part) {
    return concat("f->has_", name_of(part == PacketPart::protocol ? PacketPart::ip : part));
  }

 private:
  void keep(const PacketField& field) {
    for (const Place& at : {field.place, field.in_ipv6}) {
      if (at.width == 0) continue;
      const auto load = concat("be", 8 * at.bytes(), "(h + ", at.first / 8, ")");
      members_[member(field)][at.part] = field.part == PacketPart::ip ? cut(load, at) : load;
    }
  }

  /// A field of both IP versions lies in two places, so it is cut at once and has its own member.
  static std::string member(const PacketField& field) {
    const Place& at = field.place;
    if (!has_places(field.part)) return identifier_part(field.name);
    return concat(name_of(at.part), "_", at.first / 8, "_to_", at.first / 8 + at.bytes());
  }

  static std::string cut(std::string bytes, const Place& at) {
    if (at.bits_after() > 0) bytes = concat("(", bytes, " >> ", at.bits_after(), ")");
    if (at.first % 8 > 0) bytes = concat("(", bytes, " & ", low_bits(at.width), ")");
    return at.shift > 0 ? concat("(", bytes, " << ", at.shift, ")") : bytes;
  }

  /// By a member's name, its value in each part that gives it one.
  std::map<std::string, std::map<PacketPart, std::string>> members_;
  /// The parts whose presence is read. Clang does not always remove a store to any other's.
  std::set<PacketPart> tested_{PacketPart::vlan};
};

}  // namespace innet::detail::xdp
