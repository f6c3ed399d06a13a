// Classifies a header, and changes the rules as a controller would under running threads.
// Run it from the project's root.
#include <iostream>

#include <innet/classify/classifier.hpp>
#include <innet/core/live.hpp>
#include <innet/io/rules.hpp>

int main() {
  const auto file = innet::load_rules("examples/acl/office.rules");
  innet::Live live{innet::Classifier(file.rules, {.spacing = 10})};
  // 198.51.100.7, port 50000, to 192.0.2.22, port 22, by TCP.
  const std::vector<std::uint32_t> ssh{0xc6336407, 0xc0000216, 50'000, 22, 6};
  std::cout << "rule " << live.snapshot()->classify(ssh);

  live.update([](innet::Classifier& classifier) {
    const auto any = innet::Condition::any();
    classifier.insert(15, {innet::Condition::prefix(0xc6336400, 28), any, any, any, any});
    classifier.erase(60);
  });
  std::cout << ", and then rule " << live.snapshot()->classify(ssh) << '\n';
}
