#pragma once

#include <string>
#include <vector>

#include <innet/models/cascade.hpp>
#include <innet/train/groups.hpp>
#include <innet/train/search/budget.hpp>

namespace innet::detail::training {

/// The trees and forests of one model, on its own or a cascade, and the scores of their shapes.
/// Call one of the two searches, once.
class Parts {
 public:
  /// It keeps `run`'s seed and threads, but not its progress callback.
  Parts(const Folds& folds, const Shape& most, const train::Run& run)
      : folds_(folds), most_(most), quietly_{run.seed, run.threads} {}

  const std::vector<std::vector<Candidate>>& candidates() const { return candidates_; }

  void search_alone(const train::Run& run) { add_final_part(folds_.data().classes(), run); }

  /// The groups' models are searched first, each on its own rows. The first stage is then scored by
  /// the answers of the whole cascade, with the best of those behind it.
  void search_cascade(const ClassGroups& given, const train::Run& run) {
    const auto& classes = folds_.data().classes();
    groups_ = groups_among(given, classes);
    Task task{{}, std::vector<std::uint32_t>(classes.size()), false};
    double done = 0;
    for (const auto& [name, members] : groups_) {
      double rows = 0;
      for (const auto k : positions_of(members)) {
        task.label_of[k] = to_index(task.classes.size());
        rows += folds_.sizes()[k];
      }
      task.classes.push_back(name);
      const double from = done;
      done += share(rows, folds_.data().size()) / 2;
      if (members.size() > 1) add_final_part(members, portion(run, from, done));
    }
    Plan best{{}};
    for (const auto& part : candidates_) best.push_back(BudgetSearch::best_of(part).shape);
    trainers_.emplace(trainers_.begin(), folds_, task, most_.depth, most_.leaves, quietly_.seed);
    candidates_.insert(candidates_.begin(),
                       search_grid(trainers_[0], most_, second_stage(best), portion(run, done, 1)));
  }

  /// The confusion matrix of the largest tree, on the validation splits.
  std::vector<std::vector<std::size_t>> confusion(const train::Run& run) const {
    const auto& classes = folds_.data().classes();
    const PartTrainer trainer = final_trainer(classes);
    const Shape shape{trainer.ranking().size(), 1, most_.depth, most_.leaves};
    const auto labels = validation_labels(trainer, shape, run);
    std::vector counts(classes.size(), std::vector<std::size_t>(classes.size()));
    for (std::size_t fold = 0; fold < labels.size(); ++fold) {
      for (std::size_t i = 0; i < labels[fold].size(); ++i) {
        const Sample& sample = folds_.validation(fold)[i];
        counts[sample.label][labels[fold][i]] += sample.count;
      }
    }
    return counts;
  }

  /// On the validation splits.
  double macro_f1(const Plan& plan) const {
    const auto labels = validation_labels(trainers_[0], plan[0], quietly_);
    const auto meaning = second_stage(plan);
    F1Counts tally(folds_.sizes().size());
    for (std::size_t fold = 0; fold < labels.size(); ++fold) {
      for (std::size_t i = 0; i < labels[fold].size(); ++i) {
        const auto label = labels[fold][i];
        tally.add(folds_.validation(fold)[i], groups_.empty() ? label : meaning(fold, i, label));
      }
    }
    return tally.macro_f1(folds_.sizes());
  }

  /// Trained on all the rows.
  Model model_of(const Plan& plan) {
    Model first = trainers_[0].model(plan[0]);
    if (groups_.empty()) return first;
    std::vector<CascadeGroup> groups;
    std::size_t part = 0;
    for (const auto& [name, members] : groups_) {
      groups.push_back({std::nullopt, members});
      if (members.size() == 1) continue;
      ++part;
      groups.back().model = trainers_[part].model(plan[part]);
    }
    return innet::cascade(first, std::move(groups), folds_.data().classes());
  }

  std::vector<std::string> describe(const Plan& plan) {
    if (groups_.empty()) return {trainers_[0].describe(plan[0])};
    std::vector lines{concat("first stage: ", trainers_[0].describe(plan[0]))};
    std::size_t part = 0;
    for (auto [name, members] : groups_) {
      for (auto& member : members) member = quote(member);
      lines.push_back(concat("group ", quote(name), " (", join(members, ", "), ")"));
      if (members.size() == 1) continue;
      ++part;
      lines.back() += concat(": ", trainers_[part].describe(plan[part]));
    }
    return lines;
  }

 private:
  std::vector<std::uint32_t> positions_of(const std::vector<std::string>& members) const {
    const auto& classes = folds_.data().classes();
    std::vector<std::uint32_t> positions;
    positions.reserve(members.size());
    for (const auto& name : members) {
      const auto found = std::find(classes.begin(), classes.end(), name);
      positions.push_back(static_cast<std::uint32_t>(found - classes.begin()));
    }
    return positions;
  }

  PartTrainer final_trainer(const std::vector<std::string>& members) const {
    Task task{members, std::vector(folds_.sizes().size(), Task::absent)};
    std::uint32_t label = 0;
    for (const auto k : positions_of(members)) task.label_of[k] = label++;
    return {folds_, std::move(task), most_.depth, most_.leaves, quietly_.seed};
  }

  void add_final_part(const std::vector<std::string>& members, const train::Run& run) {
    const auto positions = positions_of(members);
    const auto meaning = [&](auto /*fold*/, auto /*sample*/, auto label) {
      return positions[label];
    };
    candidates_.push_back(
        search_grid(trainers_.emplace_back(final_trainer(members)), most_, meaning, run));
  }

  /// What each answer of the first stage leads to.
  Meaning second_stage(const Plan& plan) const {
    std::vector<std::vector<std::uint32_t>> positions;
    std::vector<std::vector<std::vector<std::uint32_t>>> labels(groups_.size());
    std::size_t part = 0;
    for (const auto& [name, members] : groups_) {
      if (members.size() > 1) {
        ++part;
        labels[positions.size()] = validation_labels(trainers_[part], plan[part], quietly_);
      }
      positions.push_back(positions_of(members));
    }
    return [positions, labels](std::size_t fold, std::size_t sample, std::uint32_t group) {
      return positions[group][labels[group].empty() ? 0 : labels[group][fold][sample]];
    };
  }

  const Folds& folds_;
  Shape most_;
  train::Run quietly_;
  ClassGroups groups_;  ///< Empty for a model on its own.
  /// The first model's, and then those of the groups that have more than one class.
  std::vector<PartTrainer> trainers_;
  std::vector<std::vector<Candidate>> candidates_;
};

}  // namespace innet::detail::training
