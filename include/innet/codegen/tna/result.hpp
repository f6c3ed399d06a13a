#pragma once

#include <string>
#include <vector>

#include <innet/codegen/tna/layout.hpp>

namespace innet::detail::tna {

/// Writes what puts the answer in a reply, or in a packet's source MAC. Either place is 0 already,
/// so an action has only one source for a container.
class ResultWriter {
 public:
  /// `in_mac` is the condition for a packet, or empty if none gets the answer there.
  ResultWriter(Writer& out, const Pipeline& lowered, const Layout& layout, std::string in_mac)
      : out_(out), pipeline_(lowered), layout_(layout), in_mac_(std::move(in_mac)) {
    // A reply swaps the MACs, which holds them to containers of 16 bits, and no instruction can
    // move bits between containers of two sizes. A hash that changes nothing can.
    const auto answer = lowered.outputs[0].field;
    if (in_mac_.empty() || !layout.is_computed_in_32_bits(answer)) return;
    const auto value = layout.value(answer).part(0, mac().width);
    for (unsigned first = 0; first < value.width; first += 16)
      hashed_.push_back(value.part(first, 16));
  }

  void declare() const {
    for (unsigned i = 0; i < hashed_.size(); ++i) {
      out_.line();
      out_.line("Hash<", p4::bits(hashed_[i].width), ">(HashAlgorithm_t.IDENTITY) to_mac_", i, ";");
      out_.open("action put_in_mac_", i, "()");
      out_.line(mac().part(16 * i, hashed_[i].width).text(), " = to_mac_", i, ".get({ ",
                hashed_[i].text(), " });");
      out_.close();
    }
  }

  void apply() const {
    out_.open("if (hdr.reply.isValid())");
    for (std::size_t i = 0; i < reply_outputs(pipeline_); ++i) {
      write_copy(
          out_,
          {concat("hdr.reply.", p4::result_member(pipeline_, i)), p4::result_width(pipeline_)},
          layout_.value(pipeline_.outputs[i].field));
    }
    if (!in_mac_.empty()) {
      out_.reopen(concat("else if (", in_mac_, ")"));
      if (hashed_.empty()) write_copy(out_, mac(), layout_.value(pipeline_.outputs[0].field));
      for (std::size_t i = 0; i < hashed_.size(); ++i) out_.line("put_in_mac_", i, "();");
    }
    out_.close();
  }

 private:
  Slice mac() const { return {"hdr.ethernet.source", 48, 0, p4::mac_bits(pipeline_)}; }

  Writer& out_;
  const Pipeline& pipeline_;
  const Layout& layout_;
  std::string in_mac_;
  std::vector<Slice> hashed_;  ///< The parts of the answer that reach the MAC through a hash.
};

}  // namespace innet::detail::tna
