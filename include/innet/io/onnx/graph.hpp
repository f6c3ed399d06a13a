#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/onnx/operators.hpp>

namespace innet::detail::onnx {

/// Follows a graph from its inputs to its outputs. The file must outlive it.
class Graph {
 public:
  explicit Graph(const File& file) : file_(file) {
    // First, so that an operator is refused by its own name, and not for what leads up to it.
    for (const auto& node : file.nodes) check_opset(operator_of(node).domain);
    for (const auto& [name, tensor] : file.constants) define(name, &tensor);
    read_inputs();
    for (std::size_t i = 0; i < file.nodes.size(); ++i) {
      const auto& node = file.nodes[i];
      const auto name = node.name.empty() ? concat(i) : quote(node.name);
      at_place(concat("node ", name, " (", node.op, ")"), [&] { evaluate(node); });
    }
  }

  /// The number of features and their names.
  const DraftBase& features() const { return features_; }

  Core take_core() {
    if (!core_) fail("the graph has neither trees nor a linear model");
    return std::move(core_).value();
  }

  const Value& value(std::string_view name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) fail("nothing gives ", quote(name), " before it is used");
    return found->second;
  }

 private:
  void check_opset(std::string_view domain) const {
    const auto found = file_.opsets.find(domain);
    if (found == file_.opsets.end()) {
      fail("the ONNX file is truncated or damaged: it has no opset for ",
           domain.empty() ? "ai.onnx" : domain);
    }
    if (domain == ml_domain && found->second > 5) {
      fail("opset ", found->second, " of ", domain, " is not supported; innet reads up to 5");
    }
  }

  /// The features are the inputs' columns, in order. Only several inputs say what those are called.
  void read_inputs() {
    std::size_t inputs = 0;
    for (const auto& [name, type, dims] : file_.inputs) {
      if (file_.constants.contains(name)) continue;
      ++inputs;
      if (!is_real(type) && !is_whole(type)) {
        fail("the input ", quote(name), " is of ", type_name(type), ", which is not supported");
      }
      if (dims.size() != 2 || dims[1] < 1) {
        fail("the input ", quote(name),
             " must have the shape [rows, columns], with its columns stated");
      }
      const auto width = static_cast<std::size_t>(dims[1]);
      limits::features.check(features_.features + width);
      limits::label_bytes.check(name.size());
      Columns columns{type};
      for (std::size_t c = 0; c < width; ++c) {
        features_.names.push_back(width == 1 ? std::string(name) : concat(name, "_", c));
        columns.all.push_back({to_index(features_.features++)});
      }
      if (type == Type::f32) columns.cast_to_f32();
      define(name, std::move(columns));
    }
    if (inputs < 2) features_.names.clear();
  }

  void evaluate(const NodeProto& proto) {
    const Operator& known = operator_of(proto);
    if (proto.inputs.size() > known.most_inputs) fail("it has too many inputs");
    std::vector<const Value*> inputs;
    inputs.reserve(proto.inputs.size());
    for (const auto name : proto.inputs) inputs.push_back(name.empty() ? nullptr : &value(name));
    Node node(proto, std::move(inputs));
    std::vector<Value> outputs;
    if (known.evaluate != nullptr) {
      outputs.push_back(known.evaluate(node));
    } else if (core_) {
      fail("it is a second model, and a graph may have only one");
    } else {
      outputs = std::move(core_.emplace(known.read_model(node)).outputs);
    }
    node.refuse_other_attributes();
    if (proto.outputs.size() > outputs.size()) fail("it has too many outputs");
    for (std::size_t i = 0; i < proto.outputs.size(); ++i) {
      if (!proto.outputs[i].empty()) define(proto.outputs[i], std::move(outputs[i]));
    }
  }

  /// A node of a few bytes can copy thousands of columns, so this counts them.
  void define(std::string_view name, Value value) {
    if (const auto* columns = std::get_if<Columns>(&value)) {
      for (const auto& column : columns->all) work_.add(1 + column.steps.size());
    }
    if (const auto* scores = std::get_if<Scores>(&value)) work_.add(scores->size());
    if (const auto* label = std::get_if<Label>(&value)) work_.add(label->classes.size());
    if (!values_.emplace(name, std::move(value)).second) fail(quote(name), " is given twice");
  }

  const File& file_;
  DraftBase features_;
  std::optional<Core> core_;
  std::map<std::string_view, Value> values_;
  Tally work_{limits::onnx_steps};
};

}  // namespace innet::detail::onnx
