#pragma once

#include <cstring>
#include <memory>

#include <innet/driver/host_model.hpp>
#include <innet/driver/packets.hpp>
#include <innet/driver/rule_matcher.hpp>

#include "options.hpp"

/// Answers on the host: a model's, the rules', and a capture's fields.
namespace innet::python {

/// `numpy.empty`, for as long as the process lives.
inline nb::handle& numpy_empty() {
  static nb::handle function;
  return function;
}

/// The results for a file and, for a capture, which packets have one.
template <class Result, Answers<Result> (HostModel::*Ask)(const Input&) const>
nb::tuple answer_file(const HostModel& host, const nb::str& path) {
  bool is_capture = false;
  auto all = without_gil([&, file = text_of(path)] {
    const Input input(file, cli::unpack);
    is_capture = input.is_capture();
    return (host.*Ask)(input);
  });
  warn(all.notes);
  std::vector<std::uint8_t> answered(all.answered.begin(), all.answered.end());
  return nb::make_tuple(to_array(std::move(all.results)),
                        is_capture ? to_array(std::move(answered)) : nb::none());
}

inline std::size_t width_of(const HostModel& host) {
  return host.mapped().model.schema().features.size();
}

/// A table's values or probabilities, of which a row has `each`.
inline nb::object numbers_for(const HostModel& host, nb::handle rows, std::size_t each,
                              Notes (HostModel::*ask)(const DataFrame&, std::span<double>) const) {
  const Table table(rows, width_of(host));
  nb::object results = call(numpy_empty(), nb::int_(table.frame().rows * each));
  const Buffer memory(results, PyBUF_WRITABLE);
  warn(without_gil([&] { return (host.*ask)(table.frame(), memory.values<double>()); }));
  return results;
}

/// As `classes.take(labels)` into `out`, which in NumPy takes nearly as long as a tree does.
inline void take(const Buffer& classes, std::span<const std::uint32_t> labels, const Buffer& out) {
  const auto copy = [&, from = classes.values<const char>().data(),
                     to = out.values<char>().data()](auto bytes) {
    for (std::size_t r = 0; r < labels.size(); ++r)
      std::memcpy(to + r * bytes, from + labels[r] * bytes, bytes);
  };
  const auto bytes = static_cast<std::size_t>(classes->itemsize);
  bytes == 8 ? copy(std::integral_constant<std::size_t, 8>()) : copy(bytes);
}

/// The item of `classes` for each row of a table. That array holds numbers or NumPy's own strings.
inline nb::object labels_for(const HostModel& host, nb::handle rows, nb::handle classes,
                             nb::handle dtype) {
  const Table table(rows, width_of(host));
  const Buffer items(classes, PyBUF_SIMPLE);
  if (std::cmp_not_equal(items->len / items->itemsize, host.mapped().model.classes().size()))
    throw Error("classes_ must have a label for each of the model's classes");
  const auto count = table.frame().rows;
  nb::object results = call(numpy_empty(), nb::int_(count), dtype);
  const Buffer memory(results, PyBUF_WRITABLE);
  if (memory->itemsize != items->itemsize) throw nb::type_error("that is not the labels' dtype");
  warn(without_gil([&] {
    const auto labels = std::make_unique_for_overwrite<std::uint32_t[]>(count);
    auto notes = host.classify(table.frame(), {labels.get(), count});
    take(items, {labels.get(), count}, memory);
    return notes;
  }));
  return results;
}

inline void add_host_model(nb::module_& module) {
  numpy_empty() = nb::object(nb::module_::import_("numpy").attr("empty")).release();
  const auto make = [](HostModel* self, Source source, nb::dict options, unsigned threads) {
    Keywords given(std::move(options));
    MapOptions map = read_map_options(given, source);
    given.finish();
    without_gil(
        [&] { new (self) HostModel(map_for_host(source, std::move(map)), {.threads = threads}); });
  };
  const auto regress = [](const HostModel& host, nb::handle rows) {
    return numbers_for(host, rows, host.outputs(), &HostModel::regress);
  };
  const auto probabilities = [](const HostModel& host, nb::handle rows) {
    return numbers_for(host, rows, host.mapped().model.classes().size(), &HostModel::probabilities);
  };
  const auto notes = [](const HostModel& host) {
    return to_python(without_gil([&] { return notes_on(host.mapped()); }));
  };
  nb::class_<HostModel>(module, "HostModel")
      .def("__init__", make)
      .def_prop_ro("outputs", &HostModel::outputs)
      .def("notes", notes)
      .def("classify", labels_for)
      .def("regress", regress)
      .def("probabilities", probabilities)
      .def("classify_file", answer_file<std::uint32_t, &HostModel::classify>)
      .def("regress_file", answer_file<double, &HostModel::regress>)
      .def("probabilities_file", answer_file<double, &HostModel::probabilities>);
}

inline void add_packets(nb::module_& module) {
  static constexpr std::size_t five_tuple = 5;
  const auto denied = [](const RuleMatcher& matcher, nb::handle headers) {
    const Accesses all =
        with_rows(headers, five_tuple, [&](const auto& own) { return matcher.actions(own); });
    warn(all.notes);
    std::vector<std::uint8_t> marks(all.actions.size());
    for (std::size_t h = 0; h < marks.size(); ++h)
      marks[h] = all.actions[h] == Access::deny ? 1 : 0;
    return to_array(std::move(marks));
  };
  nb::class_<RuleMatcher>(module, "RuleMatcher")
      .def(nb::init<Source>())
      .def("denied", denied)
      .def("first_matches", [](const RuleMatcher& matcher, nb::handle headers) {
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
