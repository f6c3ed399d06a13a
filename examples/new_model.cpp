// Adds a kind of model that innet does not have: a scorecard. Each feature earns points by the band
// that its value is in, and a packet whose points reach a limit is suspicious. The model and its
// one mapper are all that is new. The verifier, the engine and the targets work as they are.
#include <array>
#include <iostream>
#include <vector>

#include <innet/driver/compile.hpp>
#include <innet/engine/engine.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/graph.hpp>

namespace {

struct Scorecard : innet::ModelBase {
  static constexpr std::string_view name = "a scorecard";

  struct Band {
    double low;  ///< Both ends are included.
    double high;
    std::uint64_t points;
  };
  std::vector<std::vector<Band>> bands;  ///< For each feature. The first that holds a value counts.
  std::uint64_t limit = 1;

  innet::Prediction predict(std::span<const double> row) const {
    const auto values = inputs(row);  // It refuses a value that its feature cannot have.
    std::uint64_t total = 0;
    for (std::size_t f = 0; f < values.size(); ++f) {
      for (const auto& [low, high, points] : bands[f]) {
        if (values[f] < low || values[f] > high) continue;
        total += points;
        break;
      }
    }
    return {total >= limit ? 1U : 0U};
  }

  void validate() const {
    if (bands.size() != features() || classes.size() != 2 || limit == 0) {
      throw innet::Error("a scorecard needs bands for each feature, two classes and a limit");
    }
  }
};

/// A range table for each feature, a sum, and one comparison.
innet::Pipeline map_scorecard(const innet::Model& model) {
  const auto& card = model.as<Scorecard>();
  innet::Graph graph(card.schema);  // Its value f is the key of feature f.
  std::vector<innet::Operand> terms;
  for (innet::ValueId f = 0; f < card.features(); ++f) {
    const innet::FeatureType& type = card.schema.features[f].type;
    const std::uint64_t all_bits = ~std::uint64_t{0} >> (64 - type.width());
    innet::Table table{"points_" + std::to_string(f), {{f, innet::MatchKind::range}}};
    table.actions = {{0}};  // The default.
    for (const auto& [low, high, points] : card.bands[f]) {
      const innet::Match match{0, all_bits, type.key(low).value(), type.key(high).value()};
      table.entries.push_back({{match}, static_cast<std::uint32_t>(table.actions.size())});
      table.actions.push_back({points});
    }
    terms.push_back(innet::Operand::field(graph.look_up(table)[0]));
  }
  const auto total = innet::Operand::field(graph.sum("total", terms));
  const auto below_limit = innet::Operand::constant(card.limit - 1);
  graph.classes = card.classes;
  graph.outputs = {{graph.compute("label", 1, innet::Alu::Op::less, below_limit, total)}};
  return innet::lower(std::move(graph));
}

}  // namespace

int main() try {
  Scorecard card;
  card.schema = {{{"ttl", innet::FeatureType("u8"), "ip.ttl"},
                  {"flags", innet::FeatureType("u8"), "tcp.flags"}}};
  card.classes = {"normal", "suspicious"};
  card.bands = {{{0, 10, 3}, {200, 255, 2}},          // A TTL that is very low, or very high.
                {{0x01, 0x02, 2}, {0x29, 0x29, 4}}};  // FIN or SYN alone, or an Xmas scan.
  card.limit = 4;

  // There are 65,536 inputs, so the verifier tries them all against Scorecard::predict.
  // If the tables get one wrong, this throws.
  const innet::Compiled compiled = innet::compile(
      innet::Model(card), {.target = "p4-v1model", .map = {.mapper = map_scorecard}});
  std::cout << compiled.files.at("main.p4");
  std::cerr << compiled.summary;

  const innet::Engine engine(compiled.pipeline);
  std::cerr << "a SYN with a TTL of 255 is " << card.classes[engine.classify(std::array{255, 2})]
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
