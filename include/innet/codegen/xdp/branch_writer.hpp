#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/xdp/code.hpp>
#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail::xdp {

/// Writes `Code::branches` as C that sets the variable `leaf`.
class BranchWriter {
 public:
  BranchWriter(Writer& out, const Code& code, std::size_t inputs)
      : out_(out), code_(code), keys_(inputs) {}

  void write() {
    read_keys();
    out_.line("u64 leaf;");
    write_tree(0, to_index(code_.branches.size()));
  }

 private:
  static constexpr std::size_t registers = 5;
  /// So few tests cost less as arithmetic than they do as branches that sometimes go wrong.
  static constexpr std::size_t most_flat_tests = 3;

  /// The features that are tested most are read once, into registers.
  void read_keys() {
    std::vector<std::size_t> tests(keys_.size());
    for (const Branch& branch : code_.branches) {
      if (branch.feature != none) ++tests[branch.feature];
    }
    auto falling = identity_order(keys_.size());
    std::stable_sort(falling.begin(), falling.end(),
                     [&](auto a, auto b) { return tests[a] > tests[b]; });
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const auto f = falling[i];
      const bool is_kept = i < registers && tests[f] > 1;
      keys_[f] = is_kept ? concat("x", f) : concat("slot[", f, "]");
      if (is_kept) out_.line("const u64 x", f, " = slot[", f, "];");
    }
  }

  /// The tree that lies from `first` to before `end`.
  void write_tree(std::uint32_t first, std::uint32_t end) {
    const std::size_t tests = (end - first) / 2;
    if (tests <= (code_.has_64_bit_keys ? 0 : most_flat_tests)) {
      const auto leaf = flat_text(first);
      return out_.line("leaf = ", leaf, ";");
    }
    const auto& [feature, value, upper] = code_.branches[first];
    out_.open("if (", keys_[feature], " < ", value, "ull)");
    write_tree(first + 1, upper);
    out_.reopen("else");
    write_tree(upper, end);
    out_.close();
  }

  /// A tree as one expression. It first writes a mask for each test, from a difference's sign.
  std::string flat_text(std::uint32_t at) {
    const auto& [feature, value, upper] = code_.branches[at];
    if (feature == none) return concat(value, "ull");
    out_.line("LET(u64, m", at, ", (long long)(", keys_[feature], " - ", value, "ull) >> 63);");
    const auto low = flat_text(at + 1);
    const auto high = flat_text(upper);
    return concat("(", high, " + (m", at, " & (", low, " - ", high, ")))");
  }

  Writer& out_;
  const Code& code_;
  std::vector<std::string> keys_;  ///< How each feature is read.
};

}  // namespace innet::detail::xdp
