// Builds a regressor with TreeBuilder<float> from the lines of standard input, and predicts:
//
//   tree FIRST_SCORE
//   at_most|below|in NODE FEATURE LEFT RIGHT MISSING_LEFT THRESHOLD_OR_CATEGORIES...
//   leaf NODE VALUES...
//   row VALUES...           prints a line of scores
//
// Its arguments are the numbers of features and of scores.
#include <iostream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <innet/models/builder.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  innet::TreeEnsemble<float> form;
  for (int f = 0; f < std::stoi(argv[1]); ++f) form.schema.features.push_back({std::to_string(f)});
  form.bias.resize(std::stoul(argv[2]));
  innet::TreeBuilder builder(form);
  std::optional<innet::Model> model;

  std::cout.precision(9);
  for (std::string line, kind; std::getline(std::cin, line);) {
    std::istringstream words(line);
    words >> kind;
    std::vector<double> numbers;
    for (std::string word; words >> word;) numbers.push_back(std::stod(word));
    const auto whole = [&](std::size_t i) { return static_cast<std::uint32_t>(numbers.at(i)); };
    if (kind == "tree") {
      builder.start_tree(whole(0));
    } else if (kind == "leaf") {
      builder.leaf(whole(0), std::vector<float>(numbers.begin() + 1, numbers.end()));
    } else if (kind == "row") {
      if (!model) model = builder.build();
      for (const double value : model->predict(numbers).values) std::cout << value << ' ';
      std::cout << '\n';
    } else if (const innet::Children children{whole(2), whole(3), whole(4) == 1}; kind == "in") {
      builder.category_split(whole(0), whole(1), {numbers.begin() + 5, numbers.end()}, children);
    } else {
      const auto test = kind == "below" ? innet::LeftIf::below : innet::LeftIf::at_most;
      builder.split(whole(0), whole(1), test, numbers.at(5), children);
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
