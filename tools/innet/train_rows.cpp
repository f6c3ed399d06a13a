#include <innet/io/dataset.hpp>
#include <innet/io/labelled_captures.hpp>
#include <innet/io/schema.hpp>

#include "input.hpp"
#include "training.hpp"

namespace innet::cli {
namespace {

DatasetOptions dataset_options(const TrainArguments& a) {
  DatasetOptions options{.features = a.features, .ignored = a.ignored};
  set_if_given(options.label, a.label);
  // A label that was asked for by name must exist, even where it is only to be left out.
  options.labelled = a.label || !a.kind_is({"isolation", "kmeans", "pca", "autoencoder"});
  // A table of products or a grid grows with its key, and so does the room that a threshold takes.
  options.integers =
      a.searches() || !a.kind_is({"tree", "forest", "isolation", "bernoulli", "bnn"});
  if (a.schema) options.schema = load_schema(*a.schema);
  return options;
}

CaptureOptions capture_options(const TrainArguments& a) {
  CaptureOptions options;
  options.open = open_unpacked;
  if (a.schema) options.schema = load_schema(*a.schema);
  if (!a.features.empty()) options.schema = detail::schema_from_names(a.features);
  for (const auto& name : a.ignored) {
    const auto same = [&](const Feature& feature) { return feature.name == name; };
    if (std::erase_if(options.schema.features, same) > 0) continue;
    detail::fail("--ignore ", detail::quote(name), " is not one of the default packet fields");
  }
  if (!a.devices) return options;
  Input input(*a.devices);
  options.devices = detail::at_place(
      input.name(), [&] { return read_devices(input.stream(), a.label.value_or("label")); });
  return options;
}

}  // namespace

Dataset read_training_rows(const TrainArguments& a) {
  std::error_code absent;
  if (std::filesystem::is_directory(a.rows, absent))
    return read_captures(a.rows, capture_options(a));
  Input input(a.rows);
  if (input.is_capture()) {
    if (!std::filesystem::is_regular_file(a.rows, absent)) {
      detail::fail(input.name(), ": a capture to train on must be a file, and not a pipe");
    }
    return read_captures(a.rows, capture_options(a));
  }
  if (a.devices) detail::fail(input.name(), ": --devices labels captures, and this is none");
  const auto options = dataset_options(a);
  return detail::at_place(input.name(), [&] { return read_dataset(input.stream(), options); });
}

}  // namespace innet::cli
