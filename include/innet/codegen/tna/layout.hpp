#pragma once

#include <string>
#include <vector>

#include <innet/codegen/p4/common.hpp>
#include <innet/codegen/p4/members.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/pipeline/stages/schedule.hpp>

namespace innet::detail::tna {

using p4::Slice;

/// The tables and steps that the program has.
inline Pipeline lowered(const Pipeline& pipeline, const std::string& name, const Profile& profile) {
  constexpr std::size_t range_bits = 20;  // The widest field that either Tofino matches by range.
  p4::check_emittable(pipeline, name);
  check_narrow_features(pipeline.schema, "p4-tna");
  return lower_to_stages(pipeline, std::min(profile.range_bits, range_bits));
}

/// Writes `to = from + addend` in as many low bits as both have. The rest of `to` stays as it is.
inline void write_copy(Writer& out, const Slice& to, const Slice& from, std::uint64_t addend = 0) {
  const auto width = std::min(to.width, from.width);
  out.line(to.part(0, width).text(), " = ", from.part(0, width).text(),
           addend == 0 ? "" : concat(" + ", p4::constant(width, addend)), ";");
}

/// Where the values of a schedule are. A variable that egress needs lives in the bridge header from
/// the start, so that no stage goes to copying it there.
class Layout {
 public:
  enum class Home { ingress, bridge, egress };

  /// The names of the struct and the header that hold the variables.
  struct Holders {
    std::string_view metadata;
    std::string_view bridge;
  };

  explicit Layout(const Schedule& schedule, Holders holders = {"meta", "hdr.bridge"})
      : schedule_(schedule), holders_(holders) {}

  /// The bits that hold a value. For the result of a less, that is the sign bit.
  Slice value(std::uint64_t field) const {
    const auto& own = schedule_.values[field];
    return whole(field).part(own.first, own.width);
  }

  /// Whether arithmetic holds an output to containers of that size.
  bool is_computed_in_32_bits(FieldId output) const {
    const auto& [variables, of_value] = schedule_.storage;
    const auto& [ingress, egress] = variables[of_value[schedule_.values[output].base]].uses;
    const auto& set = (egress ? egress : ingress).value().set;
    return set.has_instructions && set.container == 32;
  }

  /// All of the variable that stores a value. For the result of a less, that is the difference.
  Slice whole(std::uint64_t field) const {
    const auto& [variables, of_value] = schedule_.storage;
    const auto& variable = variables[of_value[schedule_.values[field].base]];
    return {path_of(variable), variable.width};
  }

  /// As the members of a struct or of the bridge header.
  void declare(Writer& out, Home home, bool with_pragmas = true) const {
    for (const stages::Variable& variable : schedule_.storage.variables) {
      if (home_of(variable) != home) continue;
      const auto width = variable.width;
      const auto padded = width > 16 ? round_up(width, 8) : container_bits(width);
      if (home == Home::bridge && padded > width)
        out.line("@padding ", p4::bits(padded - width), " padding_", variable.name, ";");
      if (with_pragmas) write_pragmas(out, variable);
      out.line(p4::bits(width), " v_", variable.name, ";");
    }
  }

  /// A move of some bits counts on the others being 0.
  void clear(Writer& out, Home home) const {
    for (const stages::Variable& variable : schedule_.storage.variables) {
      if (home_of(variable) == home) out.line(path_of(variable), " = 0;");
    }
  }

  std::string path_of(const stages::Variable& variable) const {
    const bool in_header = home_of(variable) == Home::bridge;
    return concat(in_header ? holders_.bridge : holders_.metadata, ".v_", variable.name);
  }

  /// These hold the compiler to the containers that the estimate counted. Left alone, it packs
  /// variables that different tables write into one, and those tables then need a stage each.
  /// `place` is their first two arguments.
  static std::vector<std::string> pragmas_for(const stages::Variable& variable, std::size_t section,
                                              const std::string& place) {
    const auto& use = variable.uses.at(section);
    if (!use) return {};
    std::vector<std::string> pragmas;
    const auto container = use->set.container;
    const bool in_header = home_of(variable) == Home::bridge;
    const bool fills = variable.width % container == 0;
    if (variable.is_whole && (fills || !in_header))
      pragmas.push_back(concat("@pa_atomic(", place, ")"));
    if (variable.is_key) return pragmas;
    if (use->set.in_headers == 0 && (fills || !in_header))
      pragmas.push_back(concat("@pa_container_size(", place, ", ", container, ")"));
    if (!in_header && (!fills || use->set.in_headers > 0))
      pragmas.push_back(concat("@pa_solitary(", place, ")"));
    return pragmas;
  }

 private:
  static Home home_of(const stages::Variable& variable) {
    return !variable.uses[1] ? Home::ingress : variable.uses[0] ? Home::bridge : Home::egress;
  }

  void write_pragmas(Writer& out, const stages::Variable& variable) const {
    for (std::size_t section = 0; section < variable.uses.size(); ++section) {
      const auto place =
          concat(section == 0 ? "\"ingress" : "\"egress", "\", \"", path_of(variable), '"');
      for (const auto& pragma : pragmas_for(variable, section, place)) out.line(pragma);
    }
  }

  const Schedule& schedule_;
  Holders holders_;
};

}  // namespace innet::detail::tna
