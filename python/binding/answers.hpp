#pragma once

#include <algorithm>
#include <memory>

#include <innet/driver/host_model.hpp>
#include <innet/driver/packets.hpp>
#include <innet/driver/rule_matcher.hpp>

#include "options.hpp"

/// Answers on the host: a model's, the rules', and a capture's fields.
namespace innet::python {

/// Answers `rows`, which are a file's name or a table, by calling `ask` with a DataFrame and its
/// results, or with an Input. `empty` makes an array of a given size. It returns the
/// results and, for a capture, which packets have one.
template <class Result, class Ask>
nb::object answer(const HostModel& host, nb::handle rows, std::size_t each, nb::handle empty,
                  const Ask& ask) {
  if (nb::isinstance<nb::str>(rows)) {
    bool is_capture = false;
    auto all = without_gil([&, path = text_of(rows)] {
      const Input input(path, cli::unpack);
      is_capture = input.is_capture();
      return ask(input);
    });
    warn(all.notes);
    std::vector<std::uint8_t> answered(all.answered.begin(), all.answered.end());
    return nb::make_tuple(to_array(std::move(all.results)),
                          is_capture ? to_array(std::move(answered)) : nb::none());
  }
  const Table table(rows, host.mapped().model.schema().features.size());
  const nb::object results = call(empty, nb::int_(table.frame().rows * each));
  const Buffer memory(results, PyBUF_CONTIG);
  warn(without_gil([&] { return ask(table.frame(), memory.values<Result>()); }));
  return nb::make_tuple(results, nb::none());
}

inline void add_host_model(nb::module_& module) {
  const auto make = [](HostModel* self, Source source, nb::dict options, unsigned threads) {
    Keywords given(std::move(options));
    MapOptions map = read_map_options(given, source);
    given.finish();
    without_gil(
        [&] { new (self) HostModel(map_for_host(source, std::move(map)), {.threads = threads}); });
  };
  const auto classify = [](const HostModel& host, nb::handle rows, nb::handle empty) {
    return answer<std::uint32_t>(host, rows, 1, empty,
                                 [&](const auto&... all) { return host.classify(all...); });
  };
  const auto regress = [](const HostModel& host, nb::handle rows, nb::handle empty) {
    return answer<double>(host, rows, host.outputs(), empty,
                          [&](const auto&... all) { return host.regress(all...); });
  };
  const auto probabilities = [](const HostModel& host, nb::handle rows, nb::handle empty) {
    return answer<double>(host, rows, host.mapped().model.classes().size(), empty,
                          [&](const auto&... all) { return host.probabilities(all...); });
  };
  const auto notes = [](const HostModel& host) {
    return to_python(without_gil([&] { return notes_on(host.mapped()); }));
  };
  nb::class_<HostModel>(module, "HostModel")
      .def("__init__", make)
      .def_prop_ro("outputs", &HostModel::outputs)
      .def("notes", notes)
      .def("classify", classify)
      .def("regress", regress)
      .def("probabilities", probabilities);
}

inline void add_packets(nb::module_& module) {
  nb::class_<RuleMatcher>(module, "RuleMatcher")
      .def(nb::init<Source>())
      .def("first_matches", [](const RuleMatcher& matcher, nb::handle headers) {
        constexpr std::size_t five_tuple = 5;
        Matches all = with_rows(headers, five_tuple,
                                [&](const auto& own) { return matcher.first_matches(own); });
        warn(all.notes);
        return to_array(std::move(all.rules));
      });

  module.def("read_features", [](const nb::str& capture, nb::dict options) {
    Keywords given(std::move(options));
    std::optional<std::string> fields;
    given.read("fields", fields);
    const auto state = read_state(given, {}).value_or(StateOptions());
    given.finish();
    auto all = without_gil([&, path = text_of(capture)] {
      return read_features(Input(path, cli::unpack), fields, state);
    });
    warn(all.notes);
    nb::dict columns;
    for (std::size_t f = 0; f < all.names.size(); ++f)
      columns[to_python(all.names[f])] = to_array(std::move(all.columns[f]));
    return columns;
  });
}

}  // namespace innet::python
