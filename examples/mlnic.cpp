// Maps trees by their paths, places the tables on an NFP-4000's engines, and writes the Micro-C.
// Run it from the project's root, with the folder to write to.
#include <filesystem>
#include <fstream>
#include <iostream>

#include <innet/codegen/microc.hpp>
#include <innet/io/model.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/pipeline/placement.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw innet::Error("usage: mlnic FOLDER");
  const auto schema = innet::load_schema("examples/traffic/schema.json");
  const auto model = innet::load_model("examples/traffic/model.json", schema);
  const auto pipeline = innet::mlnic::paths(model);
  const auto placement = innet::place(pipeline);

  const std::filesystem::path folder = argv[1];
  std::filesystem::create_directories(folder);
  const auto files = innet::emit_microc(pipeline);
  for (const auto& [name, text] : files) {
    std::ofstream file(folder / name);
    if (!(file << text << std::flush)) throw innet::Error(name + " cannot be written");
  }
  std::cout << placement.copies << " copies of " << placement.engines.size() << " engines, in "
            << files.size() << " files\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
