#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/branches.hpp>
#include <innet/codegen/xdp/vectors.hpp>
#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail::xdp {

/// Lowers a bank: tables in a row, of which none reads what an earlier one writes.
class BankLowering {
 public:
  /// `lone` is the graph's table on several keys, if it has just one.
  BankLowering(const Graph& graph, Builder& builder, std::vector<Value>& fields,
               std::vector<const Table*> bank, const Table* lone)
      : graph_(graph), builder_(builder), fields_(fields), bank_(std::move(bank)), lone_(lone) {}

  void run() {
    std::vector<std::optional<std::vector<Run>>> runs;
    runs.reserve(bank_.size());
    for (const Table* table : bank_) {
      runs.push_back(table->keys.size() <= 1 ? runs_of(*table, key_width(graph_, *table))
                                             : std::nullopt);
    }
    cut_keys(runs);
    std::vector<std::vector<Part>> parts(bank_.size());
    std::set<std::uint32_t> choices;
    std::size_t words = 0;
    for (std::size_t t = 0; t < bank_.size(); ++t) {
      if (runs[t]) continue;
      const Table& table = *bank_[t];
      for (std::uint32_t k = 0; k < table.keys.size(); ++k) add_parts(table, k, parts[t]);
      for (const Part& part : parts[t]) choices.insert(part.choice);
      limits::operations.check(words += VectorMatcher::words_for(table));
    }
    const auto groups = join(choices, words);
    auto start = code_.turn;
    auto end = start;
    for (std::size_t t = 0; t < bank_.size(); ++t) {
      const Table& table = *bank_[t];
      // A few tables go step by step together, so that their loads wait for memory together.
      // The turn between those and the next few is for adding their scores.
      if (t % tables_in_step == 0) start = end + 2;
      code_.turn = start;
      auto outcome = runs[t] ? by_runs(table, *runs[t]) : by_branches(table, parts[t]);
      write(table, outcome ? std::move(*outcome) : by_vectors(table, parts[t], groups));
      end = std::max(end, code_.turn);
    }
    code_.turn = end;
  }

 private:
  static constexpr std::size_t most_joint_cases = 16'384;
  static constexpr std::size_t tables_in_step = 12;

  /// Choices that are looked up as one.
  struct Group {
    std::uint32_t choice;
    std::vector<std::uint32_t> members;
  };

  std::size_t cases(std::uint32_t choice) const { return builder_.choices[choice].cases; }

  /// Where the entries' intervals on key `k` begin and end. Nothing if an entry matches no
  /// interval.
  std::optional<Column> edges_of(const Table& table, std::uint32_t k) const {
    const auto all = low_bits(graph_.values[table.keys[k].field].width);
    Column edges;
    for (const Entry& entry : table.entries) {
      for (const Match& match : entry.matches) {
        if (match.key != k) continue;
        const auto free = all ^ match.mask;
        if ((free & (free + 1)) != 0) return std::nullopt;
        edges.insert(edges.end(), {match.low, (match.high | free) + 1});
      }
    }
    return edges;
  }

  /// Cuts each field into intervals once, for all of the bank's tables.
  void cut_keys(const std::vector<std::optional<std::vector<Run>>>& runs) {
    std::map<ValueId, std::set<std::uint64_t>> edges;
    for (std::size_t t = 0; t < bank_.size(); ++t) {
      for (std::uint32_t k = 0; k < bank_[t]->keys.size(); ++k) {
        const auto field = bank_[t]->keys[k].field;
        if (fields_[field].choice != none) continue;
        if (runs[t]) {
          for (const Run& run : *runs[t]) edges[field].insert(run.first);
        } else if (const auto own = edges_of(*bank_[t], k)) {
          edges[field].insert(own->begin(), own->end());
        }
      }
    }
    for (auto& [field, own] : edges) {
      own.insert(0);
      Column firsts(own.begin(), own.end());
      const auto choice = builder_.cut(fields_[field].term, firsts);
      cuts_[field] = {{}, choice, std::move(firsts)};
    }
  }

  const Value& cases_of(ValueId field) const {
    return fields_[field].choice != none ? fields_[field] : cuts_.at(field);
  }

  Outcome by_runs(const Table& table, const std::vector<Run>& runs) {
    if (table.keys.empty()) return {builder_.choose(constant(0), 1), {runs[0].value}};
    Value key = cases_of(table.keys[0].field);
    for (auto& value : key.by_case) value = run_at(runs, value).value;
    return {key.choice, std::move(key.by_case)};
  }

  /// A key is one part if every entry matches an interval of it, and otherwise a part a byte.
  void add_parts(const Table& table, std::uint32_t k, std::vector<Part>& parts) {
    const Value& key = fields_[table.keys[k].field];
    if (key.choice != none || edges_of(table, k)) {
      const Value& cut = cases_of(table.keys[k].field);
      return parts.push_back({k, cut.choice, cut.by_case});
    }
    std::uint64_t tested = 0;
    for (const Entry& entry : table.entries) {
      for (const Match& match : entry.matches) tested |= match.key == k ? match.mask : 0;
    }
    for (unsigned shift = 0; shift < 64; shift += 8) {
      if ((tested >> shift & 255U) == 0) continue;
      const auto last = low_bits(width_for(tested >> shift & 255U));
      const Term high = code_.apply(Op::shift_right, key.term, constant(shift));
      const Term slice = code_.apply(Op::bit_and, high, constant(last));
      Part part{k, builder_.choose(slice, last + 1), {}, last << shift};
      for (std::uint64_t i = 0; i <= last; ++i) part.by_case.push_back(i << shift);
      parts.push_back(std::move(part));
    }
  }

  /// Joins small choices once for all of a bank's tables, which have `words` in their vectors.
  std::vector<Group> join(const std::set<std::uint32_t>& choices, std::size_t words) {
    std::vector<std::uint32_t> rising(choices.begin(), choices.end());
    std::stable_sort(rising.begin(), rising.end(),
                     [&](auto a, auto b) { return cases(a) < cases(b); });
    std::vector<Group> groups;
    for (const auto next : rising) {
      const auto joint = groups.empty() ? 0 : cases(groups.back().choice) * cases(next);
      const auto bytes = joint * words * 8;
      if (joint == 0 || joint > most_joint_cases ||
          4 * bytes + code_.table_bytes > Builder::spare_bytes) {
        groups.push_back({next, {next}});
        continue;
      }
      auto& [choice, members] = groups.back();
      const Term high = builder_.choices[choice].index;
      const Term low = builder_.choices[next].index;
      const Term both =
          code_.apply(Op::add, code_.apply(Op::multiply, high, constant(cases(next))), low);
      if (code_.is_summary(high) && code_.is_summary(low)) code_.summaries.insert(both.node);
      choice = builder_.choose(both, joint);
      members.push_back(next);
    }
    return groups;
  }

  Outcome by_vectors(const Table& table, const std::vector<Part>& parts,
                     const std::vector<Group>& groups) {
    VectorMatcher matcher(builder_, table);
    std::vector<Factor> factors;
    for (const Group& group : groups) {
      const auto is_member = [&](const Part& part) {
        return std::count(group.members.begin(), group.members.end(), part.choice) != 0;
      };
      if (std::none_of(parts.begin(), parts.end(), is_member)) continue;
      Factor factor = matcher.factor(group.members[0], parts);
      for (std::size_t i = 1; i < group.members.size(); ++i) {
        factor = matcher.joint(group.choice, factor, matcher.factor(group.members[i], parts));
      }
      factors.push_back(std::move(factor));
    }
    return matcher.match(std::move(factors));
  }

  /// One tree's few tests are mostly foreseen, and then end sooner than a chain of loads does.
  std::optional<Outcome> by_branches(const Table& table, const std::vector<Part>& parts) {
    auto branches = &table == lone_ ? Brancher::of(builder_, table, parts) : std::nullopt;
    if (!branches || branches->size() == 1) return std::nullopt;
    code_.branches = std::move(*branches);
    const auto actions = table.actions.size();
    const Term action = code_.add_node(Op::branch, {}, {}, actions - 1);
    return Outcome{builder_.choose(action, actions), identity_order<std::uint64_t>(actions)};
  }

  void write(const Table& table, Outcome outcome) {
    auto choice = outcome.choice;
    Column actions = std::move(outcome.actions);
    if (actions.size() > 1'024 + 4 * table.actions.size()) {  // Many cases get only a number each.
      choice = builder_.choose(builder_.load(choice, actions), table.actions.size());
      actions = identity_order<std::uint64_t>(table.actions.size());
    }
    for (std::size_t i = 0; i < table.outputs.size(); ++i) {
      Value& value = fields_[table.outputs[i]] = {{}, choice};
      for (const auto action : actions) value.by_case.push_back(table.actions[action][i]);
    }
  }

  const Graph& graph_;
  Builder& builder_;
  Code& code_ = builder_.code;
  std::vector<Value>& fields_;
  std::vector<const Table*> bank_;
  const Table* lone_;
  std::map<ValueId, Value> cuts_;  ///< For a field, a key in each of its intervals.
};

}  // namespace innet::detail::xdp
