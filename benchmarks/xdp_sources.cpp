// Usage: xdp_sources MODEL SCHEMA DIRECTORY
// Writes the XDP programs that benchmarks/xdp.py times, as C.
#include <filesystem>
#include <fstream>
#include <iostream>

#include <innet/codegen/xdp.hpp>
#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>

#include "xdp_ifs.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) throw innet::Error("usage: xdp_sources MODEL SCHEMA DIRECTORY");
  const auto model = innet::load_model(argv[1], innet::load_schema(argv[2]));
  const std::filesystem::path directory = argv[3];

  auto pipeline = innet::planter::map(model);
  std::ofstream tables(directory / "tables.c");
  innet::emit_xdp(tables, pipeline);

  // It reads the same features, and gives every packet the label 0.
  pipeline.ingress = {innet::Alu{innet::Alu::Op::add, pipeline.outputs[0].field, {}}};
  pipeline.egress.clear();
  std::ofstream parse(directory / "parse.c");
  innet::emit_xdp(parse, pipeline);

  for (const bool at_splits : {false, true}) {
    benchmark::IfsWriter ifs(model, at_splits);
    if (!ifs.has_trees()) break;
    std::ofstream(directory / (at_splits ? "ifs_loading.c" : "ifs.c")) << ifs.source();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
