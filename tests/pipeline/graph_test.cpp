#include <algorithm>
#include <bit>
#include <sstream>

#include <innet/codegen/cuda.hpp>
#include <innet/codegen/xdp.hpp>
#include <innet/control/versioned.hpp>
#include <innet/engine/detail/make_plan.hpp>
#include <innet/engine/engine.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/search/layout.hpp>
#include <innet/models/detail/forest.hpp>
#include <innet/pipeline/estimate.hpp>
#include <innet/pipeline/graph.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/pipeline/placement.hpp>
#include <innet/verify/verify.hpp>

#include "support/cascades.hpp"
#include "support/catch.hpp"
#include "support/other_models.hpp"
#include "support/wide_tree.hpp"

using namespace innet;
using namespace support;

namespace {

template <class Whole>
std::size_t count_of(const Graph& graph) {
  std::size_t count = 0;
  for (const auto* operation : detail::steps_of(graph))
    count += std::holds_alternative<Whole>(*operation) ? 1U : 0U;
  return count;
}

/// A table that writes `columns` values of `bits` bits for each key of a 3-bit feature.
Table drawn_table(FieldId feature, std::size_t columns, unsigned bits, Random& random) {
  Table table{"drawn", {{feature, MatchKind::exact}}};
  for (std::uint32_t key = 0; key < 8; ++key) {
    table.entries.push_back({{{0, 7, key, key}}, key});
    auto& action = table.actions.emplace_back();
    while (action.size() < columns) action.push_back(random.below(1U << bits));
  }
  return table;
}

/// A model and its pipeline, for each mapper that makes whole operations.
std::vector<std::pair<Model, Pipeline>> mapped_every_way() {
  const Model trees = random_model(1, {.types = {"u4", "i3"}, .scores = 4});
  const Model wide(wide_tree(70, 2, "u4"));
  const Model linear(random_linear(1, {"u4", "i3"}, LinearRule::pairwise));
  const Model network(random_network(1, {"u4", "i3"}, {3, 5, 3}));
  const Model cascade = random_cascade(1);
  return {{trees, planter::encode_based(trees)},
          {trees, planter::direct(trees)},
          {trees, mlnic::paths(trees)},
          {trees, map_into(reserve_program(trees), trees)},
          {trees, detail::lay_out(trees, Profile(),
                                  {.key_bytes = 66, .finalists = 3, .late_decision = 1}, {})},
          {wide, mlnic::paths(wide)},
          {linear, planter::lookup_based(linear, {.slice_bits = 2})},
          {network, planter::direct(network)},
          {cascade, planter::map(cascade)}};
}

/// What a controller might do to a pipeline once it is mapped.
void edit(Pipeline& pipeline, Random& random) {
  auto& steps = pipeline.ingress;
  const auto at = steps.begin() + random.below(steps.size());
  const auto choice = random.below(6);
  if (choice == 0) steps.erase(at);
  if (choice == 1) pipeline.fields[random.below(pipeline.fields.size())].width -= 1;
  if (choice == 2) pipeline.outputs[0].field = random.below(pipeline.fields.size());
  if (choice == 3) {
    pipeline.egress.insert(pipeline.egress.begin(), at, steps.end());
    steps.erase(at, steps.end());
  }
  if (choice >= 4) spoil(pipeline, random);
}

/// All that is decided about a pipeline, in a form that has none of its names.
std::string decisions_on(const Model& model, const Pipeline& pipeline) {
  std::ostringstream out;
  emit_xdp(out, pipeline);
  emit_cuda(out, pipeline);
  const auto plan = detail::engine::make_plan(pipeline, EngineOptions{}.memory);
  out << plan.layered << plan.looks_up_label << plan.sums << plan.program.steps.size();
  for (const auto& engine : place(pipeline).engines)
    out << engine.instructions << ' ' << engine.table_words;
  for (const auto& staged :
       {pipeline, detail::lower_for_stages(graph_of(pipeline), {.late_decision = 1})}) {
    for (const auto& use : estimate_fit(staged, Profile::tofino1()).totals) out << ' ' << use.used;
  }
  const auto verdict = verify(model, pipeline, {.effort = 0});
  out << static_cast<int>(verdict.status) << verdict.epsilon
      << detail::updates::is_versioned(pipeline);
  return out.str();
}

/// Gives the fields and tables, in turn, names that mappers give to others.
Pipeline renamed(Pipeline pipeline) {
  const std::vector<std::string> telling{"version", "best",   "wins", "label",
                                         "route",   "argmax", "sum_0"};
  const auto name = [&](std::size_t n) {
    return n < telling.size() ? telling[n] : detail::concat("wins_", n);
  };
  for (std::size_t f = 0; f < pipeline.fields.size(); ++f) pipeline.fields[f].name = name(f);
  std::size_t tables = 0;
  detail::for_each_table(pipeline, [&](Table& table) { table.name = name(tables++); });
  return pipeline;
}

}  // namespace

TEST_CASE("Each whole operation gives what it is defined to, in each of its shapes") {
  Random random(1);
  for (unsigned round = 0; round < 24; ++round) {
    CAPTURE(round);
    const std::size_t count = 1 + round % 6;
    const std::array tables{drawn_table(0, count, 2, random), drawn_table(1, count, 3, random)};
    Graph graph(schema_of({"u3", "u3"}));
    const auto a = graph.look_up(tables[0]);
    const auto b = graph.look_up(tables[1]);
    std::vector<ValueId> scores;
    std::vector<Graph::Guard::Case> cases;
    Graph::Survivor search{graph.add_value("position", 9), {}, "search"};
    for (std::size_t k = 0; k < count; ++k) {
      const std::vector terms{Operand::field(a[k]), Operand::constant(1), Operand::field(b[k])};
      scores.push_back(graph.sum("score", terms, round % 2 == 0));
      cases.push_back({a[k], Operand::field(b[k])});
      search.words.push_back({a[k], b[k]});
    }
    auto order = detail::identity_order(count);
    std::rotate(order.begin(), order.begin() + random.below(count), order.end());
    const auto label = graph.argmax("label", scores, order);
    std::get<Graph::Argmax>(graph.ingress.back()).finalists = round / 6;
    graph.outputs = {
        {scores[0]}, {label}, {graph.guard("last", cases, Operand::constant(9))}, {search.target}};
    graph.egress.emplace_back(search);

    const Pipeline pipeline = lower(graph);
    const Engine engine(pipeline);
    for (const Row& row : all_rows(graph.schema)) {
      const auto& x = tables[0].actions[static_cast<std::size_t>(row[0])];
      const auto& y = tables[1].actions[static_cast<std::size_t>(row[1])];
      const auto is_less = [&](auto i, auto j) { return x[i] + y[i] < x[j] + y[j]; };
      std::uint64_t guarded = 9;
      std::uint64_t position = (64 * (count - 1) - 1) % 512;
      for (std::size_t k = 0, back = count - 1; k < count; ++k, --back) {
        if (x[k] != 0) guarded = y[k];
        if ((x[back] & y[back]) != 0)
          position = 64 * back + unsigned(std::countr_zero(x[back] & y[back]));
      }
      const Row expected{double(x[0] + y[0] + 1),
                         double(*std::max_element(order.begin(), order.end(), is_less)),
                         double(guarded), double(position)};
      Row values(expected.size());
      engine.regress(row, values);
      REQUIRE(interpret(pipeline, row).values == expected);
      REQUIRE(values == expected);
    }
  }
}

TEST_CASE("A malformed graph is refused") {
  Graph graph(schema_of({"u8"}));
  const auto x = Operand::field(0);
  const auto y = graph.add_value("y", 4, 9);
  graph.outputs = {{y}};
  const auto refuses = [&](const std::vector<Graph::Operation>& operations, const char* cause) {
    Graph own = graph;
    own.ingress = operations;
    REQUIRE_THROWS_WITH(lower(own), says(cause));
  };
  const Table nine{"t", {}, {y}, {{9}}};
  refuses({}, "value 1 is read unwritten");
  refuses({nine, nine}, "value 1 is written twice");
  refuses({Table{"t", {}, {y}, {{10}}}}, "value y can be 10, past its range of 9");
  refuses({Graph::Sum{y, {x, x}}}, "value y can be 510");
  refuses({Graph::Argmax{y, {0, 0}, {1, 1}}}, "does not list each score once");
  refuses({Graph::Guard{y, {}, x}}, "lacks inputs");
  refuses({Graph::Survivor{y, {{0}, {}}, "s"}}, "lacks inputs");
  REQUIRE_THROWS_WITH(graph.sum("s", {Operand::field(7)}), says("the graph has no value 7"));
  REQUIRE_THROWS_WITH(graph.append(Graph::Intersection{y, {0, 7}}), says("has no value 7"));
  REQUIRE_THROWS_WITH(graph.append(Table{"t", {}, {7}, {{9}}}), says("has no value 7"));
  REQUIRE_THROWS_WITH(graph.sum("s", {x, Operand::constant(~0ULL)}), says("can pass 64 bits"));

  for (const unsigned width : {0U, 1U, 64U, 65U}) {
    Graph own(graph.schema);
    own.outputs = {{own.compute("z", width, Alu::Op::add, x)}};
    if (width == 1 || width == 64) {
      REQUIRE(lower(own).fields.back().width == width);
    } else {
      REQUIRE_THROWS_WITH(lower(own), says(detail::concat("z has ", width, " bits, not 1 to 64")));
    }
  }

  graph.ingress = {nine};
  detail::compute_over(graph, y, Alu::Op::add, x);
  REQUIRE_THROWS_WITH(lower(graph), says("value 1 is read after its field was reused"));
}

TEST_CASE("A pipeline keeps its whole operations, but for those whose steps are edited") {
  for (const auto& [model, pipeline] : mapped_every_way()) {
    const Graph graph = graph_of(pipeline);
    const auto whole =
        detail::steps_of(graph).size() - count_of<Table>(graph) - count_of<Alu>(graph);
    REQUIRE(whole > 0);
    REQUIRE(whole == pipeline.outline.origins.size());
  }

  auto pipeline = planter::encode_based(random_model(1, {.scores = 4}));
  REQUIRE(count_of<Graph::Sum>(graph_of(control::versioned(pipeline))) == 4);
  const auto is_alu = [](const Step& step) { return std::holds_alternative<Alu>(step); };
  std::get<Alu>(*std::find_if(pipeline.ingress.begin(), pipeline.ingress.end(), is_alu)).a.value ^=
      1U;
  REQUIRE(count_of<Graph::Sum>(graph_of(pipeline)) == 3);
  REQUIRE(count_of<Graph::Argmax>(graph_of(pipeline)) == 1);
}

TEST_CASE("A sum that new entries can overflow is no longer a whole operation") {
  Graph graph(schema_of({"u1"}));
  const auto term = Operand::field(graph.look_up({"t", {}, {}, {{4}}})[0]);
  graph.outputs = {{graph.sum("sum", {term, term, term})}};
  auto pipeline = lower(graph);
  for (const auto& [value, sums, answer] : {std::tuple{5U, 1U, 15.0}, std::tuple{6U, 0U, 2.0}}) {
    std::get<Table>(pipeline.ingress[0]).actions[0][0] = value;
    REQUIRE(count_of<Graph::Sum>(graph_of(pipeline)) == sums);
    Row values(1);
    Engine(pipeline).regress(Row{0}, values);
    REQUIRE(values[0] == answer);
  }
}

TEST_CASE("The graph of an edited pipeline answers as the edited steps do") {
  Random random(1);
  unsigned changed = 0;
  for (const auto& [model, original] : mapped_every_way()) {
    const auto rows = varied_rows(original.schema, 30);
    for (unsigned round = 0; round < 25; ++round) {
      CAPTURE(round);
      Pipeline pipeline = original;
      edit(pipeline, random);
      try {
        detail::validate(pipeline);
      } catch (const Error&) {
        REQUIRE_THROWS_WITH(graph_of(pipeline), says("malformed pipeline"));
        continue;
      }
      const Pipeline again = lower(graph_of(pipeline));
      const Engine engine(pipeline);
      bool differs = false;
      for (const Row& row : rows) {
        const auto label = interpret(pipeline, row).label;
        REQUIRE(interpret(again, row).label == label);
        REQUIRE(engine.classify(row) == label);
        differs = differs || label != interpret(original, row).label;
      }
      changed += differs ? 1U : 0U;
    }
  }
  REQUIRE(changed > 20);
}

TEST_CASE("Renaming every field and table changes no decision") {
  for (const auto& [model, pipeline] : mapped_every_way()) {
    const bool same = decisions_on(model, renamed(pipeline)) == decisions_on(model, pipeline);
    REQUIRE(same);
    auto versioned = renamed(control::versioned(pipeline));
    std::get<Table>(versioned.ingress[0]).name = "first";
    REQUIRE(detail::updates::is_versioned(versioned));
  }
}

TEST_CASE("A forest of floats rounds in doubles exactly as floats do") {
  auto form = random_ensemble<float>(1, {.scores = 2});
  form.divisor = 3;
  const auto forest = detail::forest_of(Model(form));
  // Floats lose the addend, and then the difference between two quotients.
  REQUIRE(forest.with_leaf({0x1p24, 0}, 0, {1, 1}) == Row{0x1p24F + 1.0F, 1});
  unsigned ties = 0;
  for (float low = 1.75F; low < 1.7501F; low = std::nextafter(low, 2.0F)) {
    const float high = std::nextafter(low, 2.0F);
    REQUIRE(forest.label_for({low, high}) == form.label({low, high}));
    ties += 1 - form.label({low, high});
  }
  REQUIRE(ties > 0);
}
