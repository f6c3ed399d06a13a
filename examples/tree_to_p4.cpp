#include <array>
#include <iostream>

#include <innet/codegen/p4.hpp>
#include <innet/engine/engine.hpp>
#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/verify/verify.hpp>

int main() try {
  const auto schema = innet::load_schema("examples/traffic/schema.json");
  const auto model = innet::load_model("examples/traffic/model.json", schema);
  const auto pipeline = innet::planter::encode_based(model);
  if (!innet::verify(model, pipeline).equivalent()) return 1;
  innet::emit_p4(std::cout, pipeline);

  const innet::Engine engine(pipeline);
  std::cerr << "a DNS query is class " << engine.classify(std::array{72, 40000, 53, 17, 0}) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
