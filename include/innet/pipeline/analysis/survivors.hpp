#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

namespace innet::detail {

/// Restates a table that is keyed on the first bit to survive an intersection of bit vectors as a
/// ternary table on the vectors themselves, with an entry for each bit.
///
/// It assumes nothing of what the vectors hold, so the two agree even where no bit survives or
/// several do. A step that it does not understand is left as it is.
class SurvivorRestater {
 public:
  explicit SurvivorRestater(const Pipeline& pipeline)
      : pipeline_(pipeline), holds_(pipeline.fields.size()), writers_(pipeline.fields.size()) {}

  std::optional<Pipeline> run() {
    for (const Step* step : steps_of(pipeline_)) {
      for (const FieldId field : targets(*step)) ++writers_[field];
    }
    Pipeline out = pipeline_;
    auto& steps = out.ingress;
    steps.insert(steps.end(), out.egress.begin(), out.egress.end());
    out.egress.clear();
    bool changed = false;
    for (Step& step : steps) {
      if (const auto* alu = std::get_if<Alu>(&step)) {
        holds_[alu->target] = follow(*alu);
        continue;
      }
      auto& table = std::get<Table>(step);
      if (table.keys.size() == 1 && std::holds_alternative<Choice>(holds_[table.keys[0].field])) {
        table = restate(table, std::get<Choice>(holds_[table.keys[0].field]));
        changed = true;
      }
      note_outputs(table);
    }
    if (!changed) return std::nullopt;
    steps = without_unread_arithmetic(std::move(steps));
    return out;
  }

 private:
  /// The intersection of `mask` and some feature tables' outputs.
  struct Word {
    std::set<FieldId> codes;
    std::uint64_t mask;
    bool operator==(const Word&) const = default;
  };

  /// The value of the first case whose bit is set.
  struct Choice {
    struct Case {
      std::uint32_t word;  ///< A position in `words_`.
      unsigned bit;
      std::uint64_t value;
    };
    std::vector<Case> cases;
    std::uint64_t otherwise;
  };

  using Known = std::variant<std::monostate, Word, Choice>;

  static std::vector<FieldId> targets(const Step& step) {
    const auto* alu = std::get_if<Alu>(&step);
    return alu != nullptr ? std::vector{alu->target} : std::get<Table>(step).outputs;
  }

  template <class Form>
  const Form* held(const Operand& x) const {
    return x.is_field ? std::get_if<Form>(&holds_[x.value]) : nullptr;
  }

  void note_outputs(const Table& table) {
    const bool on_a_feature =
        table.keys.size() == 1 && table.keys[0].field < pipeline_.schema.features.size();
    for (std::size_t i = 0; i < table.outputs.size(); ++i) {
      const FieldId field = table.outputs[i];
      holds_[field] = {};
      // With a second writer, it might hold something else by the time that a table reads it.
      if (!on_a_feature || writers_[field] != 1) continue;
      auto& always = always_set_[field] = low_bits(pipeline_.fields[field].width);
      holds_[field] = Word{{field}, always};
      for (const auto& action : table.actions) always &= action[i];
    }
  }

  Known follow(const Alu& alu) {
    const auto all = low_bits(pipeline_.fields[alu.target].width);
    const Word* const word = held<Word>(alu.a);
    Choice choice{{}, ~std::uint64_t{0}};
    std::uint64_t addend = 0;
    if (alu.op == Alu::Op::bit_and && word != nullptr && held<Word>(alu.b) != nullptr) {
      Word both = *held<Word>(alu.b);
      both.codes.insert(word->codes.begin(), word->codes.end());
      both.mask &= word->mask & all;
      return both;
    }
    if (alu.op == Alu::Op::first_set && word != nullptr) {
      for (unsigned bit = 0; bit < static_cast<unsigned>(std::bit_width(word->mask)); ++bit) {
        choice.cases.push_back({to_index(words_.size()), bit, bit});
      }
      words_.push_back(*word);
    } else if (alu.op == Alu::Op::add && held<Choice>(alu.a) != nullptr && !alu.b.is_field) {
      choice = *held<Choice>(alu.a);
      addend = alu.b.value;
    } else if (alu.op == Alu::Op::select && word != nullptr &&
               is_over(held<Choice>(alu.b), *word) && held<Choice>(alu.c) != nullptr) {
      choice = *held<Choice>(alu.c);
      const auto& first = held<Choice>(alu.b)->cases;
      choice.cases.insert(choice.cases.begin(), first.begin(), first.end());
    } else {
      return {};
    }
    for (auto& own : choice.cases) own.value = (own.value + addend) & all;
    choice.otherwise = (choice.otherwise + addend) & all;
    return choice;
  }

  /// Whether one of the cases holds exactly when `word` is not 0. Cases come in whole words.
  bool is_over(const Choice* choice, const Word& word) const {
    return choice != nullptr &&
           std::all_of(choice->cases.begin(), choice->cases.end(),
                       [&](const auto& own) { return own.bit > 0 || words_[own.word] == word; });
  }

  Table restate(const Table& table, const Choice& choice) const {
    std::map<std::uint64_t, std::uint32_t> exact;
    const bool is_exact = table.keys[0].kind == MatchKind::exact;
    for (const Entry& entry : table.entries) {
      if (is_exact) exact.emplace(entry.matches[0].low, entry.action);
    }
    const auto action_for = [&](std::uint64_t key) {
      if (is_exact) return exact.contains(key) ? exact.at(key) : table.default_action;
      return to_index(static_cast<std::size_t>(&look_up(table, [&](FieldId) { return key; }) -
                                               table.actions.data()));
    };

    Table out{table.name, {}, table.outputs, table.actions, {}, action_for(choice.otherwise)};
    std::map<FieldId, std::uint32_t> key_of;
    for (const auto& [word, bit, value] : choice.cases) {
      if (bit > 0) continue;
      for (const FieldId code : words_[word].codes) key_of[code];
    }
    for (auto& [code, key] : key_of) {
      key = to_index(out.keys.size());
      out.keys.push_back({code, MatchKind::ternary});
    }
    for (const auto& [word, bit, value] : choice.cases) {
      const auto mask = std::uint64_t{1} << bit;
      Entry& entry = out.entries.emplace_back(Entry{{}, action_for(value)});
      for (const FieldId code : words_[word].codes) {
        if ((always_set_.at(code) & mask) != 0) continue;
        entry.matches.push_back({key_of[code], mask, mask, mask});
      }
    }
    return out;
  }

  std::vector<Step> without_unread_arithmetic(std::vector<Step> steps) const {
    std::vector<Step> kept;
    std::vector<bool> read(pipeline_.fields.size());
    for (const Output& output : pipeline_.outputs) read[output.field] = true;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const auto* const alu = std::get_if<Alu>(&*step);
      if (alu != nullptr && !read[alu->target]) continue;
      for (const FieldId field : targets(*step)) read[field] = false;
      if (alu == nullptr) {
        for (const Key& key : std::get<Table>(*step).keys) read[key.field] = true;
      } else {
        for (const Operand& x : {alu->a, alu->b, alu->c}) {
          if (x.is_field) read[x.value] = true;
        }
      }
      kept.push_back(std::move(*step));
    }
    std::reverse(kept.begin(), kept.end());
    return kept;
  }

  const Pipeline& pipeline_;
  std::vector<Known> holds_;  ///< For each field, what is known of its current value.
  std::vector<unsigned> writers_;
  std::vector<Word> words_;
  std::map<FieldId, std::uint64_t> always_set_;  ///< The bits of a code that every action sets.
};

/// A pipeline with the same outputs on every input, whose path vectors are codes that code tables
/// read, as `find_layers` wants. Nothing if it has none. The pipeline is well formed.
inline std::optional<Pipeline> restate_survivors(const Pipeline& pipeline) {
  const auto steps = steps_of(pipeline);
  const bool any = std::any_of(steps.begin(), steps.end(), [](const Step* step) {
    const auto* alu = std::get_if<Alu>(step);
    return alu != nullptr && alu->op == Alu::Op::first_set;
  });
  return any ? SurvivorRestater(pipeline).run() : std::nullopt;
}

}  // namespace innet::detail
