#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/generated/cuda.hpp>
#include <innet/pipeline/flat/flatten.hpp>

namespace innet::detail::cuda {

/// Writes a pipeline's flat program as data, so that the kernel's size does not grow with it.
class PipelineWriter {
 public:
  PipelineWriter(Writer& out, const Pipeline& pipeline)
      : out_(out), pipeline_(pipeline), program_(flat::flatten(graph_of(pipeline))) {}

  void run(const std::string& name) {
    out_.fill(generated::cuda_pipeline_cu,
              {{"NAME", name},
               {"SUMMARY", [&] { write_summary(); }},
               {"DETAIL_HOST_DEVICE", "ANYWHERE"},
               {"RESULT_TYPE", classifies() ? "int32_t" : "double"},
               {"INVALID", classifies() ? "-1" : "NAN"},
               {"LINK", link_names.at(static_cast<std::size_t>(pipeline_.link))},
               {"FEATURES", pipeline_.schema.features.size()},
               {"OUTPUTS", program_.outputs.size()},
               {"STEPS", program_.steps.size()},
               {"SLOTS", program_.slots},
               {"MOST_THREADS", flat::threads_for(SIZE_MAX, program_.slots)},
               {"ARRAY_MEMBERS", [&] { declare_arrays(); }},
               {"ARRAYS", [&] { write_arrays(); }}});
  }

 private:
  bool classifies() const { return !pipeline_.classes.empty(); }

  void write_summary() {
    for (const Feature& feature : pipeline_.schema.features) {
      const auto& range = feature.range;
      out_.line("//   ", quote(feature.name), ", ", feature.type.name(),
                range ? concat(", from ", range->min, " to ", range->max) : "",
                has_range_or_missing(feature) ? ", or NaN" : "");
    }
    if (!classifies()) {
      out_.line("// Its results are values, ", program_.outputs.size(),
                " a row, which are NaN if a feature is outside its type or range.");
      return;
    }
    out_.line("// Its result is a class, or -1 if a feature is outside its type or range:");
    for (std::size_t i = 0; i < pipeline_.classes.size(); ++i) {
      out_.line("//   ", i, " is ", quote(pipeline_.classes[i]));
    }
  }

  /// Calls `visit(type, name, items)` for each member of the source's Arrays.
  template <class Visit>
  void for_each_array(const Visit& visit) const {
    visit("Input", "inputs", flat::inputs_of(pipeline_.schema));
    visit("Step", "steps", program_.steps);
    visit("Table", "tables", program_.tables);
    visit("Branch", "branches", program_.branches);
    visit("uint32_t", "numbers", program_.numbers);
    visit("uint64_t", "words", program_.words);
    visit("Output", "outputs", program_.outputs);
  }

  void declare_arrays() {
    for_each_array([&](const char* type, const char* name, const auto& items) {
      out_.line(type, " ", name, "[", std::max<std::size_t>(1, items.size()), "];");
    });
  }

  void write_arrays() {
    for_each_array([&](const char* /*type*/, const char* name, const auto& items) {
      out_.line("{  // ", name);
      std::string line;
      for (const auto& item : items) {
        line += text(item) + ',';
        if (line.size() > 64) out_.line(std::exchange(line, {}));
      }
      out_.line(line, "},");
    });
  }

  template <class... Parts>
  static std::string braces(const Parts&... parts) {
    return concat("{", join(std::array{text(parts)...}, ","), "}");
  }

  static std::string text(std::string_view word) { return std::string(word); }
  static std::string text(bool truth) { return truth ? "1" : "0"; }
  static std::string text(std::uint32_t number) { return concat(number); }
  static std::string text(std::uint64_t number) { return concat(number, number >> 63U ? "u" : ""); }
  static std::string text(double number) {
    const auto digits = concat(number);
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }
  static std::string text(const Operand& x) { return braces(x.is_field, x.value); }
  static std::string text(const Output& x) { return braces(x.field, x.scale, x.offset); }
  static std::string text(const flat::Input& x) {
    return braces(x.float_bits, x.zero, x.first, x.last, x.missing, x.min, x.max);
  }
  static std::string text(const flat::Branch& x) {
    return braces(x.mask, x.low, x.span, x.slot, braces(x.next[0], x.next[1]));
  }
  static std::string text(const flat::Step& x) {
    constexpr std::array ops{"add",      "less",      "select",     "bit_and",    "xnor",
                             "popcount", "first_set", "shift_left", "shift_right"};
    const auto op = concat("Op::", ops.at(static_cast<std::size_t>(x.op)));
    return braces(x.is_table, op, x.target, x.mask, x.a, x.b, x.c);
  }
  static std::string text(const flat::Table& x) {
    constexpr std::array indexes{"direct", "search", "tree"};
    const auto index = concat("Index::", indexes.at(static_cast<std::size_t>(x.index)));
    return braces(index, x.slot, x.first, x.count, x.base, x.outputs, x.first_target,
                  x.first_value);
  }

  Writer& out_;
  const Pipeline& pipeline_;
  flat::Program program_;
};

}  // namespace innet::detail::cuda
