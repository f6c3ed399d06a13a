#include <innet/io/models/feature_choices.hpp>
#include <innet/schema/packet_schema.hpp>

#include "commands.hpp"

namespace innet::cli {

void check_no_fillers(const Model& model, const std::string& source) {
  if (model.schema().typed) return;  // A schema says what an absent field is.
  detail::ModelAccess::visit(model, [&]<class Form>(const Form& form) {
    if constexpr (std::same_as<Form, Cascade>) {
      for (const auto& part : form.parts) check_no_fillers(*part, source);
    } else if constexpr (detail::TreeForm<Form>) {
      detail::for_each_split(form, [&](const Split& split) {
        const Feature& feature = form.schema.features[split.feature];
        if (split.thresholds.size() != 1 || !detail::may_lack(form.schema, feature)) return;
        // A split of the missing values from all others can lie below 0 too, and sends 0 right.
        const auto seen = [&](double x) {
          return detail::apply_steps(form.input_steps[split.feature], x);
        };
        const double threshold = split.thresholds[0];
        const bool parts_missing = split.missing_left && feature.absent == Absent::unknown;
        if (parts_missing || threshold >= seen(0) || std::isinf(threshold)) return;
        detail::fail(source, ": feature ", detail::quote(feature.name),
                     " was trained on values below 0, which no packet has; if they stood for an ",
                     R"(absent field, train on 0 or NaN instead, and otherwise give it "absent")",
                     " in a schema");
      });
    }
  });
}

}  // namespace innet::cli
