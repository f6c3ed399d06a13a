#pragma once

#include <string>
#include <vector>

#include <innet/codegen/p4/common.hpp>
#include <innet/codegen/p4/members.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/pipeline/stages/lower.hpp>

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

/// Where the fields of a lowered pipeline are. One that egress needs lives in the bridge header
/// from the start, so that no stage goes to copying it there.
class Layout {
 public:
  enum class Home { ingress, bridge, egress };

  explicit Layout(const Pipeline& lowered) : homes_(lowered.fields.size(), Home::ingress) {
    for (const Step& step : lowered.egress) {
      for (const FieldId field : ids_written(step)) homes_[field] = Home::egress;
    }
    const auto bridged = bridged_fields(lowered);
    const auto widths = stored_widths(lowered);
    for (FieldId f = 0; f < widths.size(); ++f) {
      if (bridged[f]) homes_[f] = Home::bridge;
      const auto width = lowered.fields[f].width;
      values_.push_back(
          {concat(bridged[f] ? "hdr.bridge." : "meta.", p4::variable_for(lowered.fields[f])),
           widths[f], widths[f] - width, width});
    }
  }

  /// The bits that hold a field's value. For the target of a less, that is the sign bit.
  const Slice& value(std::uint64_t field) const { return values_[field]; }
  /// All the bits that store a field. For the target of a less, that is the whole difference.
  Slice whole(std::uint64_t field) const { return {value(field).field, value(field).field_width}; }

  std::vector<FieldId> fields_in(Home home) const {
    std::vector<FieldId> fields;
    for (FieldId f = 0; f < homes_.size(); ++f) {
      if (homes_[f] == home) fields.push_back(f);
    }
    return fields;
  }

 private:
  std::vector<Home> homes_;
  std::vector<Slice> values_;
};

}  // namespace innet::detail::tna
