// Usage: update IOT-TRAIN.csv
// Times all that a controller does between new rows and its first write. docs/reference/updates.md
// has the method and the results.
#include <fstream>
#include <iomanip>
#include <iostream>

#include <innet/control/update.hpp>
#include <innet/io/dataset.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/train/trees.hpp>
#include <innet/verify/verify.hpp>

#include "timing.hpp"

namespace {

innet::Dataset read_iot_rows(const char* path) {
  innet::Schema schema;
  for (const auto* name : {"ip_len", "srcport", "dstport", "ip_proto", "tcp_flags"}) {
    schema.features.push_back(
        {name, innet::FeatureType(schema.features.size() < 3 ? "u16" : "u8")});
  }
  std::ifstream file(path);
  if (!file) innet::detail::fail(path, ": cannot be read");
  return innet::read_dataset(file, {.label = "group", .schema = schema});
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace innet;
  if (argc != 2) throw Error("usage: update IOT-TRAIN.csv");
  const train::ForestOptions shape{3, {.max_depth = 10, .max_leaves = 1000}};
  const Model first = train::forest(read_iot_rows(argv[1]), shape);
  const TreeProgram program = reserve_program(first);
  control::SwitchTables held(control::versioned(map_into(program, first)));

  constexpr std::array names{"read the CSV", "train", "map", "verify", "plan", "all"};
  std::array<std::vector<double>, names.size()> seconds;
  std::vector<double> writes;
  for (std::uint64_t seed = 1; seed <= 15; ++seed) {
    std::optional<Dataset> rows;
    std::optional<Model> model;
    Pipeline pipeline;
    std::vector<control::Write> all;
    const std::array<std::function<void()>, names.size() - 1> steps{
        [&] { rows = read_iot_rows(argv[1]); },
        [&] { model = train::forest(rows.value(), shape, {seed}); },
        [&] { pipeline = map_into(program, model.value()); },
        [&] {
          if (!verify(model.value(), pipeline).equivalent()) throw Error("not equivalent");
        },
        [&] {
          const auto [install, flip, remove] = control::plan_update(held, pipeline);
          (all = install).push_back(flip);
          all.insert(all.end(), remove.begin(), remove.end());
        }};
    double total = 0;
    for (std::size_t s = 0; s < steps.size(); ++s) {
      total += seconds[s].emplace_back(benchmark::seconds_for(steps[s]));
    }
    seconds.back().push_back(total);
    writes.push_back(static_cast<double>(all.size()));
    for (const auto& write : all) control::send(write, held);
  }

  std::cout << "| Step | Median, ms | Slowest, ms |\n|---|---:|---:|\n"
            << std::fixed << std::setprecision(0);
  for (std::size_t s = 0; s < names.size(); ++s) {
    std::cout << "| " << names[s] << " | " << 1e3 * benchmark::median(seconds[s]) << " | "
              << 1e3 * *std::max_element(seconds[s].begin(), seconds[s].end()) << " |\n";
  }
  std::cout << "\nThe median plan has " << benchmark::median(writes) << " writes.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
