#pragma once

#include <vector>

#include <innet/codegen/xdp/code.hpp>

namespace innet::detail::xdp {

/// Nodes in one C function. A jump has 16 bits, and clang's time grows with the square of this.
inline constexpr std::size_t part_size = 1'500;

/// Where each result is kept. BPF's stack is 512 bytes, so only a few at a time are variables.
/// The rest, and those that a later function reads, get slots in a per-CPU map.
/// The first slots hold the features' keys, and the next the outputs.
struct Slots {
  std::vector<std::uint32_t> of_node;  ///< `none` for a variable.
  std::size_t count;

  Slots(const Code& code, const std::vector<std::uint32_t>& order, std::size_t inputs)
      : of_node(code.nodes.size(), none), count(inputs + code.outputs.size()) {
    std::vector<std::size_t> last_read(code.nodes.size());  // As a position in `order`.
    for (std::size_t at = 0; at < order.size(); ++at) {
      for (const Term x : {code.nodes[order[at]].a, code.nodes[order[at]].b}) {
        if (!x.is_constant()) last_read[x.node] = at;
      }
    }
    for (const Term x : code.outputs) {
      if (!x.is_constant()) last_read[x.node] = order.size();
    }

    constexpr std::size_t most_variables = 19;
    std::size_t variables = 0;
    std::vector<std::uint32_t> free;
    for (std::size_t at = 0; at < order.size(); ++at) {
      const auto n = order[at];
      const Node& node = code.nodes[n];
      for (const Term x : {node.a, node.a.node == node.b.node ? Term{} : node.b}) {
        if (x.is_constant() || last_read[x.node] != at) continue;
        if (of_node[x.node] == none) {
          --variables;
        } else if (of_node[x.node] >= inputs) {
          free.push_back(of_node[x.node]);
        }
      }
      const bool is_brief = last_read[n] <= at + 3;  // At most three more, which are in registers.
      const bool in_part = last_read[n] / part_size == at / part_size;
      if (node.op == Op::input) {
        of_node[n] = to_index(node.b.largest);
      } else if (in_part && (is_brief || variables < most_variables)) {
        ++variables;
      } else if (free.empty()) {
        of_node[n] = to_index(count++);
      } else {
        of_node[n] = free.back();
        free.pop_back();
      }
    }
    limits::slots.check(count);
  }
};

}  // namespace innet::detail::xdp
