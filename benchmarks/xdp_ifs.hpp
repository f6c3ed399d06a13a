#pragma once

#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <innet/codegen/xdp/program.hpp>
#include <innet/mapping/trees/encode.hpp>
#include <innet/pipeline/graph.hpp>

namespace benchmark {

namespace detail = innet::detail;

/// Trees as nested `if`s in innet's XDP program, with the same parser, integer thresholds and
/// fixed-point scores. Each leaf adds constants to the sums, which are variables.
///
/// The kernel's verifier would follow every path through all the trees if it could foresee their
/// comparisons. So the sums start from a zero that it cannot see, and the features are read anew:
/// by each tree, into variables, or with `read_at_splits` by each split.
class IfsWriter {
 public:
  IfsWriter(const innet::Model& model, bool read_at_splits) : read_at_splits_(read_at_splits) {
    if (!detail::is_of_trees(model)) return;
    // A table with no entries stands for each tree, so that the sums have something to add.
    const auto keep = [&](innet::Graph& graph, const auto& trees, auto results, innet::MatchKind) {
      for (const detail::TreeResults& tree : results) {
        innet::Table table{detail::concat("tree_", graph.ingress.size()), {}, tree.fields};
        for (const auto& values : tree.of_node) {
          if (!values.empty()) table.actions.push_back(values);
        }
        graph.append(std::move(table));
      }
      trees_ = trees;
      results_ = std::move(results);
    };
    frame_ = innet::lower(detail::map_trees(detail::forest_of(model), {}, keep));
  }

  bool has_trees() const { return !trees_.empty(); }

  std::string source() {
    const auto inputs = frame_.schema.features.size();
    detail::xdp::ProgramWriter(frame_).write(out_, "ifs", inputs + 2, [&] {
      out_.line("#define PART INLINE");
      out_.open("INLINE void model(volatile u64 *slot)");
      out_.line("const u64 zero = slot[", inputs + 1, "];");
      for (auto f = inputs; f < frame_.fields.size(); ++f) {
        out_.line("__attribute__((unused)) u64 x", f, " = zero;");
      }
      const auto decision = start_sums();
      for (std::size_t t = 0; t < trees_.size(); ++t) write_tree(t);
      for (const auto& line : decision) out_.line(line);
      out_.line("slot[", inputs, "] = x", frame_.outputs[0].field, ";");
      out_.close();
    });
    return text_.str();
  }

 private:
  static std::string operand(innet::Operand x) {
    return x.is_field ? detail::concat("x", x.value) : detail::concat(x.value);
  }

  /// Notes which sum each score adds to, and returns the lines of the argmax.
  std::vector<std::string> start_sums() {
    std::vector<std::string> decision;
    for (const innet::Step& step : frame_.ingress) {
      if (std::holds_alternative<innet::Table>(step)) continue;
      const auto& [op, target, a, b, c] = std::get<innet::Alu>(step);
      const auto start = detail::concat("x", target, " = ", operand(a));
      if (op == innet::Alu::Op::add) {
        if (!a.is_field) out_.line(start, " + zero;");
        if (b.is_field) sum_of_[b.value] = target;
      } else if (op == innet::Alu::Op::less) {
        decision.push_back(detail::concat(start, " < ", operand(b), ";"));
      } else {
        decision.push_back(detail::concat(start, " ? ", operand(b), " : ", operand(c), ";"));
      }
    }
    return decision;
  }

  void write_tree(std::size_t t) {
    out_.open("");
    std::set<std::uint32_t> features;
    for (const auto& node : trees_[t]) {
      if (!node.leaf && !read_at_splits_ && features.insert(node.feature).second) {
        out_.line("const u64 x", node.feature, " = slot[", node.feature, "];");
      }
    }
    write_node(trees_[t], results_[t], 0);
    out_.close();
  }

  void write_node(const detail::KeyTree& tree, const detail::TreeResults& results,
                  std::uint32_t id) {
    const auto& node = tree[id];
    if (node.leaf) {
      for (std::size_t i = 0; i < results.fields.size(); ++i) {
        const auto sum = sum_of_.find(results.fields[i]);
        out_.line("x", sum == sum_of_.end() ? results.fields[i] : sum->second,
                  sum == sum_of_.end() ? " = " : " += ", results.of_node[id][i], ";");
      }
      return;
    }
    const auto& left = tree[id + 1].keys.edges();
    if (left.back() > tree[node.right].keys.edges()[0]) detail::fail("a split is no threshold");
    out_.open("if (", read_at_splits_ ? "slot[" : "x", node.feature, read_at_splits_ ? "]" : "",
              " < ", left.back(), ")");
    write_node(tree, results, id + 1);
    out_.reopen("else");
    write_node(tree, results, node.right);
    out_.close();
  }

  bool read_at_splits_;
  innet::Pipeline frame_;  ///< All but the trees.
  std::vector<detail::KeyTree> trees_;
  std::vector<detail::TreeResults> results_;
  std::map<std::uint64_t, innet::FieldId> sum_of_;
  std::ostringstream text_;
  detail::Writer out_{text_};
};

}  // namespace benchmark
