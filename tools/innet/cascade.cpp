#include <innet/io/model.hpp>
#include <innet/io/text/csv.hpp>
#include <innet/models/cascade.hpp>

#include "input.hpp"
#include "staged_directory.hpp"
#include "training.hpp"

namespace innet::cli {
namespace {

/// The VALUE for each group that has a GROUP=VALUE. Both may hold `=`, so the longest name counts.
std::map<std::size_t, std::string> values_by_group(const std::vector<std::string>& groups,
                                                   std::string_view option,
                                                   const std::vector<std::string>& texts) {
  std::map<std::size_t, std::string> values;
  for (const auto& text : texts) {
    auto group = groups.end();
    for (auto sign = text.size(); group == groups.end() && sign-- > 0;) {
      if (text[sign] == '=') group = std::find(groups.begin(), groups.end(), text.substr(0, sign));
    }
    if (group == groups.end()) {
      detail::fail(option, " ", detail::quote(text), " does not begin with a class of the first ",
                   "model and =, such as ", detail::quote(detail::concat(groups[0], '=')));
    }
    const auto index = static_cast<std::size_t>(group - groups.begin());
    if (!values.emplace(index, text.substr(group->size() + 1)).second) {
      detail::fail(option, " names ", detail::quote(*group), " twice");
    }
  }
  return values;
}

/// They are one CSV record, so that a name can hold a comma.
std::vector<std::string> class_names_in(const std::string& list) {
  std::vector<std::string_view> cells;
  if (detail::split_cells(list, ',', cells) != detail::Record::whole ||
      std::count(cells.begin(), cells.end(), "") > 0) {
    detail::fail("--classes: ", detail::quote(list), " is not a list of names such as a,b");
  }
  std::vector<std::string> names(cells.size());
  std::transform(cells.begin(), cells.end(), names.begin(), detail::cell_text);
  return names;
}

}  // namespace

int join_cascade(const CascadeArguments& a) {
  std::optional<Schema> schema;
  if (a.schema) schema = load_schema(*a.schema);
  const auto load = [&](const std::string& file) {
    if (std::error_code absent; std::filesystem::equivalent(file, a.output, absent)) {
      detail::fail(file, ": the cascade would replace one of its models; give -o another name");
    }
    Model model = detail::at_place(file, [&] { return parse_model(read_unpacked(file), schema); });
    if (model.classes().empty()) detail::fail(file, ": it gives values, not classes");
    return model;
  };
  const Model first = load(a.first);
  std::vector<CascadeGroup> groups(first.classes().size());
  for (const auto& [g, file] : values_by_group(first.classes(), "--group", a.models)) {
    groups[g].model = load(file);
  }
  for (const auto& [g, list] : values_by_group(first.classes(), "--classes", a.classes)) {
    groups[g].classes = class_names_in(list);
  }
  const Model model = detail::at_place(a.first, [&] { return cascade(first, std::move(groups)); });
  check_replaces_only_a_model(a.output);
  save_model(a.output, model);
  print_notes(a.output, model.notes());
  return 0;
}

}  // namespace innet::cli
