#include <algorithm>
#include <functional>
#include <set>

#include <innet/engine/detail/make_plan.hpp>
#include <innet/engine/engine.hpp>
#include <innet/mapping/planter.hpp>

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/engines.hpp"
#include "support/every_step.hpp"
#include "support/models.hpp"
#include "support/pipelines.hpp"

using namespace innet;
using namespace support;

TEST_CASE("the engine answers as the interpreter does, for random models") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    auto shape = shape_for(seed);
    if (seed % 3 > 0) shape.types = {"f32", "u24", "i12", "u1", "u16", "u8", "i20", "u2", "f32"};
    shape.depth = 1 + seed % 9;
    shape.scores = 1 + seed % 11;
    const auto ensemble = random_ensemble(seed, shape);
    planter::EncodeOptions options{seed % 2 == 0 ? MatchKind::range : MatchKind::ternary};
    if (seed % 7 == 0) options.epsilon = 1e-11;  // Sums of more than 32 bits.
    if (seed % 6 == 0 && shape.rule != TreeRule::values)
      options.decision = planter::Decision::labels;
    const auto pipeline = planter::encode_based(Model(ensemble), options);
    REQUIRE(plan_of(pipeline, Ways::banks).layered);
    check_every_kernel(pipeline, hard_rows(ensemble, 301));
  }
}

TEST_CASE("the engine takes many trees, and trees of over 512 entries") {
  const std::vector<std::string> types{"u16", "f32", "u8", "i16", "u12", "f32", "u16", "u16"};
  for (const Shape& shape :
       {Shape{types, TreeRule::above, 900, 6}, Shape{types, TreeRule::argmax, 2, 14},
        Shape{types, TreeRule::values, 2, 14, 1}}) {
    auto bushy = shape;
    bushy.bushy = true;
    const auto ensemble = random_ensemble(1, bushy);
    const auto pipeline = planter::encode_based(Model(ensemble));
    const bool many_banks = plan_of(pipeline, Ways::banks).banks.size() > 1;
    REQUIRE((many_banks || detail::tables_of(pipeline).back()->entries.size() > 512));
    check_every_kernel(pipeline, hard_rows(ensemble, 141));
  }
}

TEST_CASE("the engine takes any pipeline") {
  check_every_kernel(every_step(), std::vector<Row>{{0x019, 0, 1}, {0xfff, -1, 0}, {0, -64, NAN}});

  const auto model = random_model(1, {});
  const auto rows = all_rows(model.schema());
  auto pipeline = planter::encode_based(model, {MatchKind::ternary});
  check_engine<int>(Engine(pipeline, {.memory = 0}), pipeline, rows);

  for (Field& field : pipeline.fields) field.width -= field.name == "sum_1" ? 3U : 0U;
  check_every_kernel(pipeline, rows);  // The sum now wraps.

  std::get<Table>(pipeline.ingress[0]).entries[0].matches[0] = {0, 0b0101, 1, 1};
  REQUIRE_FALSE(plan_of(pipeline, Ways::banks).layered);
  check_every_kernel(pipeline, rows);
}

TEST_CASE("the engine answers as the interpreter does, for random pipelines") {
  std::set<std::pair<detail::flat::Index, bool>> reached;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const auto pipeline = PipelineMaker(seed).run();
    const auto rows = probing_rows(pipeline, 139, seed);
    check_every_kernel(pipeline, rows);
    check_engine<double>(Engine(pipeline, {.memory = 0}), pipeline, rows);
    const auto plan = plan_of(pipeline);
    for (const auto& table : plan.program.tables) reached.emplace(table.index, plan.short_words);
  }
  REQUIRE(reached.size() == 6);
}

TEST_CASE("entries from a trie are found without a scan or a copy") {
  for (const unsigned features : {2U, 5U, 128U}) {
    CAPTURE(features);
    const auto pipeline = trie_pipeline(features, 1000);
    check_every_kernel(pipeline, probing_rows(pipeline, 200, 1));

    const auto program = detail::engine::make_plan(pipeline, 0).program;
    const std::function<std::size_t(std::uint32_t)> depth = [&](std::uint32_t link) {
      if (link >= detail::flat::leaf) return std::size_t{0};
      const auto& next = program.branches[link].next;
      return 1 + std::max(depth(next[0]), depth(next[1]));
    };
    std::size_t longest = 0;
    for (const Entry& entry : detail::tables_of(pipeline)[0]->entries) {
      std::size_t bits = 0;
      for (const Match& match : entry.matches) bits += unsigned(std::popcount(match.mask));
      longest = std::max(longest, bits);
    }
    REQUIRE(program.branches.size() < 3000);
    REQUIRE(depth(program.tables[0].first) <= longest);
  }
}

TEST_CASE("a table that can only be peeled or copied is answered either way") {
  auto pipeline = detail::start_pipeline(schema_of({"u12", "u12"}));
  pipeline.outputs = {{detail::add_field(pipeline, "stair", 12)}};
  Table table{"stairs", {{0, MatchKind::range}, {1, MatchKind::range}}, {2}, {{4095}}};
  for (std::uint64_t i = 0; i < 1200; ++i) {
    const auto at = i / 2;
    table.entries.push_back(
        {{{0, 4095, at + i % 2, i % 2 == 0 ? at : 4095}, {1, 4095, at, i % 2 == 0 ? 4095 : at}},
         detail::to_index(table.actions.size())});
    table.actions.push_back({i});
  }
  pipeline.ingress.emplace_back(table);
  const auto rows = probing_rows(pipeline, 200, 1);
  check_engine<int>(Engine(pipeline), pipeline, rows);
  check_engine<int>(Engine(pipeline, {.memory = 0}), pipeline, rows);
}

TEST_CASE("fields share storage, and a block shrinks when they cannot") {
  constexpr unsigned terms = 20'000;
  for (const bool add_at_once : {true, false}) {
    auto pipeline = detail::start_pipeline(schema_of({"u16"}));
    const auto sum = detail::add_field(pipeline, "sum", 40);
    pipeline.outputs = {{sum}};
    pipeline.ingress.emplace_back(Alu{Alu::Op::add, sum, Operand::field(0)});
    for (unsigned i = 0; i < terms; ++i) {
      const auto term = detail::add_field(pipeline, detail::concat("term", i), 16);
      pipeline.ingress.emplace_back(
          Alu{Alu::Op::bit_and, term, Operand::field(0), Operand::constant(i)});
      (add_at_once ? pipeline.ingress : pipeline.egress)
          .emplace_back(Alu{Alu::Op::add, sum, Operand::field(sum), Operand::field(term)});
    }
    const auto plan = detail::engine::plan_steps(graph_of(pipeline), 0);
    REQUIRE(plan.program.slots == (add_at_once ? 3 : terms + 2));
    REQUIRE(plan.block == (add_at_once ? 128 : 8));
    check_engine<float>(Engine(pipeline), pipeline, probing_rows(pipeline, 13, 1));
  }
}

TEST_CASE("the planner does not copy tables") {
  const Model model(random_ensemble(4, {.types = {"u8", "u16"}}));
  const bool is_layered = GENERATE(true, false);
  auto pipeline = is_layered ? planter::encode_based(model) : planter::direct(model);
  const auto allocations_to_plan = [&] {
    const auto before = allocations();
    REQUIRE(plan_of(pipeline, Ways::banks).layered == is_layered);
    return allocations() - before;
  };
  const auto plain = allocations_to_plan();
  constexpr std::size_t spare = 1000;  // A copy of each of these actions would be one allocation.
  detail::for_each_table(pipeline, [](Table& table) {
    table.actions.resize(table.actions.size() + spare, table.actions[0]);
  });
  REQUIRE(allocations_to_plan() < plain + spare);
}

TEST_CASE("floats at the ends of 32-bit types get their own keys") {
  const auto ensemble = random_ensemble(4, {.types = {"u32", "i32"}, .depth = 6, .bushy = true});
  std::vector<Row> rows;
  for (const double a : {0.0, 1e9, 2147483520.0, 2147483648.0, 3e9, 4294967040.0}) {
    for (const double b : {-2147483648.0, -1e9, -1.0, 1e9, 2147483520.0}) rows.push_back({a, b});
  }
  check_every_kernel(planter::encode_based(Model(ensemble)), rows);
}

TEST_CASE("a value outside its type is refused by row and feature") {
  const auto pipeline =
      planter::encode_based(random_model(1, {.types = {"u8", "i4", "u32", "i32"}}));
  const std::vector<std::pair<std::size_t, float>> faults{
      {0, 256}, {0, -1}, {0, 0.5F},     {0, NAN},     {0, INFINITY}, {1, 8},
      {1, -9},  {2, -1}, {2, -0x1p31F}, {2, 0x1p32F}, {3, 0x1p31F},  {3, -0x1p32F}};
  for (const Kernel kernel : supported_kernels()) {
    const Engine engine(pipeline, {kernel, 2});
    std::vector<std::uint32_t> labels(20'001);
    for (const auto& [feature, value] : faults) {
      std::vector<float> values(4 * labels.size());
      values[std::size_t{4} * 20'000 + feature] = value;
      REQUIRE_THROWS_WITH(engine.classify(values, labels),
                          says(detail::concat("row 20000: feature \"x", feature)));
    }
    REQUIRE_THROWS_WITH(engine.classify(Row{1, 2}), says("not the same number of rows"));
  }
}

TEST_CASE("a value outside its range is refused on every path") {
  auto pipeline = planter::encode_based(random_model(1, {.types = {"u8", "i4", "f32", "u32"}}));
  const std::vector<Feature::Range> ranges{{3, 200}, {-7, -2}, {0.5, 8}, {1, 0x1.8p31}};
  for (std::size_t f = 0; f < 4; ++f) pipeline.schema.features[f].range = ranges[f];
  const std::vector<Row> ends{{3, -7, 0.5, 1}, {200, -2, 8, 0x1.8p31}, {3, -2, 8, 1}};
  check_every_kernel(pipeline, ends);

  // The lanes past a short batch hold 0, which is in none of these ranges.
  for (const Kernel kernel : supported_kernels()) {
    const auto plan = plan_of(pipeline);
    std::array<float, 4> row{3, -7, 0.5, 1};
    detail::engine::AlignedVector<std::uint32_t> keys(8);
    const auto convert = detail::engine::entry_points(kernel, plan).on<float>().keys;
    REQUIRE(convert(plan.pattern.value(), row.data(), 4, keys.data()) == (kernel == Kernel::avx2));
  }

  const std::vector<std::pair<std::size_t, double>> faults{
      {0, 2},  {0, 201}, {1, -8},   {1, -1},       {2, 0.49}, {2, 8.01},    {2, 0},
      {2, -1}, {2, NAN}, {2, -NAN}, {2, INFINITY}, {3, 0},    {3, 0x1.cp31}};
  const auto memory = GENERATE(EngineOptions{}.memory, std::size_t{0});
  for (const Kernel kernel : supported_kernels()) {
    const Engine engine(pipeline, {kernel, 1, memory});
    std::vector<std::uint32_t> labels(131);
    for (const std::size_t row : {5U, 130U}) {
      for (const auto& [feature, value] : faults) {
        std::vector<Row> rows(labels.size(), ends[0]);
        rows[row][feature] = value;
        const auto place = detail::concat("row ", row, ": feature \"x", feature);
        REQUIRE_THROWS_WITH(engine.classify(flatten<float>(rows), labels), says(place));
        REQUIRE_THROWS_WITH(engine.classify(flatten<double>(rows), labels), says(place));
      }
    }
  }
}

TEST_CASE("a double is an integer only if it is whole, and an f32 only if it stays finite") {
  const auto pipeline = planter::encode_based(random_model(1, {.types = {"u8", "f32", "i32"}}));
  const Row plain{7, 0.1, -5};
  check_every_kernel(pipeline, {plain, {0, 1e-300, 0x1p24 + 1}, {255, HUGE_VAL, -0x1p24 - 1}});

  const std::vector<std::pair<std::size_t, double>> faults{
      {0, 7 + 1e-12}, {0, 1e-300}, {1, 1e39}, {1, -1e300}, {2, -5 - 1e-12}};
  for (const Kernel kernel : supported_kernels()) {
    const Engine engine(pipeline, {kernel});
    std::vector<std::uint32_t> labels(11);  // Each value meets every lane, and a short end.
    for (std::size_t row = 0; row < labels.size(); ++row) {
      for (const auto& [feature, value] : faults) {
        std::vector<Row> rows(labels.size(), plain);
        rows[row][feature] = value;
        REQUIRE_THROWS_WITH(engine.classify(flatten<double>(rows), labels),
                            says(detail::concat("row ", row, ": feature \"x", feature)));
      }
    }
  }
}

TEST_CASE("a range that lies wholly above 2^31 is kept") {
  auto pipeline = planter::encode_based(random_model(1, {.types = {"u32"}}));
  pipeline.schema.features[0].range = Feature::Range{0x1.4p31, 0x1.8p31};
  check_every_kernel(pipeline, {{0x1.4p31}, {0x1.8p31}});
  for (const Kernel kernel : supported_kernels()) {
    for (const float value : {0.F, 7.F, 0x1p31F, 0x1.cp31F}) {
      REQUIRE_THROWS_WITH(Engine(pipeline, {kernel}).classify(std::array{value}), says("row 0"));
    }
  }
}

TEST_CASE("a lone tree's label is looked up, over several of its longer blocks") {
  auto ensemble = random_ensemble(1, {.types = {"f32", "u8", "u32"}, .bushy = true});
  ensemble.trees.resize(1);
  const auto pipeline = planter::encode_based(Model(ensemble));
  const auto plan = plan_of(pipeline, Ways::banks);
  REQUIRE(plan.looks_up_label);
  REQUIRE(plan.block > detail::engine::block_rows);
  REQUIRE(!plan.rankers.empty());
  auto rows = hard_rows(ensemble, 2 * plan.block + 77);
  // As a float, a larger u32 may round up to 2^32, which the engine refuses.
  for (Row& row : rows) row[2] = std::min(row[2], 0x1.fffffep31);
  check_every_kernel(pipeline, rows);
}

TEST_CASE("threads change no answer") {
  const auto ensemble = random_ensemble(1, {.types = {"u16", "f32", "u8"}});
  const auto pipeline = planter::encode_based(Model(ensemble));
  check_engine<float>(Engine(pipeline, {.threads = 3}), pipeline, hard_rows(ensemble, 30'011));
  const auto trie = trie_pipeline(3, 20);
  check_engine<float>(Engine(trie, {.threads = 3}), trie, probing_rows(trie, 30'011, 1));
}

TEST_CASE("after its first batch the engine allocates nothing") {
  const auto ensemble = random_ensemble(1, {.types = {"u16", "f32", "u8"}});
  const auto pipeline = planter::encode_based(Model(ensemble));
  const auto values = flatten<float>(hard_rows(ensemble, 1000));
  std::vector<std::uint32_t> labels(1000);
  const auto memory = GENERATE(EngineOptions{}.memory, std::size_t{0});  // With banks, and without.
  for (const Kernel kernel : supported_kernels()) {
    const auto at_start = allocations();
    const Engine engine(pipeline, {kernel, 1, memory});
    engine.classify(std::span(values).first(3), std::span(labels).first(1));
    const auto before = allocations();
    engine.classify(values, labels);
    engine.classify(std::span(values).first(3));
    const auto after = allocations();
    REQUIRE(before > at_start);
    REQUIRE(after == before);
  }
}
