#pragma once

#include <string>
#include <vector>

#include <innet/codegen/tna/layout.hpp>
#include <innet/pipeline/stages/frame_keys.hpp>

namespace innet::detail::tna {

/// Writes what makes keys of a request's features. The parser puts each feature where its key will
/// be, and a stage changes it in place. So none is held twice, or tied to a header's containers.
class RequestWriter {
 public:
  RequestWriter(Writer& out, const Pipeline& lowered, const Layout& layout)
      : out_(out),
        features_(lowered.schema.features),
        layout_(layout),
        held_(held_keys(lowered)),
        signs_(sign_tables(lowered.schema, held_)) {}

  /// A state ends before a feature that has spare bits, to check them.
  void write_states() const {
    std::size_t state = 0;
    FieldId checked_to = 0;
    out_.open("state features0");
    for (FieldId f = 0; f < features_.size(); ++f) {
      if (f >= checked_to && spare_bits(f) > 0) {
        checked_to = check_spare_bits(f, concat("features", ++state));
        out_.close();
        out_.open("state features", state);
      }
      const auto width = p4::request_width(features_[f]);
      if (held_[f]) {
        const Slice sent{concat("packet.lookahead<", p4::bits(width), ">()"), width};
        write_copy(out_, layout_.value(f), sent);
      }
      out_.line("packet.advance(", width, ");", p4::comment_on(features_[f]));
    }
    out_.line("transition whole_request;");
    out_.close();
  }

  void add_biases() const {
    for (FieldId f = 0; f < features_.size(); ++f) {
      if (!held_[f] || !features_[f].type.is_signed()) continue;
      const auto key = layout_.value(f).text();
      out_.line(key, " = ", key, " ^ ", features_[f].type.key(0).value(), ";");
    }
  }

  /// The key of an f32 is its bits with the sign set, and all flipped if it is negative.
  void declare_sign_tables() const {
    for (std::size_t t = 0; t < signs_.size(); ++t) {
      const auto& floats = signs_[t].features;
      std::vector<std::string> words(floats.size());
      for (std::size_t i = 0; i < floats.size(); ++i) words[i] = concat("bit<32> m", i);
      out_.line();
      out_.open("action flip", t, "(", join(words, ", "), ")");
      for (std::size_t i = 0; i < floats.size(); ++i) {
        const auto key = layout_.value(floats[i]).text();
        out_.line(key, " = ", key, " ^ m", i, ";");
      }
      out_.close();
      out_.open("table float_keys", t);
      out_.open("key =");
      for (const FieldId f : floats)
        out_.line(layout_.value(f).part(31, 1).text(), ": exact @name(\"sign", f, "\");");
      out_.close();
      out_.line("size = ", 1U << floats.size(), ";");
      out_.line("actions = { flip", t, "; }");
      out_.open("const entries =");
      for (unsigned signs = 0; signs >> floats.size() == 0; ++signs) {
        auto masks = words;
        for (std::size_t i = 0; i < floats.size(); ++i) {
          words[i] = concat(signs >> i & 1U);
          masks[i] = words[i] == "1" ? "0xffffffff" : "0x80000000";
        }
        out_.line("(", join(words, ", "), "): flip", t, "(", join(masks, ", "), ");");
      }
      out_.close();
      out_.close();
    }
  }

  void apply_sign_tables() const {
    for (std::size_t t = 0; t < signs_.size(); ++t) out_.line("float_keys", t, ".apply();");
  }

 private:
  unsigned spare_bits(FieldId f) const {
    return p4::request_width(features_[f]) - features_[f].type.width();
  }

  /// Goes to `next` if the spare bits of feature `f` are right, and those of any others that the
  /// same four bytes have. Returns the first feature that it leaves unchecked.
  FieldId check_spare_bits(FieldId f, const std::string& next) const {
    const auto select = [&](unsigned width) {
      out_.open("transition select(packet.lookahead<", p4::bits(width), ">())");
    };
    if (features_[f].type.is_signed()) {  // They repeat its sign.
      select(spare_bits(f) + 1);
      out_.line("0: ", next, ";");
      out_.line(low_bits(spare_bits(f) + 1), ": ", next, ";");
      out_.close();
      return f + 1;
    }
    std::uint64_t mask = 0;
    unsigned width = 0;
    for (unsigned at = 0; at < 32 && f < features_.size() && !features_[f].type.is_signed(); ++f) {
      if (const auto spare = spare_bits(f); spare > 0) {
        mask = mask << (at + spare - width) | low_bits(spare);
        width = at + spare;
      }
      at += p4::request_width(features_[f]);
    }
    select(width);
    out_.line("0 &&& ", mask, ": ", next, ";");
    out_.close();
    return f;
  }

  Writer& out_;
  const std::vector<Feature>& features_;
  const Layout& layout_;
  std::vector<bool> held_;
  std::vector<SignTable> signs_;
};

}  // namespace innet::detail::tna
