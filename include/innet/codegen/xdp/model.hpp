#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/branch_writer.hpp>
#include <innet/codegen/xdp/image.hpp>
#include <innet/codegen/xdp/memo.hpp>
#include <innet/codegen/xdp/slots.hpp>

namespace innet::detail::xdp {

/// Writes code as the C function `model`, which reads and writes Slots, and its arrays as `tables`.
/// If it takes several functions, PART makes the parser one too, so that their stacks do not add
/// up.
class ModelWriter {
 public:
  ModelWriter(Code code, std::size_t inputs)
      : code_(std::move(code)),
        memo_(Memo::add_to(code_, inputs)),
        order_(code_.schedule()),
        inputs_(inputs),
        slots_(code_, order_, inputs),
        image_(arrays_in_use()),
        reads_(code_.nodes.size()) {
    for (const auto n : order_) {
      if (code_.nodes[n].op == Op::load) ++reads_[code_.nodes[n].a.node];
    }
  }

  std::size_t slots() const { return slots_.count + (memo_ ? Memo::slots : 0); }

  /// `calls_more` says that the program has functions beside these, whose stacks need room.
  void write(Writer& out, bool calls_more) const {
    image_.write(out);
    const auto parts = order_.size() / part_size + 1;
    out.line();
    out.line("#define PART ",
             parts == 1 && !calls_more ? "INLINE" : "static __attribute__((noinline))");
    if (memo_) out.line("// A part gives 1 if it found the answer among the recent ones.");
    for (std::size_t part = 0; part < parts; ++part) {
      out.line();
      out.open("PART int part_", part, "(volatile u64 *slot)");
      out.line("LET(u64, t, (u64)tables);");
      std::set<std::uint32_t> rows;
      const auto end = std::min(order_.size(), (part + 1) * part_size);
      for (auto at = part * part_size; at < end; ++at) {
        write_node(out, order_[at], rows);
        if (memo_ && order_[at] == code_.memo_key.node) {
          memo_->write_lookup(out, text(code_.memo_key), slots_.count, inputs_);
        }
      }
      for (std::size_t i = 0; i < code_.outputs.size() && part + 1 == parts; ++i) {
        out.line("slot[", inputs_ + i, "] = ", text(code_.outputs[i]), ";");
      }
      out.line("return 0;");
      out.close();
    }
    out.line();
    out.open("INLINE void model(volatile u64 *slot)");
    for (std::size_t part = 0; part < parts; ++part) out.line("if (part_", part, "(slot)) return;");
    if (memo_) memo_->write_store(out, slots_.count, inputs_);
    out.close();
  }

 private:
  /// The others have no rows.
  std::vector<Array> arrays_in_use() const {
    std::vector<Array> arrays(code_.arrays.size(), Array{0});
    for (const auto n : order_) {
      const Node& node = code_.nodes[n];
      if (node.op == Op::row) arrays[node.b.largest] = code_.arrays[node.b.largest];
    }
    return arrays;
  }

  /// The most that the kernel's verifier, which does not read the tables, takes `x` to be.
  std::uint64_t seen(Term x, unsigned depth = 2) const {
    constexpr std::uint64_t unknown = low_bits(32);
    if (x.is_constant()) return std::min(x.largest, unknown);
    const Node& node = code_.nodes[x.node];
    if (slots_.of_node[x.node] != none || depth == 0) return unknown;
    if (node.op == Op::load) return std::min(low_bits(to_index(8 * node.bytes)), unknown);
    if (node.op == Op::shift_right) return std::min(ones >> node.b.largest, unknown);
    return node.op == Op::add ? seen(node.a, depth - 1) + seen(node.b, depth - 1) : unknown;
  }

  std::string text(Term x) const {
    if (x.is_constant()) return concat(x.largest, "ull");
    return slots_.of_node[x.node] == none ? concat("v", x.node)
                                          : concat("slot[", slots_.of_node[x.node], "]");
  }

  /// Where a row is, from the start of its array. The mask changes no index, and only shows the
  /// verifier that the row is within `tables`.
  std::string row_text(const Node& row, Term index) const {
    const Array& array = code_.arrays[row.b.largest];
    const auto step = array.stride() / array.unit;
    if (image_.starts[row.b.largest] + seen(index) * step + array.stride() <= image_.reach) {
      return concat(text(index), " * ", step);
    }
    const auto mask = (std::bit_ceil(array.rows) - 1) * array.unit;
    return concat("(", text(index), " & ", mask, ") * ", step);
  }

  /// What `row_text` leaves for each load to add. It is the start if that fits a load's 16 bits.
  std::size_t left_to_add(const Node& row) const {
    const auto start = image_.starts[row.b.largest];
    return start + code_.arrays[row.b.largest].stride() <= 0x8000 ? start : 0;
  }

  void write_row(Writer& out, std::uint32_t name, const Node& row, Term index) const {
    out.line("ROW(r", name, ", ", row_text(row, index), " + ",
             image_.starts[row.b.largest] - left_to_add(row), ");");
  }

  /// A map cannot keep a pointer, so a row's slot keeps its index. `rows` are the few of those that
  /// are read so often that this function keeps their addresses.
  std::string load_text(Writer& out, std::uint32_t n, std::set<std::uint32_t>& rows) const {
    const Node& load = code_.nodes[n];
    const Node& row = code_.nodes[load.a.node];
    auto name = load.a.node;
    if (slots_.of_node[name] != none && !rows.contains(name)) {
      if (reads_[name] >= 32 && rows.size() < 6) {
        rows.insert(name);
      } else {
        name = n;
      }
      write_row(out, name, row, load.a);
    }
    return concat("*(const u", 8 * load.bytes, " *)(r", name, " + ",
                  left_to_add(row) + load.b.largest, ")");
  }

  void write_node(Writer& out, std::uint32_t n, std::set<std::uint32_t>& rows) const {
    constexpr std::array signs{" + ", " - ", " * ", " & ", " | ", " ^ ", " << ", " >> "};
    const Node& node = code_.nodes[n];
    const bool in_slot = slots_.of_node[n] != none;
    if (node.op == Op::input) return;
    if (node.op == Op::row && !in_slot) return write_row(out, n, node, node.a);
    auto value = text(node.a);
    if (node.op == Op::load) {
      value = load_text(out, n, rows);
    } else if (node.op == Op::branch) {
      BranchWriter(out, code_, inputs_).write();
      value = "leaf";
    } else if (node.op == Op::sign) {
      value = concat("(long long)", value, " >> 63");
    } else if (node.op != Op::row) {
      value += concat(signs.at(static_cast<std::size_t>(node.op)), text(node.b));
    }
    if (in_slot) return out.line(text({n}), " = ", value, ";");
    out.line("LET(u64, v", n, ", ", value, ");");
  }

  Code code_;
  std::optional<Memo> memo_;
  std::vector<std::uint32_t> order_;
  std::size_t inputs_;
  Slots slots_;
  Image image_;
  std::vector<std::uint32_t> reads_;  ///< Of each row.
};

}  // namespace innet::detail::xdp
