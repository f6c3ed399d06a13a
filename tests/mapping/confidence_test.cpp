#include <sstream>

#include <innet/driver/predict.hpp>
#include <innet/engine/engine.hpp>
#include <innet/io/model.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/models/cascade.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/train/trees/pruning.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"
#include "support/other_models.hpp"

using namespace innet;
using namespace support;

namespace {

const Types confident_types{"u3", "i3", "u2"};

/// Goes through forests, softmax, one class against all, and both binary rules as the seed rises.
template <class Scalar = double>
TreeEnsemble<Scalar> confident_trees(unsigned seed, unsigned trees) {
  const auto kind = seed % 5;
  Shape shape{confident_types, static_cast<TreeRule>(kind < 3 ? 0 : kind - 2), trees, 3};
  shape.scores = 2 + seed / 5 % 5;
  shape.vector_leaves = kind == 0 || seed % 2 == 0;
  auto form = random_ensemble<Scalar>(seed, shape);
  form.probability = kind == 0   ? Probability::shares
                     : kind == 1 ? Probability::softmax
                                 : Probability::sigmoid;
  if (kind != 0) {
    form.steepness = 0.7 + seed % 3;
    return form;
  }
  form.divisor = static_cast<Scalar>(trees);
  form.bias.assign(form.bias.size(), 0);
  for (auto& tree : form.trees) {
    for (auto& [split, values] : tree.nodes) {
      Scalar sum = 0;
      for (const Scalar value : values) sum += std::abs(value);
      for (Scalar& value : values) value = std::abs(value) / sum;
    }
  }
  return form;
}

planter::EncodeOptions confidently(MatchKind match = MatchKind::range) {
  return {.match = match, .confidence = true};
}

/// Over all inputs and thresholds, the furthest from a threshold that the probability is where the
/// confidence is on its other side. It is negative if that never happens.
double worst_disagreement(const Model& model, const Pipeline& pipeline) {
  double worst = -1;
  for (const Row& row : all_rows(model.schema())) {
    const double probability = model.probabilities(row)[model.predict(row).label];
    const int confidence = interpret(pipeline, row).confidence;
    for (int t = 0; t <= 101; ++t) {
      if ((confidence >= t) != (probability >= t / 100.0))
        worst = std::max(worst, std::abs(probability - t / 100.0));
    }
  }
  return worst;
}

/// Returns the proved bound, which no enumeration has helped with unless `effort` allows it.
double check_confidence_holds(const Model& model, const Pipeline& pipeline, double effort = 0) {
  REQUIRE(has_confidence(pipeline));
  const Verdict verdict = verify(model, pipeline, {effort});
  INFO(describe(verdict, pipeline));
  REQUIRE(verdict.equivalent());
  const double bound = verdict.confidence_epsilon.value();
  const double worst = worst_disagreement(model, pipeline);
  CHECK((bound == 0 ? worst < 0 : worst <= bound + verdict.confidence_rounding));

  Row flat;
  std::vector<std::uint32_t> labels;
  std::vector<std::uint8_t> confidences;
  for (const Row& row : all_rows(model.schema())) {
    flat.insert(flat.end(), row.begin(), row.end());
    const Prediction answer = interpret(pipeline, row);
    labels.push_back(answer.label);
    confidences.push_back(answer.confidence);
  }
  for (const auto& kernel : {std::optional<Kernel>(), std::optional(Kernel::portable)}) {
    const Engine engine(pipeline, {kernel});
    std::vector<std::uint32_t> alone(labels.size());
    auto together = alone;
    std::vector<std::uint8_t> percents(labels.size());
    engine.classify(flat, alone);
    engine.classify(flat, together, percents);
    CHECK((alone == labels && together == labels && percents == confidences));
  }
  return bound;
}

/// Changes one thing in a step after the sums' argmax, or in a lone tree's table.
void tamper_with_confidence(Pipeline& pipeline, Random& random) {
  auto& steps = pipeline.ingress;
  std::size_t first = steps.size() - 1;
  while (first > 0 && detail::ids_written(steps[first])[0] != pipeline.outputs[0].field) --first;
  const auto choices = std::max<std::size_t>(steps.size() - 1 - first, 1);
  Step& step = steps[steps.size() - 1 - random.below(choices)];
  if (auto* alu = std::get_if<Alu>(&step)) {
    if (alu->op == Alu::Op::less) return std::swap(alu->a, alu->b);
    if (alu->op == Alu::Op::select) return std::swap(alu->b, alu->c);
    alu->b = Operand::constant(alu->b.is_field ? 0 : alu->b.value + 1);
    return;
  }
  auto& table = std::get<Table>(step);
  if (table.entries.empty()) return;
  const auto entry = table.entries.begin() + random.below(table.entries.size());
  if (random.below(3) == 0) {
    table.entries.erase(entry);
  } else {
    auto& value = table.actions[entry->action].back();
    value -= std::min<std::uint64_t>(value, 1 + value / (2 + random.below(40)));
  }
}

}  // namespace

TEST_CASE("The confidence of trees is within its proved bound, in every mapping") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const unsigned trees = 1 + seed % 7;
    const Model model = seed % 3 == 0 ? Model(confident_trees<float>(seed, trees))
                                      : Model(confident_trees(seed, trees));
    const auto match = seed % 4 == 0 ? MatchKind::ternary : MatchKind::range;
    const planter::DirectOptions direct{.match = match, .confidence = true};
    const double most = trees == 1 ? 0 : seed % 5 == 1 ? 0.006 : 1e-5;
    CHECK(check_confidence_holds(model, planter::encode_based(model, confidently(match))) <= most);
    const auto other = seed % 2 == 0 ? planter::direct(model, direct) : mlnic::paths(model, direct);
    CHECK(check_confidence_holds(model, other) <= most);

    auto options = confidently();
    options.epsilon = 0.2;
    check_confidence_holds(model, planter::encode_based(model, options));
    options.epsilon.reset();
    options.decision = planter::Decision::labels;
    CHECK(check_confidence_holds(model, planter::encode_based(model, options), 1e9) == 0);
  }
}

TEST_CASE("The confidence survives the search for a fit") {
  auto profile = find_profile("tofino2");
  profile.ternary_key_bytes = 2;  // So that trees are cut into pieces.
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    const Model model(confident_trees(seed, seed < 5 ? 1 : 4));
    const FitOptions options{.decision = planter::Decision::sum, .confidence = true};
    CHECK(check_confidence_holds(model, map_to_fit(model, profile, options).pipeline) <= 0.006);
  }
}

TEST_CASE("The confidence of logistic regression and naive Bayes is within its proved bound") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const bool binary = seed % 3 == 0;
    auto form =
        random_linear(seed, confident_types, binary ? LinearRule::above : LinearRule::argmax);
    form.probability = binary && seed % 2 == 0 ? Probability::huber : Probability::softmax;
    const Model model = seed % 3 == 2 ? Model(random_bayes(seed, confident_types)) : Model(form);
    const auto pipeline = planter::lookup_based(model, {.confidence = true});
    CHECK(check_confidence_holds(model, pipeline) <= (binary ? 1e-5 : 0.006));
  }
}

TEST_CASE("A softmax of many classes is within one percentage point") {
  Shape shape{confident_types, TreeRule::argmax, 120, 2, 40, false};
  auto form = random_ensemble(1, shape);
  form.probability = Probability::softmax;
  form.steepness = 3;
  const Model model(form);
  CHECK(check_confidence_holds(model, planter::encode_based(model, confidently())) <= 0.006);
}

TEST_CASE("A probability that is a whole percent reaches that percent") {
  for (const unsigned trees : {1U, 3U, 10U}) {
    for (const double percent : {57.0, 58.0, 70.0, 100.0}) {
      auto form = stump({"u1"}, 0);
      form.rule = TreeRule::argmax;
      form.probability = Probability::shares;
      form.bias = {0, 0};
      form.divisor = trees;
      form.trees[0].nodes[1].values = {percent / 100, 1 - percent / 100};
      form.trees[0].nodes[2].values = {1 - percent / 100, percent / 100};
      form.trees.resize(trees, Tree<double>(form.trees[0]));
      const auto pipeline = planter::encode_based(Model(form), confidently());
      for (const double x : {0.0, 1.0}) CHECK(interpret(pipeline, Row{x}).confidence == percent);
    }
  }
}

TEST_CASE("A confidence that was tampered with is never proved beyond what is true of it") {
  int refused = 0;
  int shown = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const Model model(confident_trees(seed % 2 == 0 ? 1 + 5 * seed : seed, 1 + seed % 7));
    auto pipeline = planter::encode_based(model, confidently());
    Random random(seed);
    tamper_with_confidence(pipeline, random);
    const double worst = worst_disagreement(model, pipeline);
    const Verdict proof = verify(model, pipeline, {0});
    if (proof.equivalent()) CHECK(worst <= proof.confidence_epsilon.value() + 1e-12);
    if (!proof.equivalent()) ++refused;
    if (worst <= pipeline.confidence_epsilon + 1e-12) continue;

    const Verdict verdict = verify(model, pipeline);
    REQUIRE(verdict.status == Verdict::Status::differs);
    const auto& example = verdict.counterexample.value();
    CHECK(example.model.confidence != example.pipeline.confidence);
    CHECK(describe(verdict, pipeline).find(", with confidence ") != std::string::npos);
    ++shown;
  }
  CHECK(refused > 90);
  CHECK(shown > 50);
}

TEST_CASE("What has no confidence is refused") {
  auto form = confident_trees(3, 4);
  const auto map = [&](const planter::EncodeOptions& options) {
    return planter::encode_based(Model(form), options);
  };
  auto by_votes = confidently();
  by_votes.decision = planter::Decision::votes;
  CHECK_THROWS_AS(map(by_votes), Error);
  const Pipeline pipeline = map(confidently());
  form.threshold = 1;
  CHECK_THROWS_WITH(map(confidently()),
                    "tables give no confidence for a model whose threshold is not at even odds");
  form.probability = Probability::unstated;
  CHECK_FALSE(Model(form).has_probabilities());
  CHECK_THROWS_AS(verify(Model(form), pipeline), Error);

  std::vector<std::uint32_t> labels(1);
  std::vector<std::uint8_t> confidences(1);
  CHECK_THROWS_WITH(Engine(map({})).classify(Row{0, 0, 0}, labels, confidences),
                    "the pipeline has no confidence; map the model with one");
}

TEST_CASE("A leaf that is labelled for F1 keeps its doubt") {
  std::vector<double> clear{6, 3, 1};
  auto overruled = clear;
  detail::training::make_likeliest(clear, 0);
  detail::training::make_likeliest(overruled, 1);
  CHECK(agree({0, clear}, {0, {0.6, 0.3, 0.1}}, 1e-8));
  CHECK(agree({0, overruled}, {0, {0.45, 0.45, 0.1}}, 1e-8));
  CHECK(overruled[1] > overruled[0]);
}

TEST_CASE("A cascade's probability is its group's times its class's, also once saved") {
  auto groups = confident_trees(3, 4);
  groups.classes = {"many", "one"};
  const Model first(groups);
  const Model within(confident_trees(6, 5));
  std::stringstream file;
  save_model(file, cascade(first, {{within}, {std::nullopt, {"lone"}}}));
  const Model model = parse_model(file.str());
  const Mapped mapped = map_for_host(model);
  Predictor predictor(mapped);
  for (const Row& row : all_rows(model.schema())) {
    auto expected = within.probabilities(row);
    for (double& own : expected) own *= first.probabilities(row)[0];
    expected.push_back(first.probabilities(row)[1]);
    CHECK(model.probabilities(row) == expected);
    std::vector<double> fast;
    predictor.probabilities(row, fast);
    CHECK(agree({0, fast}, {0, expected}, 1e-6));
  }
}
