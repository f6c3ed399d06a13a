#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/io/text/csv.hpp>

/// Reads the flags of `innet cascade`.
namespace innet::detail {

/// The VALUE for each group that has a GROUP=VALUE. Both may hold `=`, so the longest name counts.
inline std::map<std::size_t, std::string> values_by_group(const std::vector<std::string>& groups,
                                                          std::string_view option,
                                                          const std::vector<std::string>& texts) {
  std::map<std::size_t, std::string> values;
  for (const auto& text : texts) {
    auto group = groups.end();
    for (auto sign = text.size(); group == groups.end() && sign-- > 0;) {
      if (text[sign] == '=') group = std::find(groups.begin(), groups.end(), text.substr(0, sign));
    }
    if (group == groups.end()) {
      fail(option, " ", quote(text), " does not begin with a class of the first ",
           "model and =, such as ", quote(concat(groups[0], '=')));
    }
    const auto index = static_cast<std::size_t>(group - groups.begin());
    if (!values.emplace(index, text.substr(group->size() + 1)).second) {
      fail(option, " names ", quote(*group), " twice");
    }
  }
  return values;
}

/// They are one CSV record, so that a name can hold a comma.
inline std::vector<std::string> class_names_in(const std::string& list) {
  std::vector<std::string_view> cells;
  if (split_cells(list, ',', cells) != Record::whole ||
      std::count(cells.begin(), cells.end(), "") > 0) {
    fail("--classes: ", quote(list), " is not a list of names such as a,b");
  }
  std::vector<std::string> names(cells.size());
  std::transform(cells.begin(), cells.end(), names.begin(), cell_text);
  return names;
}

}  // namespace innet::detail
