#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/json/json.hpp>
#include <innet/io/models/categories.hpp>
#include <innet/io/models/lightgbm_sections.hpp>

/// LightGBM lists the categories of each pandas column, in order, but not which feature that column
/// is. This pairs them, by the values that each feature had in training.
namespace innet::detail::lightgbm {

/// An element of `feature_infos`: `[least:greatest]`, a categorical feature's codes with colons
/// between them, or `none` for a feature that no tree can use.
struct FeatureInfo {
  bool unused = false;
  bool categorical = false;
  double codes = INFINITY;  ///< How many categories its values need, if they can be codes.

  explicit FeatureInfo(std::string_view text)
      : unused(text == "none"), categorical(!unused && !text.starts_with('[')) {
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    double greatest = -1;
    for_each_piece(unused ? "" : text, ':', [&](std::string_view word) {
      const double value = parse_number<double>(word).value_or(NAN);
      greatest = value >= -1 && value == std::floor(value) ? std::max(greatest, value) : HUGE_VAL;
    });
    codes = greatest + 1;
  }
};

/// The features that were trained as categorical. From version 3 on, the file lists them, by
/// position or by name, and so shows those that are unused too.
inline std::vector<bool> categorical_features(const File& file,
                                              const std::vector<FeatureInfo>& infos) {
  std::vector<bool> found;
  found.reserve(infos.size());
  for (const FeatureInfo& info : infos) found.push_back(info.categorical);
  auto listed = file.categorical_features.substr(0, file.categorical_features.find(']'));
  const bool by_name = listed.starts_with("name:");
  if (by_name) listed.remove_prefix(5);
  const auto names = file.header.words("feature_names", limits::features);
  Tally count(limits::features);
  for_each_piece(listed, ',', [&](std::string_view word) {
    count.add(1);
    const auto f =
        by_name
            ? static_cast<std::size_t>(std::find(names.begin(), names.end(), word) - names.begin())
            : parse_number<std::size_t>(word).value_or(found.size());
    if (f < found.size()) found[f] = true;
  });
  return found;
}

/// For each column, the feature that it must be, if `fits(column, feature)` leaves it only one.
/// Empty if the columns cannot all be placed.
template <class Fits>
std::vector<std::optional<std::size_t>> place_columns(std::size_t columns, std::size_t features,
                                                      const Fits& fits) {
  std::vector<std::optional<std::size_t>> places;  // First the earliest that each can have.
  for (std::size_t f = 0; f < features && places.size() < columns; ++f) {
    if (fits(places.size(), f)) places.emplace_back(f);
  }
  if (places.size() < columns) return {};
  for (std::size_t f = features, c = columns; f > 0 && c > 0; --f) {
    if (fits(c - 1, f - 1) && places[--c] != f - 1) places[c].reset();
  }
  return places;
}

/// Tries the usual ways of training first: LightGBM takes each column of unordered categories as
/// categorical, and each of ordered ones as a number.
inline std::vector<std::optional<std::size_t>> pair_columns(const std::vector<Categories>& columns,
                                                            const std::vector<FeatureInfo>& infos,
                                                            const std::vector<bool>& categorical,
                                                            const std::optional<Schema>& given) {
  const auto size = [&](std::size_t c) { return static_cast<double>(columns[c].size()); };
  const auto can_be = [&](std::size_t c, std::size_t f) { return infos[f].codes <= size(c); };
  const auto has_all = [&](std::size_t c, std::size_t f) { return infos[f].codes == size(c); };
  const auto is_stated = [&](std::size_t c, std::size_t f) {
    return given && f < given->features.size() && can_be(c, f) &&
           given->features[f].categories.size() == columns[c].size();
  };
  // If a feature lacks the last code, and a numeric one has just that range, that one is likelier.
  std::vector<double> numeric_codes;
  for (const FeatureInfo& info : infos) {
    if (!info.categorical) numeric_codes.push_back(info.codes);
  }
  std::sort(numeric_codes.begin(), numeric_codes.end());
  const auto is_usual = [&](std::size_t c, std::size_t f) {
    const bool has_rival = std::binary_search(numeric_codes.begin(), numeric_codes.end(), size(c));
    return categorical[f] && (has_all(c, f) || infos[f].unused || (can_be(c, f) && !has_rival));
  };
  const auto is_likely = [&](std::size_t c, std::size_t f) {
    return is_usual(c, f) || has_all(c, f);
  };

  std::vector<std::optional<std::size_t>> places;
  const auto settles = [&](const auto& fits) {
    places = place_columns(columns.size(), infos.size(), fits);
    return !places.empty() && std::find(places.begin(), places.end(), std::nullopt) == places.end();
  };
  if (!settles(is_stated) && !settles(is_usual) && !settles(is_likely) && !settles(can_be)) {
    places.resize(columns.size());
  }
  return places;
}

inline std::vector<Categories> pandas_columns(const File& file) {
  if (file.pandas_categories.empty()) return {};
  const auto document =
      at_place("pandas_categorical", [&] { return parse_json(file.pandas_categories); });
  const JsonView lists(document, "pandas_categorical");
  if (lists.is_null()) return {};
  std::vector<Categories> columns;
  for (Tally named(limits::named_categories);
       columns.size() < lists.within(limits::features).size();) {
    const auto column = lists[columns.size()];
    named.add(column.size());
    std::vector<std::string> names(column.size());
    for (std::size_t code = 0; code < names.size(); ++code) names[code] = column[code].spelling();
    columns.emplace_back(std::move(names));
  }
  return columns;
}

/// By feature.
inline std::vector<Categories> read_categories(const File& file, TreeDraft<double>& draft,
                                               const std::optional<Schema>& given) {
  std::vector<Categories> all(draft.features);
  auto columns = pandas_columns(file);
  if (columns.empty()) return all;
  std::vector<FeatureInfo> infos;
  for (const auto text : file.header.words("feature_infos", limits::features)) {
    if (infos.size() < all.size()) infos.emplace_back(text);
  }
  const auto categorical = categorical_features(file, infos);
  const auto places = pair_columns(columns, infos, categorical, given);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (const auto f = places[c]) {
      // LightGBM makes a new word missing. A categorical split sends a new code the same way.
      columns[c].give_to(draft, *f, categorical[*f] ? Unseen::other : Unseen::missing);
      all[*f] = std::move(columns[c]);
    } else if (columns[c].could_pass_for_codes()) {
      fail("pandas_categorical does not say which features its categories belong to; list them ",
           "as each one's \"categories\" in a schema");
    } else if (!columns[c].are_numbers()) {
      draft.notes.push_back(concat("the file does not say which feature has the words of ",
                                   "pandas_categorical[", c, "], so rows must hold their codes, ",
                                   "unless a schema lists each feature's \"categories\""));
    }
  }
  return all;
}

}  // namespace innet::detail::lightgbm
