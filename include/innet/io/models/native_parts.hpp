#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <innet/io/json/json.hpp>
#include <innet/models/detail/eigen.hpp>
#include <innet/schema/scaling.hpp>

/// What every kind of innet's model file is made of.
namespace innet::detail::native {

using Json = nlohmann::ordered_json;

/// Refuses a member that is neither common to all kinds nor one of `own`.
inline void allow_members(const JsonView& json, std::vector<std::string_view> own) {
  own.insert(own.begin(), {"format", "version", "kind", "source", "notes", "feature_names",
                           "schema", "input_steps", "classes", "learnt_missing", "categories"});
  json.allow_only(own);
}

/// `names` go by the enumeration's values.
template <class Enum, class Names>
void read_enum(const JsonView& json, const Names& names, Enum& value) {
  value = static_cast<Enum>(json.one_of(names));
}

template <class Enum, class Names>
Json enum_json(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

inline std::vector<std::string> read_texts(const JsonView& list, const Limit& limit) {
  const auto json = list.within(limit);
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < json.size(); ++i) texts.push_back(read_text(json[i]));
  return texts;
}

inline Json texts_json(const std::vector<std::string>& texts) {
  auto json = Json::array();
  for (const auto& text : texts) json.push_back(text_json(text));
  return json;
}

template <class Column>
void read_vector(const JsonView& json, Column& column) {
  const auto values = json.as<std::vector<typename Column::Scalar>>();
  column = Column::Map(values.data(), signed_index(values.size()));
}

template <class Values>
Json vector_json(const Values& values) {
  return Json::array_t(values.begin(), values.end());
}

/// A list of rows, each of `columns` numbers.
template <class Rows>
void read_matrix(const JsonView& json, std::size_t columns, Rows& matrix) {
  using Scalar = typename Rows::Scalar;
  static_assert(Rows::IsRowMajor);
  for (std::size_t r = 0; r < json.size(); ++r) json[r].check_size(columns);
  matrix.resize(signed_index(json.size()), signed_index(columns));
  for (std::size_t r = 0; r < json.size(); ++r) {
    const auto row = json[r].as<std::vector<Scalar>>();
    std::copy(row.begin(), row.end(), matrix.data() + r * columns);
  }
}

template <class Rows>
Json matrix_json(const Rows& matrix) {
  auto json = Json::array();
  for (Eigen::Index r = 0; r < matrix.rows(); ++r) json.push_back(vector_json(matrix.row(r)));
  return json;
}

inline constexpr std::array step_names{"add",     "multiply",     "divide",      "at_least",
                                       "at_most", "round_to_f32", "zero_within", "above"};

inline InputSteps read_steps(const JsonView& json) {
  InputSteps steps(json.within(limits::input_steps).size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    read_enum(json[i][0], step_names, steps[i].op);
    if (steps[i].op != InputStep::Op::round_to_f32) steps[i].operand = json[i][1].as<double>();
  }
  return steps;
}

inline Json steps_json(const InputSteps& steps) {
  auto json = Json::array();
  for (const auto& [op, operand] : steps) {
    json.push_back(Json::array({enum_json(step_names, op)}));
    if (op != InputStep::Op::round_to_f32) json.back().push_back(operand);
  }
  return json;
}

}  // namespace innet::detail::native
