#pragma once

#include <sstream>

#include <innet/driver/packets.hpp>
#include <innet/io/dataset.hpp>
#include <innet/io/model.hpp>

#include "options.hpp"

/// Loading, saving and training.
namespace innet::python {

inline const Model& model_of(const Source& source) {
  if (!source.model) throw Error(source.name + ": these are rules; load them with load_rules");
  return *source.model;
}

inline void add_source(nb::module_& module) {
  const auto saved = [](const Source& source) {
    std::ostringstream out;
    without_gil([&] { save_model(out, model_of(source)); });
    return nb::bytes(out.view().data(), out.view().size());
  };
  const auto save = [](const Source& source, const nb::str& path) {
    without_gil([&, file = text_of(path)] { replace_model(file, model_of(source)); });
  };
  const auto notes = [](const Source& source) {
    if (source.firewall) return to_python(source.firewall->notes);
    return to_python(source.rules ? source.rules->notes : model_of(source).notes());
  };
  const auto rule_count = [](const Source& own) {
    return own.firewall ? own.firewall->lines.size() : own.rules.value().rules.size();
  };
  const auto feature_names = [](const Source& source) {
    nb::list names;
    for (const Feature& own : model_of(source).schema().features) names.append(to_python(own.name));
    return names;
  };
  // What the options take from elsewhere: the state, for the model to keep, and the sample.
  const auto settled = [](Source source, nb::dict options) {
    Keywords given(std::move(options));
    const auto sample = read_map_options(given, source).sample;
    given.finish();
    return nb::make_tuple(std::move(source),
                          nb::bytes(sample.data(), sample.size() * sizeof(double)));
  };
  nb::class_<Source>(module, "Source")
      .def_prop_ro("name", [](const Source& own) { return to_python(own.name); })
      .def_prop_ro("kind", [](const Source& own) { return to_python(model_of(own).kind()); })
      .def_prop_ro("classes", [](const Source& own) { return to_python(model_of(own).classes()); })
      .def_prop_ro("schema",
                   [](const Source& own) { return to_python(schema_text(model_of(own).schema())); })
      .def_prop_ro("rule_count", rule_count)
      .def_prop_ro("notes", notes)
      .def_prop_ro("feature_names", feature_names)
      .def("settled", settled)
      .def("saved", saved)
      .def("save", save);
}

inline void add_loaders(nb::module_& module) {
  using nb::arg;
  const auto load_file = [](const nb::str& path, nb::handle schema) {
    const LoadOptions options{.schema = schema_of(schema), .unpack = cli::unpack};
    return without_gil([&, file = text_of(path)] { return load_source(file, options); });
  };
  module.def("load_source", load_file, arg(), arg().none());

  const auto parse = [](const nb::bytes& content, const nb::str& name, nb::handle schema) {
    return without_gil(
        [bytes = std::string_view(content.c_str(), content.size()), given = schema_of(schema),
         own = text_of(name)] { return parse_source(std::string(bytes), own, {.schema = given}); });
  };
  module.def("parse_source", parse, arg(), arg(), arg().none());

  module.def("load_rules", [](const nb::str& path, const nb::str& name, nb::dict keywords) {
    Keywords given(std::move(keywords));
    const LoadOptions options = read_rule_options(given);
    given.finish();
    Source source =
        without_gil([&, file = text_of(path)] { return load_rules_source(file, options); });
    source.name = text_of(name);
    return source;
  });

  const auto infer = [](nb::handle rows, const Source* source) {
    const Table table(rows);
    const auto own = source != nullptr ? std::optional(model_of(*source).schema()) : std::nullopt;
    return to_python(without_gil([&] { return schema_text(infer_schema(table.frame(), own)); }));
  };
  module.def("infer_schema", infer, arg(), arg().none());

  module.def("train", [](nb::handle rows, nb::dict keywords) {
    Keywords given(std::move(keywords));
    const TrainOptions options = read_train_options(given);
    const auto train_on = [&](const auto& own) {
      return without_gil([&] { return train_model(own, options); });
    };
    Trained trained =
        nb::isinstance<nb::str>(rows) ? train_on(text_of(rows)) : train_on(Table(rows).frame());
    return nb::make_tuple(Source(trained.model), to_python(trained.notes),
                          to_python(trained.summary), to_array(std::move(trained.importance)));
  });
}

}  // namespace innet::python
