#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/xdp/slots.hpp>

namespace innet::detail::xdp {

/// Recent answers, in slots of each processor's own. Packets whose features lie in the same
/// intervals get the same answer, so one that is like a recent one skips the rest of the model.
///
/// An entry is one word: a bit that marks it as used, all that the model needs to know of the
/// features, and at the bottom the outputs. All but the outputs is the key, which is compared
/// whole.
class Memo {
 public:
  static constexpr unsigned place_bits = 11;
  /// One for each entry, and a first for the key of the packet in hand.
  static constexpr std::size_t slots = 1 + (std::size_t{1} << place_bits);

  /// Adds the nodes of the key to `code`, if an entry fits a word and a hit spares enough work.
  static std::optional<Memo> add_to(Code& code, std::size_t inputs) {
    Memo memo;
    for (const Term output : code.outputs) {
      memo.output_shifts_.push_back(memo.output_shifts_.back() + width_for(output.largest));
    }
    const auto terms = summary(code);
    unsigned shift = memo.output_shifts_.back();
    unsigned bits = shift;
    for (const Term term : terms) bits += width_for(term.largest);
    if (bits > 63 || terms.empty()) return std::nullopt;

    code.turn = 0;
    Term key = constant(std::uint64_t{1} << bits);
    for (const Term term : terms) {
      key = code.apply(Op::bit_or, key, code.apply(Op::shift_left, term, constant(shift)));
      shift += width_for(term.largest);
    }
    code.memo_key = key;
    const auto order = code.schedule();
    const auto at =
        static_cast<std::size_t>(std::find(order.begin(), order.end(), key.node) - order.begin());
    const bool fits = at < part_size && Slots(code, order, inputs).count + slots <= most_slots;
    if (fits && order.size() - at >= least_spared) return memo;
    code.memo_key = {};
    return std::nullopt;
  }

  /// On a hit, it writes the outputs and returns 1 from the function. `first` is the memo's first
  /// slot, and `outputs` the outputs'.
  void write_lookup(Writer& out, const std::string& key, std::size_t first,
                    std::size_t outputs) const {
    out.line("LET(u64, known, ", entry(key, first), " ^ ", key, ");");
    out.open("if (known < ", std::uint64_t{1} << output_shifts_.back(), "ull)");
    for (std::size_t i = 0; i + 1 < output_shifts_.size(); ++i) {
      out.line("slot[", outputs + i, "] = known >> ", output_shifts_[i], " & ",
               low_bits(output_shifts_[i + 1] - output_shifts_[i]), "ull;");
    }
    out.line("return 1;");
    out.close();
    out.line("slot[", first, "] = ", key, ";");
  }

  /// For after a miss, once the outputs are in their slots.
  void write_store(Writer& out, std::size_t first, std::size_t outputs) const {
    std::string word = "key";
    for (std::size_t i = 0; i + 1 < output_shifts_.size(); ++i) {
      word += concat(" | slot[", outputs + i, "] << ", output_shifts_[i]);
    }
    out.line("const u64 key = slot[", first, "];");
    out.line(entry("key", first), " = ", word, ";");
  }

 private:
  /// Operations. Fewer take no longer than a look in the memo and a branch that goes wrong.
  static constexpr std::size_t least_spared = 64;
  static constexpr std::size_t most_slots = limits::slots.most;

  /// The summaries and inputs that are first met on the ways back from the outputs. Whichever
  /// nodes are marked as summaries, the outputs depend on these alone.
  static std::vector<Term> summary(const Code& code) {
    std::map<std::uint32_t, Term> met;
    std::vector<Term> terms;
    const auto meet = [&](Term x) {
      if (!x.is_constant()) met.emplace(x.node, x);
    };
    for (const Term output : code.outputs) meet(output);
    while (!met.empty()) {
      const Term term = met.extract(std::prev(met.end())).mapped();
      if (code.is_summary(term)) {
        terms.insert(terms.begin(), term);
        continue;
      }
      meet(code.nodes[term.node].a);
      meet(code.nodes[term.node].b);
    }
    return terms;
  }

  /// Its place is by Fibonacci hashing.
  static std::string entry(const std::string& key, std::size_t first) {
    return concat("slot[", first + 1, " + (", key, " * 0x9e3779b97f4a7c15ull >> ", 64 - place_bits,
                  ")]");
  }

  std::vector<unsigned> output_shifts_{0};  ///< The last is the key's.
};

}  // namespace innet::detail::xdp
