#include <sstream>

#include <innet/codegen/cuda.hpp>
#include <innet/engine/device.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"
#include "support/pipelines.hpp"

using namespace innet;
using namespace support;

// This is Thrust's serial back end. tests/system/test_gpu.py builds the other two.
TEST_CASE("the device's engine answers as the interpreter does, for random pipelines") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    auto pipeline = PipelineMaker(seed).run();
    if (seed % 3 == 0) pipeline.link = static_cast<Link>(seed % 5);
    Row values;
    Row expected;
    for (const Row& row : probing_rows(pipeline, 70, seed)) {
      values.insert(values.end(), row.begin(), row.end());
      for (const double value : interpret(pipeline, row).values) expected.push_back(value);
    }
    DeviceEngine engine(pipeline);
    Row got(expected.size());
    engine.regress(values, got);
    REQUIRE(got == expected);

    thrust::device_vector<double> resident(expected.size());
    const std::vector<float> singles(values.begin(), values.end());
    engine.regress(thrust::device_vector<float>(singles), resident);
    REQUIRE(std::equal(expected.begin(), expected.end(), resident.data().get()));
    engine.regress(Row{}, {});
  }
}

TEST_CASE("the device's engine takes a batch of several chunks, with rows to spare for a thread") {
  // Many features make chunks short and threads few.
  constexpr std::size_t features = 16'384;
  constexpr std::size_t count = 2'100;
  static_assert(detail::flat::threads_for(count, features) < count);
  auto pipeline = detail::start_pipeline(schema_of(std::vector<std::string>(features, "u4")));
  pipeline.classes.resize(16);
  pipeline.outputs = {{features - 1}};
  std::vector<std::uint8_t> values(features * count);
  std::vector<std::uint32_t> expected(count);
  for (std::size_t r = 0; r < count; ++r) {
    expected[r] = values[r * features + features - 1] = static_cast<std::uint8_t>(r % 13);
  }
  DeviceEngine engine(pipeline);
  thrust::device_vector<std::uint32_t> resident(count);
  engine.classify(thrust::device_vector<std::uint8_t>(values), resident);
  REQUIRE(std::equal(expected.begin(), expected.end(), resident.data().get()));

  std::vector<std::uint32_t> labels(600);
  const auto some = std::span(values).first(features * labels.size());
  engine.classify(some, labels);
  REQUIRE(std::equal(labels.begin(), labels.end(), expected.begin()));
  some[features * 590 + 1] = some[features * 595] = 16;
  REQUIRE_THROWS_WITH(engine.classify(some, labels), says("row 590: feature \"x1\""));
}

TEST_CASE("the device's engine refuses just the values that the interpreter does") {
  auto schema = schema_of({"u32", "i32", "i4", "f32", "u8", "f32"});
  schema.features[4].range = {1, 7};
  schema.features.push_back({"q", FeatureType::q3_13(-0.5, 8191.5)});
  schema.features[5].range = {0, 7};
  auto pipeline = detail::start_pipeline(schema);
  for (FieldId f = 0; f < 7; ++f) pipeline.outputs.push_back({f});
  DeviceEngine engine(pipeline);
  Row got(7);
  for (std::size_t f = 0; f < 7; ++f) {
    for (const double size : {0.0, 1e-30, 0.5, 7.0, 8.0, 9.0, 0x1p31 - 1, 0x1p31, 0x1p31 + 1,
                              0x1p32 - 1, 0x1p32, 1e300, HUGE_VAL, std::nan("")}) {
      for (const double value : {size, -size}) {
        CAPTURE(f, value);
        Row row(7, 1);
        row[f] = value;
        Row expected;
        try {
          expected = interpret(pipeline, row).values;
        } catch (const Error& error) {
          REQUIRE_THROWS_WITH(engine.regress(row, got), detail::concat("row 0: ", error.what()));
          continue;
        }
        engine.regress(row, got);
        REQUIRE(got == expected);
      }
    }
  }
  std::vector<std::uint32_t> labels(7);
  REQUIRE_THROWS_WITH(engine.classify(Row(7, 1), labels), says("call regress"));
  REQUIRE_THROWS_WITH(engine.regress(Row(5, 1), got), says("not the same number of rows"));
}

TEST_CASE("the device's engine applies every link") {
  auto pipeline = detail::start_pipeline(schema_of({"u2"}));
  pipeline.outputs = {{0, 1, -1.5}};
  for (std::size_t link = 0; link < detail::link_names.size(); ++link) {
    pipeline.link = static_cast<Link>(link);
    Row got(1);
    DeviceEngine(pipeline).regress(Row{0}, got);
    REQUIRE(got == interpret(pipeline, Row{0}).values);
  }
}

TEST_CASE("a malformed pipeline reaches neither the device nor a CUDA source") {
  auto pipeline = trie_pipeline(2, 5);
  std::ostringstream out;
  REQUIRE_THROWS_WITH(emit_cuda(out, pipeline, {"9 lives"}), says("must be at most 40"));
  pipeline.outputs[0].field = 9;
  REQUIRE_THROWS_WITH(emit_cuda(out, pipeline), says("malformed pipeline"));
  REQUIRE_THROWS_WITH(DeviceEngine(pipeline), says("malformed pipeline"));
  REQUIRE(out.str().empty());
}
