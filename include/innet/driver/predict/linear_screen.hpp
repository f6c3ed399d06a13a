#pragma once

#include <algorithm>
#include <cfloat>
#include <optional>
#include <span>
#include <vector>

#include <innet/core/cpu.hpp>
#include <innet/driver/map.hpp>
#include <innet/engine/detail/isa.hpp>
#include <innet/engine/detail/terms/screen.hpp>
#include <innet/models/linear.hpp>

namespace innet::detail {

/// The engine's screen, for a linear classifier whose features take any number, as they do with no
/// schema. Its tables, if it has any, cover only a range, so the lines come from the model.
class LinearScreen {
 public:
  /// `schema` is the one that rows are read with. Nothing for any other model.
  static std::optional<LinearScreen> of(const Mapped& mapped, const Schema& schema,
                                        std::optional<Kernel> kernel) {
    const auto* model = ModelAccess::get<LinearModel>(mapped.model);
    if (model == nullptr || !mapped.options.is_default() || !model->stairs.empty() ||
        (model->rule != LinearRule::argmax && model->rule != LinearRule::above) ||
        !std::all_of(schema.features.begin(), schema.features.end(), takes_any_number))
      return std::nullopt;
    auto screen = screen_of(*model, mapped.pipeline.epsilon);
    if (!screen) return std::nullopt;
    return LinearScreen(*std::move(screen), choose_kernel(kernel));
  }

  /// `exact(row)` gives the label of a row whose scores are close, or whose values are not finite.
  template <class Value>
  void classify(std::span<const Value> rows, std::span<std::uint32_t> labels,
                const auto& exact) const {
    auto* run = engine::screen_rows<engine::Portable, Value>;
#if defined(__x86_64__)
    if (kernel_ == Kernel::avx2) run = engine::screen_rows<engine::Avx2, Value>;
#endif
    if (run(screen_, rows.data(), labels.size(), labels.data())) return;
    std::vector<double> row;
    for (std::size_t r = 0; r < labels.size(); ++r) {
      if (labels[r] != engine::no_label) continue;
      const auto own = rows.subspan(r * screen_.features, screen_.features);
      row.assign(own.begin(), own.end());
      labels[r] = exact(row);
    }
  }

 private:
  LinearScreen(engine::Screen screen, Kernel kernel)
      : screen_(std::move(screen)), kernel_(kernel) {}

  static bool takes_any_number(const Feature& feature) {
    const auto& range = feature.range;
    return feature.type.is_float() && feature.categories.empty() &&
           (!range || (range->min <= -FLT_MAX && range->max >= FLT_MAX));
  }

  /// Its labels are the model's, and those of tables whose scores are within `epsilon`.
  static std::optional<engine::Screen> screen_of(const LinearModel& model, double epsilon) {
    using Op = InputStep::Op;
    // In a binary model, class 0 competes with the score 0.
    const std::uint32_t first = model.rule == LinearRule::above ? 1 : 0;
    std::vector<engine::Line> lines;
    lines.reserve(model.classes.size());
    for (std::uint32_t k = 0; k < model.classes.size(); ++k)
      lines.push_back({k, k < first ? 0 : values_of(model.bias)[k - first], {}});
    double error = epsilon;
    std::size_t roundings = 0;
    for (std::size_t f = 0; f < model.features(); ++f) {
      double scale = 1;
      double offset = 0;
      double shifts = 0;  // The offset, if no two of its parts cancelled.
      for (const auto& [op, operand] : model.input_steps[f]) {
        if (op == Op::add) {
          offset += operand;
          shifts += std::abs(operand);
        } else if (op == Op::multiply || op == Op::divide) {
          const double factor = op == Op::multiply ? operand : 1 / operand;
          for (double* part : {&scale, &offset, &shifts}) *part *= factor;
        } else if (op != Op::round_to_f32) {
          return std::nullopt;
        }
      }
      const auto steps = model.input_steps[f].size() + 1;
      double largest = 0;
      for (std::size_t k = 0; k < lines.size(); ++k) {
        const double weight = k < first ? 0 : row_at(model.weights, k - first)[f];
        lines[k].weights.push_back(weight * scale);
        lines[k].bias += weight * offset;
        largest = std::max(largest, std::abs(weight));
      }
      error += static_cast<double>(steps) * 0x1p-23 * largest * shifts;
      roundings = std::max(roundings, steps);
    }
    return engine::make_screen(lines, error, roundings);
  }

  engine::Screen screen_;
  Kernel kernel_;
};

}  // namespace innet::detail
