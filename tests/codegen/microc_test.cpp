#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <innet/codegen/microc.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/other_models.hpp"
#include "support/wide_tree.hpp"

using namespace innet;
using namespace support;

namespace {

std::string big_endian(std::uint64_t value, std::size_t bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
  return out;
}

/// A record of a big-endian pcap file.
std::string request_record(const Schema& schema, const Row& row) {
  std::string payload;
  for (std::size_t f = 0; f < row.size(); ++f) {
    const FeatureType& type = schema.features[f].type;
    const std::uint64_t bits = type.is_float()
                                   ? std::bit_cast<std::uint32_t>(static_cast<float>(row[f]))
                                   : std::uint64_t{*type.key(row[f])} - *type.key(0);
    payload += big_endian(bits, (type.width() + 7) / 8);
  }
  const auto size = payload.size();
  return detail::concat(std::string(8, 0), big_endian(42 + size, 4), big_endian(42 + size, 4),
                        std::string(12, 2), big_endian(0x4d49'4500, 4), big_endian(28 + size, 2),
                        big_endian(17, 6), std::string(12, 1), big_endian(5005, 2),
                        big_endian(8 + size, 2), big_endian(0, 2), payload);
}

/// Runs the project on the stand-in, and compares every reply with the interpreter's fields.
void check_on_standin(const Pipeline& pipeline, const SmartNic& card,
                      const std::vector<Row>& rows) {
  auto folder = (std::filesystem::temp_directory_path() / "innet-microc-XXXXXX").string();
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  auto files = emit_microc(pipeline, {.card = card});
  auto& requests = files["requests"] = detail::concat(
      big_endian(0xa1b2'c3d4'0002'0004, 8), big_endian(0, 8), big_endian(0xffff'0000'0001, 8));
  for (const Row& row : rows) requests += request_record(pipeline.schema, row);
  for (const auto& [name, text] : files) std::ofstream(detail::concat(folder, "/", name)) << text;
  const auto command = detail::concat("cd '", folder, "' && sh run.sh requests replies 2>log");
  const int status = std::system(command.c_str());
  const auto read = [&](std::string_view name) {
    std::ostringstream text;
    text << std::ifstream(detail::concat(folder, "/", name), std::ios::binary).rdbuf();
    return text.str();
  };
  const auto replies = read("replies");
  INFO(read("log"));
  std::filesystem::remove_all(folder);
  REQUIRE(status == 0);

  std::size_t at = 24;
  for (const Row& row : rows) {
    const auto fields = detail::final_fields(pipeline, row);
    std::string answer;
    for (const Output& output : pipeline.outputs) {
      answer += big_endian(fields[output.field], pipeline.classes.empty() ? 8 : 4);
    }
    CAPTURE(row);
    REQUIRE(replies.substr(at + 16 + 42, answer.size()) == answer);
    at += 16 + 42 + answer.size();
  }
  REQUIRE(at == replies.size());
}

/// Steps of every kind and width on fields drawn at random, and outputs that depend on them all.
Pipeline random_arithmetic(unsigned seed) {
  using Op = Alu::Op;
  Random random(seed);
  auto pipeline = detail::start_pipeline(schema_of({"u32", "i20", "f32", "u3", "u32", "i8"}));
  const auto number = [&] {
    return (std::uint64_t{random.below(~0U)} << 32U | random.below(~0U)) >> random.below(64);
  };
  const auto append = [&](Op op, unsigned width, Operand a, Operand b, Operand c = {}) {
    const auto target =
        detail::add_field(pipeline, detail::concat("v", pipeline.fields.size()), width);
    pipeline.ingress.emplace_back(Alu{op, target, a, b, c});
    return Operand::field(target);
  };
  std::vector<Operand> unread;
  while (unread.size() < 120) {
    // A few steps in a row, each on the last, and on features alone for half of them.
    const auto among = random.below(2) == 0 ? 6 : pipeline.fields.size();
    const auto operand = [&] {
      return random.below(4) == 0 ? Operand::constant(number())
                                  : Operand::field(random.below(among));
    };
    auto last = operand();
    for (auto steps = 1 + random.below(3); steps > 0; --steps) {
      const auto op = random.below(3) == 0 ? random.below(2) == 0 ? Op::add : Op::bit_and
                                           : static_cast<Op>(random.below(9));
      const auto b = op >= Op::shift_left ? Operand::constant(random.below(64)) : operand();
      last = append(op, 1 + random.below(64), last, b, op == Op::select ? operand() : Operand{});
    }
    unread.push_back(last);
  }
  for (std::size_t i = 6; i < unread.size(); ++i) {
    unread[i % 6] = append(Op::xnor, 64, unread[i % 6], unread[i]);
  }
  for (std::size_t i = 0; i < 6; ++i)
    pipeline.outputs.push_back({detail::to_index(unread[i].value)});
  return pipeline;
}

/// It takes one copy, and so compiles soon.
SmartNic one_island(unsigned engines) { return {.islands = 1, .engines_per_island = engines}; }

}  // namespace

TEST_CASE("Micro-C runs every match kind and step") {
  auto pipeline = every_step();
  pipeline.outputs.resize(6);
  check_on_standin(pipeline, one_island(5), varied_rows(pipeline.schema, 500));
  for (unsigned seed = 0; seed < 2; ++seed) {
    CAPTURE(seed);
    pipeline = random_arithmetic(seed);
    check_on_standin(pipeline, one_island(7), varied_rows(pipeline.schema, 200));
  }
}

TEST_CASE("Micro-C reaches every leaf of a tree that takes many sends and far memory") {
  const auto tree = wide_tree(1000, 7);
  const auto pipeline = mlnic::paths(Model(tree));
  const SmartNic card{.first_island = 7,
                      .islands = 2,
                      .engines_per_island = 5,
                      .signals = 3,
                      .send_words = 5,
                      .local_words = 256,
                      .island_words = 5000};
  const auto placement = place(pipeline, card);
  REQUIRE(placement.sends == 8);
  REQUIRE(placement.threads == 6);
  REQUIRE(placement.levels == 3);
  std::string sources;
  for (const auto& [name, text] : emit_microc(pipeline, {.card = card})) sources += text;
  REQUIRE_THAT(sources, says("__cls uint32_t table") && says("__emem uint32_t table"));
  check_on_standin(pipeline, card, corners_of_leaves(tree));
}

TEST_CASE("Micro-C runs the other mappings, and a constant") {
  const Types types{"f32", "i12", "u32"};
  const auto forest = random_model(1, {.types = types});
  for (const Pipeline& pipeline :
       {planter::encode_based(forest, {MatchKind::ternary}), planter::direct(forest),
        planter::lookup_based(random_additive(4, types)),
        planter::direct(Model(random_network(1, types, {20, 8, 3}))),
        mlnic::paths(Model(wide_tree(1, 1, "u1")))}) {
    check_on_standin(pipeline, one_island(5), varied_rows(pipeline.schema, 200));
  }
}
