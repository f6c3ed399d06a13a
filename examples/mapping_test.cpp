// What a controller's author checks before tables reach a switch. Run it from the project's root.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>  // Catch2 3
#else
#include <catch2/catch.hpp>
#endif

#include <variant>
#include <vector>

#include <innet/io/model.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

TEST_CASE("the traffic model's tables") {
  const auto schema = innet::load_schema("examples/traffic/schema.json");
  const auto model = innet::load_model("examples/traffic/model.json", schema);
  auto fitted = innet::map_to_fit(model, innet::Profile::tofino1().share(0.5));
  auto& pipeline = fitted.pipeline;

  SECTION("decide as the model does, on every input") {
    const auto verdict = innet::verify(model, pipeline);
    INFO(innet::describe(verdict, pipeline));
    CHECK(verdict.equivalent());
    CHECK(verdict.epsilon < 1e-5);
  }

  SECTION("tell a DNS query from a scan") {
    // The length, the two ports, the protocol and the TCP flags.
    const std::vector<double> query{72, 40000, 53, 17, 0};
    const std::vector<double> scan{42, 53074, 22, 6, 0x01};
    CHECK(innet::interpret(pipeline, query).label == 1);
    CHECK(innet::interpret(pipeline, scan).label == 3);
  }

  SECTION("fit the half of the switch that is ours") {
    INFO(innet::describe(fitted.fit));
    CHECK(fitted.fit.fits());
  }

  SECTION("fail the proof if a table loses its entries") {
    std::get<innet::Table>(pipeline.ingress.front()).entries.clear();
    CHECK(innet::verify(model, pipeline).status == innet::Verdict::Status::differs);
  }
}
