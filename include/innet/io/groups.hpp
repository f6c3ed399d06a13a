#pragma once

#include <istream>
#include <map>
#include <string>

#include <innet/io/text/text_table.hpp>
#include <innet/models/labels.hpp>

namespace innet {

/// Reads CSV with a class in the column `label`, or else in "class" or "device", and its group in
/// `group`. Lines may repeat, so it can be the training rows themselves. Throws Error, naming the
/// line, if a class is in two groups.
inline ClassGroups read_groups(std::istream& in, const std::string& label = "label",
                               const std::string& group = "group") {
  using namespace detail;
  TextTable table(in, {group});
  const auto class_column = table.require({label, "class", "device"});
  const auto group_column = table.require({group});
  if (class_column == group_column)
    fail("column ", quote(group), " cannot be both class and group");

  ClassGroups groups;
  std::map<LabelKey, std::string> spellings;  // "Hub" and "hub" are one group, as are 1 and 1.0.
  std::map<LabelKey, std::string> group_of;
  table.for_each_row([&] {
    const auto name = table.label(class_column);
    const auto given = table.label(group_column);
    const auto& own = spellings.try_emplace(label_key(fold_name(given)), given).first->second;
    const auto [known, added] = group_of.try_emplace(label_key(name), own);
    limits::scores.check(group_of.size());
    if (added) groups[own].push_back(name);
    if (known->second != own) {
      fail("class ", quote(name), " is in group ", quote(known->second), " and again in group ",
           quote(own));
    }
  });
  return groups;
}

}  // namespace innet
