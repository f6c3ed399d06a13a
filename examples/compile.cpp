// What `innet compile SOURCE --target TARGET -o DIRECTORY [--schema SCHEMA]` does.
#include <iostream>

#include <innet/driver/compile.hpp>
#include <innet/io/schema.hpp>

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  innet::LoadOptions reading;
  if (argc > 4) reading.schema = innet::load_schema(argv[4]);
  const auto compiled = innet::compile(innet::load_source(argv[1], reading), {.target = argv[2]});
  innet::write_files(compiled, argv[3]);
  std::cout << compiled.summary;
}
