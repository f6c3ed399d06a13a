// Classifies a header by aggregated bit vectors. Then the tuned classifier does so, and its rules
// change as a controller would change them under running threads. Run it from the project's root.
#include <iostream>
#include <vector>

#include <innet/classify/abv.hpp>
#include <innet/classify/classifier.hpp>
#include <innet/core/live.hpp>
#include <innet/io/rules.hpp>

int main() try {
  const auto file = innet::load_rules("examples/acl/office.rules");
  // 198.51.100.7, port 50000, to 192.0.2.22, port 22, by TCP.
  const std::vector<std::uint32_t> ssh{0xc6336407, 0xc0000216, 50'000, 22, 6};
  const innet::abv::Classifier abv(file.rules, {.aggregation = 4});
  std::cout << "position " << abv.classify(ssh);

  innet::Live live{innet::Classifier(file.rules, {.spacing = 10})};
  std::cout << ", priority " << live.snapshot()->classify(ssh);
  live.update([](innet::Classifier& classifier) {
    const auto any = innet::Condition::any();
    classifier.insert(15, {innet::Condition::prefix(0xc6336400, 28), any, any, any, any});
    classifier.erase(60);
  });
  std::cout << ", and then priority " << live.snapshot()->classify(ssh) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
