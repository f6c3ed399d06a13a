#include <innet/classify/abv.hpp>
#include <innet/classify/device.hpp>

#include "support/agreement.hpp"

using namespace innet;
using namespace support;

// This is Thrust's serial back end. tests/system/test_gpu.py builds the other two.
TEST_CASE("The device's classifiers agree with a linear scan, in chunks of any size") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    const auto rules = some_rules(seed, 400);
    const auto headers = probes(rules, 400, seed);
    const auto expected = linear_scan(rules, headers);
    DeviceClassifier tuned(Classifier(rules), seed == 9 ? SIZE_MAX : std::size_t{1} << seed);
    CHECK(batch_answers(tuned, rules, headers) == expected);
    CHECK(batch_answers(tuned, rules, {}).empty());
    CHECK(tuned.view().classify(headers.data()) == expected[0]);

    thrust::device_vector<std::int32_t> resident(expected.size());
    tuned.classify(thrust::device_vector<std::uint32_t>(headers.begin(), headers.end()), resident);
    CHECK(std::equal(expected.begin(), expected.end(), resident.data().get()));
    if (rules.fields().size() < 2) continue;
    CHECK(batch_answers(DeviceClassifier(abv::Classifier(rules)), rules, headers) == expected);
  }
}

TEST_CASE("The device gets a changed classifier's rules under their numbers") {
  for (const std::int32_t spacing : {3, 100'000}) {
    auto maker = RuleMaker(ipv4_five_tuple(), {.pool = 8}, 1);
    const auto rules = maker.rules(100);
    Classifier classifier(rules, {.spacing = spacing});
    for (std::int32_t i = 0; i < 20; ++i) {
      classifier.erase(2 * i * spacing);
      classifier.insert(i * spacing + 1, maker.rule());
    }
    const auto headers = probes(rules, 500);
    CHECK(batch_answers(DeviceClassifier(classifier), rules, headers) ==
          batch_answers(classifier, rules, headers));
  }
}
