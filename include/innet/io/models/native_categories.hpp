#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include <innet/io/json/schema.hpp>
#include <innet/io/models/draft.hpp>
#include <innet/io/models/native_members.hpp>
#include <innet/io/text/cell.hpp>

/// The words of a model file's features, in each place where a version of the file keeps them.
namespace innet::detail::native {

/// Reads the words of a note such as `0="icmp", 1="tcp"`, up to the first that it does not hold
/// whole. The exporter wrote JSON's escapes, and `quote` wrote `\x22`.
inline std::vector<std::string> take_listed_words(std::string_view& list) {
  std::vector<std::string> words;
  while (true) {
    const auto start = concat(words.empty() ? "" : ", ", words.size(), "=\"");
    if (!list.starts_with(start)) return words;
    std::string json = "\"";
    auto rest = list.substr(start.size());
    while (!rest.empty() && rest[0] != '"') {
      const auto taken = rest.substr(0, rest[0] == '\\' ? 2 : 1);
      json += taken == "\\x" ? "\\u00" : taken;
      rest.remove_prefix(taken.size());
    }
    if (rest.empty() || rest.starts_with("\"...")) return words;
    try {
      const auto document = parse_json(json + '"');
      words.push_back(JsonView(document).as<std::string>());
    } catch (const Error&) {
      return words;
    }
    list = rest.substr(1);
  }
}

/// Before version 3, words were only in a note: `feature 2 takes its categories by code: ...`.
/// False for any other note, and for one that still has something to tell.
inline bool take_note_of_codes(DraftBase& draft, std::string_view note,
                               const std::map<std::string, std::size_t>& subjects) {
  constexpr std::string_view phrase = " takes its categories by code: ";
  const auto end = note.find(phrase);
  const auto subject = subjects.find(std::string(note.substr(0, end)));
  if (end == std::string_view::npos || subject == subjects.end()) return false;
  auto list = note.substr(end + phrase.size());
  auto words = take_listed_words(list);
  const bool whole = list.empty();
  // With some of the words lost, codes must serve, unless a word could be taken for one.
  if (!whole && std::none_of(words.begin(), words.end(), parse_present)) return false;
  draft.categories[subject->second] = {std::move(words), whole ? Unseen::other : Unseen::refused};
  return whole;
}

/// Before version 3, a category such as 0.2 was saved as an f32, which its feature had to be.
template <class Scalar>
void round_for_fractions(TreeEnsemble<Scalar>& model) {
  for (const Split* split : splits_of(model)) {
    for (const double value : categories_of(*split)) {
      if (value != std::floor(value))
        model.input_steps[split->feature] = {{InputStep::Op::round_to_f32}};
    }
  }
}

inline void take_notes_of_codes(DraftBase& draft) {
  std::map<std::string, std::size_t> subjects;
  for (std::size_t f = 0; f < draft.features; ++f) {
    subjects.emplace(concat("feature ", f), f);
    subjects.emplace(draft.describe_feature(f), f);
    if (draft.stored && f < draft.stored->features.size()) {
      subjects.emplace(concat("feature ", quote(draft.stored->features[f].name)), f);
    }
  }
  std::erase_if(draft.notes,
                [&](const auto& note) { return take_note_of_codes(draft, note, subjects); });
}

/// The words belong to the model, so they outlast a schema that the caller gives.
inline void read_categories(const JsonView& json, DraftBase& draft) {
  if (json["version"].as<std::uint32_t>() < 3) take_notes_of_codes(draft);
  if (const auto lists = json.find("categories")) {
    for (std::size_t i = 0; i < lists->within(limits::features).size(); ++i) {
      const auto own = (*lists)[i];
      own.allow_only({"feature", "words", "unseen"});
      const auto f = own["feature"].as<std::uint32_t>();
      if (f >= draft.features) own["feature"].refuse("is not a feature's position");
      draft.categories[f].words = read_texts(own["words"], limits::named_categories);
      read_enum(own["unseen"], unseen_names, draft.categories[f].unseen);
    }
  }
  for (std::size_t f = 0; draft.stored && f < draft.stored->features.size(); ++f) {
    const Feature& feature = draft.stored->features[f];
    if (!feature.categories.empty()) draft.categories[f] = {feature.categories, feature.unseen};
  }
}

}  // namespace innet::detail::native
