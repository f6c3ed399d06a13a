#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include <innet/control/detail/layout.hpp>
#include <innet/control/p4info.hpp>
#include <innet/io/json/json.hpp>
#include <innet/io/text/text_proto.hpp>

/// p4c's P4Info as a tree, from text format or JSON.
namespace innet::detail::p4info {

using Json = nlohmann::json;

/// A field's values, from either format. JSON spells its name in camel case.
inline std::vector<const Json*> all(const Json& message, std::string name) {
  if (!message.is_object()) fail("a message was expected around ", name);
  for (std::size_t gap = 0; !message.contains(name) && (gap = name.find('_')) < name.size();)
    name.replace(gap, 2, 1, static_cast<char>(name[gap + 1] - 'a' + 'A'));
  const auto found = message.find(name);
  if (found == message.end() || found->is_null()) return {};
  if (!found->is_array()) return {&*found};
  std::vector<const Json*> values;
  for (const Json& value : *found) values.push_back(&value);
  return values;
}

inline const Json& one(const Json& message, const std::string& name) {
  const auto values = all(message, name);
  if (values.size() != 1) fail("a message ", values.empty() ? "lacks " : "repeats ", quote(name));
  return *values[0];
}

inline std::string text(const Json& message, const std::string& name) {
  const Json& value = one(message, name);
  if (value.is_structured()) fail(name, " is a message, not a value");
  return value.is_string() ? value.get<std::string>() : value.dump();
}

inline std::uint32_t number(const Json& message, const std::string& name) {
  const auto value = parse_number<std::uint32_t>(text(message, name));
  if (!value) fail(name, " is ", quote(text(message, name)), ", not a 32-bit decimal number");
  return *value;
}

inline control::P4Info::Name name_of(const Json& message) {
  return {number(message, "id"), text(message, "name")};
}

/// Tables or actions by the last parts of their names, since those before are the user's controls.
class Index {
 public:
  Index(const Json& document, const std::string& field) {
    for (const Json* own : all(document, field)) {
      const auto name = text(one(*own, "preamble"), "name");
      by_name_.emplace(name.substr(name.rfind('.') + 1), own);
    }
  }

  const Json& at(const std::string& name) const {
    const auto count = by_name_.count(name);
    if (count == 0) fail(name, " is not there; is this the P4Info of another program?");
    if (count > 1) fail(name, " is there ", count, " times; give each model a name of its own");
    return *by_name_.find(name)->second;
  }

 private:
  std::multimap<std::string, const Json*> by_name_;
};

inline control::P4Info::Table bind(const control::TableLayout& layout, const Json& table,
                                   const Json& action) {
  const auto expect = [](const auto& given, const auto& wanted, const auto&... what) {
    if (given == wanted) return;
    fail(what..., " is ", given, ", not ", wanted, "; is this the P4Info of another program?");
  };
  control::P4Info::Table out{name_of(one(table, "preamble")), name_of(one(action, "preamble"))};
  const auto keys = all(table, "match_fields");
  expect(keys.size(), layout.keys.size(), "the number of keys");
  for (std::size_t k = 0; k < keys.size(); ++k) {
    constexpr std::array kinds{"EXACT", "TERNARY", "TERNARY", "RANGE"};
    expect(number(*keys[k], "bitwidth"), layout.keys[k].width, "the width of key ", k);
    expect(quote(text(*keys[k], "match_type")),
           quote(kinds.at(static_cast<std::size_t>(layout.keys[k].kind))), "the kind of key ", k);
    out.keys.push_back(name_of(*keys[k]));
  }
  const auto parameters = all(action, "params");
  expect(parameters.size(), layout.parameter_widths.size(), "the number of parameters");
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    expect(number(*parameters[p], "bitwidth"), layout.parameter_widths[p],
           "the width of parameter ", p);
    out.parameters.push_back(name_of(*parameters[p]));
  }
  if (!keys.empty() && number(table, "size") < layout.capacity) {
    expect(std::size_t{number(table, "size")}, layout.capacity, "the size");
  }
  return out;
}

inline Json parse(const std::string& text) {
  // A value takes about 200 bytes here.
  constexpr Limit most_values{std::size_t{1} << 20U, "values in a P4Info"};
  if (text.find('\0') != std::string::npos) fail("it is binary; have p4c write .txtpb or .json");
  if (!trim(text).starts_with('{')) return TextProtoReader(text, most_values).run();
  const auto precedes_a_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  most_values.check(
      static_cast<std::size_t>(std::count_if(text.begin(), text.end(), precedes_a_value)));
  parse_json(text);  // Refuses what is malformed, with its place.
  return Json::parse(text);
}

inline control::P4Info find_tables(const Json& document,
                                   const std::vector<updates::Layout>& layouts,
                                   const std::string& name) {
  const Index all_tables(document, "tables");
  const Index all_actions(document, "actions");
  control::P4Info info;
  for (const auto& layout : layouts) {
    const auto own = concat(name, "_", layout->name);
    const auto& table = all_tables.at(own);
    const auto& action = all_actions.at(concat("set_", own));
    info.tables[layout->name] =
        at_place(concat("table ", own), [&] { return p4info::bind(*layout, table, action); });
  }
  for (const Json* digest : all(document, "digests")) {
    const auto own = name_of(one(*digest, "preamble"));
    if (own.name == name + "_event_t") info.events = own.id;
  }
  return info;
}

}  // namespace innet::detail::p4info
