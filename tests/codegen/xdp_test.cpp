#include <fstream>
#include <sstream>

#include <innet/codegen/xdp.hpp>
#include <innet/codegen/xdp/lowering.hpp>
#include <innet/codegen/xdp/model.hpp>
#include <innet/io/wire.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/search/layout.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/cascades.hpp"
#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/pipelines.hpp"

using namespace innet;
using namespace support;

namespace xdp_test {
namespace {

namespace xdp = detail::xdp;
using Words = std::vector<std::uint64_t>;

/// Runs code on the host. It also holds every node to the bound that the lowering relied on, and
/// a memo's key to one answer.
class Machine {
 public:
  explicit Machine(const Pipeline& pipeline) : code_(xdp::Lowering(pipeline).run()) {
    xdp::Memo::add_to(code_, pipeline.schema.features.size());
    order_ = code_.schedule();
    for (const auto& array : code_.arrays) {
      auto& columns = columns_.emplace_back();
      for (const auto& [bytes, offset] : array.offsets) columns[offset] = bytes;
    }
  }

  bool has_branches() const { return !code_.branches.empty(); }
  std::size_t memo_keys() const { return answers_.size(); }

  Words run(const Words& keys) {
    std::vector<std::optional<std::uint64_t>> values(code_.nodes.size());
    const auto read = [&](xdp::Term x) {
      const auto value = x.is_constant() ? x.largest : values[x.node].value();
      if (value > x.largest) FAIL("node " << x.node << " is past its bound");
      return value;
    };
    for (const auto n : order_) {
      const auto& [op, a, b, bytes, turn] = code_.nodes[n];
      values[n] = op == xdp::Op::input    ? keys.at(b.largest)
                  : op == xdp::Op::branch ? leaf_for(keys)
                  : op == xdp::Op::row    ? read(a) / code_.arrays[b.largest].unit
                  : op == xdp::Op::load   ? load(code_.nodes[n], read(a))
                                          : xdp::compute(op, read(a), read(b));
    }
    Words outputs;
    for (const auto output : code_.outputs) outputs.push_back(read(output));
    if (!code_.memo_key.is_constant()) {
      REQUIRE(answers_.try_emplace(read(code_.memo_key), outputs).first->second == outputs);
    }
    return outputs;
  }

 private:
  std::uint64_t leaf_for(const Words& keys) const {
    for (std::uint32_t at = 0;;) {
      const auto& [feature, value, upper] = code_.branches.at(at);
      if (feature == xdp::none) return value;
      at = keys.at(feature) < value ? at + 1 : upper;
    }
  }

  std::uint64_t load(const xdp::Node& node, std::uint64_t row) const {
    const auto& column = columns_[code_.nodes[node.a.node].b.largest].at(node.b.largest);
    std::uint64_t value = 0;
    for (auto i = node.bytes; i-- > 0;) {
      value = value << 8U | static_cast<unsigned char>(column.at(row * node.bytes + i));
    }
    return value;
  }

  xdp::Code code_;
  std::vector<std::uint32_t> order_;
  std::vector<std::map<std::size_t, std::string>> columns_;
  std::map<std::uint64_t, Words> answers_;
};

Words outputs_of(const Pipeline& pipeline, const Words& fields) {
  Words outputs;
  for (const Output& output : pipeline.outputs) outputs.push_back(fields[output.field]);
  return outputs;
}

Machine check(const Pipeline& pipeline, const std::vector<Row>& rows) {
  Machine machine(pipeline);
  for (const Row& row : rows) {
    CAPTURE(row);
    const auto fields = detail::final_fields(pipeline, row);
    REQUIRE(machine.run(fields) == outputs_of(pipeline, fields));
  }
  return machine;
}

Model forest(unsigned trees, unsigned depth, unsigned scores, const Types& types) {
  return random_model(
      1, {.types = types, .trees = trees, .depth = depth, .scores = scores, .bushy = true});
}

/// Keys and codes are narrow, so that even small models are cut.
Pipeline in_some_layout(const Model& model, unsigned seed) {
  Random random(seed);
  const auto one_of = [&](Words values) { return values[random.below(values.size())]; };
  const detail::Layout layout{one_of({0, 200}),        one_of({1, 66}),   one_of({0, 1}),
                              one_of({0, 0, 100'000}), one_of({0, 0, 1}), one_of({2, 8}),
                              one_of({2, 3, 6}),       one_of({1, 128}),  one_of({0, 1})};
  return detail::lay_out(model, Profile(), layout, {});
}

/// A few branches, on keys that may be further apart than a difference's sign can tell.
Pipeline box_of(const std::string& type) {
  Graph graph(schema_of({type, "u4"}));
  const FeatureType& wide = graph.schema.features[0].type;
  Table table{"box", {{0, MatchKind::range}, {1, MatchKind::range}}};
  table.actions = {{5}, {6}};
  const Match within{0, detail::low_bits(graph.values[0].width), wide.key(1).value(),
                     wide.key(1e9).value()};
  table.entries.push_back({{within, {1, 15, 0, 9}}, 1});
  graph.outputs.push_back({graph.look_up(std::move(table))[0]});
  return lower(graph);
}

std::string source_of(const Pipeline& pipeline, const XdpOptions& options = {}) {
  std::ostringstream out;
  out << std::hex;  // A caller's stream may be in any state.
  emit_xdp(out, pipeline, options);
  return out.str();
}

}  // namespace

TEST_CASE("XDP code computes any pipeline") {
  check(every_step(), probing_rows(every_step(), 500, 1));
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const auto pipeline = PipelineMaker(seed).run();
    check(pipeline, probing_rows(pipeline, 40, seed));
  }
}

TEST_CASE("XDP code finds the first of many entries") {
  for (const unsigned features : {1U, 3U, 6U}) {
    for (const std::size_t entries : {62U, 63U, 64U, 126U, 400U}) {
      CAPTURE(features, entries);
      auto pipeline = trie_pipeline(features, entries);
      const auto rows = probing_rows(pipeline, 200, 1);
      REQUIRE(check(pipeline, rows).has_branches() == (features > 1));
      Table again = std::get<Table>(pipeline.ingress[0]);
      again.name = "again";
      pipeline.ingress.emplace_back(std::move(again));
      REQUIRE(!check(pipeline, rows).has_branches());
    }
  }
}

TEST_CASE("a lone tree becomes branches, whether it gives a label or values") {
  for (const Types& types : {Types{"u16", "u6", "i7", "u1"}, Types{"u32", "i20", "u8"}}) {
    for (const auto rule : {TreeRule::argmax, TreeRule::values}) {
      CAPTURE(types, rule);
      auto tree =
          random_ensemble(1, {.types = types, .rule = rule, .trees = 1, .depth = 7, .bushy = true});
      const auto rows = hard_rows(tree, 300);
      check(planter::encode_based(Model(tree)),
            rows);  // A split with several thresholds leaves gaps.
      for (auto& node : tree.trees[0].nodes) {
        if (node.split.thresholds.size() > 1) node.split.thresholds.resize(1);
      }
      REQUIRE(check(planter::encode_based(Model(tree)), rows).has_branches());
      check(planter::encode_based(Model(tree), {MatchKind::ternary}), rows);
    }
  }
}

TEST_CASE("branches keep the order of entries that overlap") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Graph graph(schema_of({"u4", "u4"}));
    Table table{"boxes", {{0, MatchKind::range}, {1, MatchKind::range}}};
    table.actions = {{5, 1}, {6, 0}, {7, 1}};
    for (unsigned e = 0; e < 8; ++e) {
      Entry entry{{}, 1 + e % 2};
      for (std::uint32_t k = 0; k < 2; ++k) {
        const std::uint64_t low = random.below(10);
        entry.matches.push_back({k, 15, low, low + random.below(6)});
      }
      table.entries.push_back(std::move(entry));
    }
    const auto outputs = graph.look_up(std::move(table));
    for (unsigned i = 0; i <= seed % 2; ++i) graph.outputs.push_back({outputs[i]});
    REQUIRE(check(lower(graph), all_rows(graph.schema)).has_branches());
  }
}

TEST_CASE("rows in the same intervals share an entry of the memo") {
  const auto pipeline = planter::map(forest(12, 3, 3, Types(4, "u16")));
  std::vector<Row> rows;
  for (int a = 0; a < 0x1'0000; a += 1'499) {
    for (int b = 0; b < 0x1'0000; b += 1'499) rows.push_back({1.0 * a, 1.0 * b, 1.0 * a, 1.0 * b});
  }
  const auto keys = check(pipeline, rows).memo_keys();
  REQUIRE(keys > 10);
  REQUIRE(keys < rows.size() / 2);
}

TEST_CASE("XDP code answers as every mapping of a forest does") {
  for (const Types& types : {Types{"u8", "u6", "i7", "u1"}, Types{"f32", "u20", "u12"}}) {
    for (const unsigned scores : {1U, 5U, 11U}) {
      CAPTURE(types, scores);
      const auto model = forest(5, scores == 5 ? 7 : 3, scores, types);
      const auto rows = varied_rows(model.schema(), 150);
      check(planter::encode_based(model), rows);
      check(planter::encode_based(model, {MatchKind::ternary}), rows);
      check(planter::direct(model), rows);
      check(mlnic::paths(model), rows);
    }
  }
}

TEST_CASE("XDP code answers as lookup tables, networks, cascades and fitted layouts do") {
  const Types types{"u12", "i5", "u1"};
  const auto check_model = [](const Model& model, unsigned seed) {
    for (const auto& pipeline : {henna::map(model), in_some_layout(model, seed)}) {
      check(pipeline, varied_rows(pipeline.schema, 100));
    }
  };
  for (unsigned seed = 0; seed < 18; ++seed) {
    CAPTURE(seed);
    check_model(random_additive(seed, types), seed);
    check_model(random_cascade(seed, 2 + seed % 2), seed);
    check_model(random_model(seed, shape_for(seed)), seed);
  }
  check_model(Model(random_network(1, types, {3, 70, 4})), 1);
}

TEST_CASE("XDP code follows a pipeline that is edited after it is mapped") {
  const auto mapped = planter::encode_based(forest(4, 2, 3, {"u8", "u6"}));
  const auto rows = varied_rows(mapped.schema, 30);
  Random random(1);
  for (unsigned round = 0; round < 40; ++round) {
    CAPTURE(round);
    Pipeline pipeline = mapped;
    spoil(pipeline, random);
    check(pipeline, rows);
  }
}

TEST_CASE("no carry crosses between sums that share a word") {
  for (unsigned width = 1; width <= 61; ++width) {
    CAPTURE(width);
    Graph graph(schema_of({"u1", "u1", "u1", "u1", "u1", "u1", "u1"}));
    constexpr std::size_t sums = 5;
    std::vector<std::vector<Operand>> parts(sums);
    for (FieldId f = 0; f < 7; ++f) {
      Table table{detail::concat("t", f), {{f, MatchKind::exact}}};
      table.actions = {Words(sums, 0), Words(sums, detail::low_bits(width))};
      table.entries = {{{{0, 1, 1, 1}}, 1}};
      const auto outputs = graph.look_up(std::move(table));
      for (std::size_t k = 0; k < sums; ++k) parts[k].push_back(Operand::field(outputs[k]));
    }
    for (auto& own : parts) {
      own.push_back(Operand::constant(detail::low_bits(width)));
      graph.outputs.push_back({graph.sum("sum", own)});
    }
    check(lower(graph), {Row(7, 0), Row(7, 1), {1, 0, 1, 1, 0, 0, 1}});
  }
}

TEST_CASE("many trees on a few features keep all their values in variables") {
  const auto code = xdp::Lowering(planter::map(forest(50, 4, 2, Types(4, "u16")))).run();
  const auto order = code.schedule();
  REQUIRE(order.size() < xdp::part_size);
  REQUIRE(xdp::Slots(code, order, 4).count == 4 + code.outputs.size());
}

TEST_CASE("users' names stay text in an XDP program") {
  auto form = stump({"u8"}, 3);
  form.schema.features[0].name = "a */ b\n#error\\";
  form.classes = {"\"; evil(); ?\?/", "\n#error"};
  const auto source = source_of(planter::map(Model(form)), {"ids"});
  REQUIRE_THAT(source, says("int ids_xdp("));
  REQUIRE_THAT(source, !says("\n#error\\") && !says("evil()") && !says("?\?/"));
  REQUIRE_THROWS_WITH(source_of(every_step(), {"a b"}), says("the name \"a b\" must be"));
}

TEST_CASE("emit_xdp refuses what XDP cannot do, and writes nothing") {
  const auto refused = [](const Pipeline& pipeline, const std::string& message) {
    std::ostringstream out;
    REQUIRE_THROWS_WITH(emit_xdp(out, pipeline), says(message));
    REQUIRE(out.str().empty());
  };
  auto real = stump({"f32"}, 3);
  real.schema.features[0].field = "ip.len";
  refused(planter::map(Model(real)), "is an f32, but ip.len is an integer");
  refused(planter::map(Model(stump(Types(257, "u32"), 3))), "1024 bytes of features");

  auto chain = every_step();
  chain.egress.insert(chain.egress.end(), 10'000,
                      Alu{Alu::Op::popcount, chain.outputs[3].field, Operand::field(2)});
  refused(chain, "operations in an XDP program");
  chain.egress.clear();
  chain.outputs.resize(1);
  chain.outputs.resize(16, chain.outputs[0]);
  REQUIRE_THAT(source_of(chain), says("#define REPLY_BYTES 128"));
  chain.outputs.push_back(chain.outputs[0]);
  refused(chain, "longer than its request");
}

// For tests/system/test_xdp.py, which runs these in the kernel. Each line of N.txt has a request's
// payload and the interpreter's outputs. As a program of its own, it would compile all mappers
// again.
TEST_CASE("write XDP programs into the current directory", "[.xdp_programs]") {
  const auto big = forest(4, 7, 5, {"u8", "u6", "i7", "u1"});
  std::vector pipelines{every_step(),
                        trie_pipeline(6, 400),
                        henna::map(random_cascade(1, 3)),
                        in_some_layout(random_cascade(4), 4),
                        map_to_fit(big, Profile::tofino1(), {.first_that_fits = true}).pipeline,
                        planter::map(Model(random_network(1, {"u12", "i5"}, {3, 70, 4})))};
  pipelines.push_back(
      planter::map(forest(120, 3, 3, {"u16", "u16", "u16"})));  // In several functions.
  for (const auto* type : {"f64", "u32"}) {
    const auto& box = pipelines.emplace_back(box_of(type));
    REQUIRE(Machine(box).has_branches());
  }
  for (unsigned seed = 0; seed < 4; ++seed) {
    auto& outputs = pipelines.emplace_back(PipelineMaker(seed).run(60)).outputs;
    if (outputs.size() > 16) outputs.erase(outputs.begin(), outputs.end() - 16);
  }
  for (std::size_t i = 0; i < pipelines.size(); ++i) {
    const Pipeline& pipeline = pipelines[i];
    std::ofstream source(detail::concat(i, ".c"));
    std::ofstream answers(detail::concat(i, ".txt"));
    emit_xdp(source, pipeline);
    auto rows = probing_rows(pipeline, 200, 1);
    for (Row& row : varied_rows(pipeline.schema, 60)) rows.push_back(std::move(row));
    for (const Row& row : rows) {
      for (const int byte : wire::encode_request(pipeline.schema, row)) answers << byte << ' ';
      const auto outputs = outputs_of(pipeline, detail::final_fields(pipeline, row));
      answers << (pipeline.classes.empty() ? ":8:" : ":4:") << detail::join(outputs, " ") << '\n';
    }
    REQUIRE((source.flush() && answers.flush()));
  }
}

}  // namespace xdp_test
