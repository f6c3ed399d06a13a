// A small model in the kernel labels what it is sure of, and a larger one here takes the rest:
//
//     innet xdp small.o eth0 | second_opinion large.json
//
// The policy sends the unsure to the controller. The larger model may use any of the small one's
// features, since the events carry those. Each unsure event is printed with a `second_opinion`.
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <innet/driver/predict.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw innet::Error("usage: second_opinion MODEL < EVENTS");
  const innet::Mapped large = innet::map_for_host(innet::load_source(argv[1]));
  innet::Predictor predictor(large, innet::Origin::packets);

  std::vector<double> row;
  std::vector<std::uint32_t> labels;
  for (std::string line; std::getline(std::cin, line);) {
    auto event = nlohmann::json::parse(line);
    if (event.at("outcome") != "unsure") continue;
    row.clear();
    for (const innet::Feature& feature : predictor.schema().features) {
      const auto& value = event.at("features").at(feature.name);
      row.push_back(value.is_null() ? std::nan("") : value.get<double>());
    }
    predictor.classify(row, labels);
    event["second_opinion"] = large.model.classes()[labels[0]];
    std::cout << event << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "second_opinion: " << error.what() << '\n';
  return 2;
}
