#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <innet/firewall/lists.hpp>

/// What lists before a model add to its classes.
namespace innet {

/// The model's classes, and then the two of the lists. Throws Error if it has one of those.
inline std::vector<std::string> with_list_classes(std::vector<std::string> classes) {
  if (classes.empty()) detail::fail("lists go before a classifier, and this is a regressor");
  for (const auto name : list_classes) {
    if (std::count(classes.begin(), classes.end(), name) > 0)
      detail::fail("the model has a class ", detail::quote(name), ", which is a list's");
    classes.emplace_back(name);
  }
  return classes;
}

/// Whether these are such classes. Unless a policy names them, allow-listed packets then pass, and
/// block-listed ones are dropped.
inline bool has_list_classes(const std::vector<std::string>& classes) {
  return classes.size() > 2 &&
         std::equal(list_classes.begin(), list_classes.end(), classes.end() - 2);
}

}  // namespace innet
