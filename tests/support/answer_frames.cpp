// Writes main.p4 and commands.txt into the current directory, for a label that depends on a feature
// of every type. Then it answers the frames on standard input, a line of decimal bytes each.
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>

#include <innet/codegen/p4.hpp>
#include <innet/io/wire_frames.hpp>
#include <innet/pipeline/interpreter.hpp>

namespace {

/// The label is the sum of the keys, in 16 bits.
innet::Pipeline sum_of_keys() {
  using namespace innet;
  auto pipeline = detail::start_pipeline({{{"a", FeatureType("u12")},
                                           {"b", FeatureType("i7")},
                                           {"c", FeatureType("f32"), "", {{-1e6, 8}}},
                                           {"d", FeatureType::q3_13(-3, 100)},
                                           {"e", FeatureType("i20")}}});
  const auto label = detail::add_field(pipeline, "label", 16);
  for (FieldId f = 1; f < label; ++f) {
    pipeline.ingress.emplace_back(
        Alu{Alu::Op::add, label, Operand::field(f == 1 ? 0 : label), Operand::field(f)});
  }
  pipeline.outputs = {{label}};
  for (int k = 0; k < 65'536; ++k) pipeline.classes.push_back(std::to_string(k));
  return pipeline;
}

}  // namespace

int main() try {
  namespace wire = innet::wire;
  const auto pipeline = sum_of_keys();
  std::ofstream program("main.p4");
  std::ofstream commands("commands.txt");
  innet::emit_p4(program, pipeline);
  innet::emit_bmv2_commands(commands, pipeline);

  for (std::string line; std::getline(std::cin, line); std::cout << '\n') {
    std::istringstream numbers(line);
    const wire::Bytes frame(std::istream_iterator<int>(numbers), {});
    const auto payload = wire::request_payload(frame);
    const auto request = payload ? wire::decode_request(pipeline.schema, *payload) : std::nullopt;
    if (!request) continue;
    const auto answer =
        wire::encode_reply(innet::interpret(pipeline, request->row).label, request->rest);
    const auto reply = wire::reply_frame(frame, answer).value();
    for (const int byte : reply) std::cout << byte << ' ';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
