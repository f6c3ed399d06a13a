#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include <innet/driver/predict.hpp>
#include <innet/io/captures/flow_census.hpp>
#include <innet/io/captures/labelled_files.hpp>
#include <innet/io/captures/packet_rows.hpp>

namespace innet::detail {

/// `devices` is a path, and `label` a column there. The schema is the default.
inline CaptureOptions options_for_captures(const std::optional<std::string>& devices,
                                           const std::string& label, Unpacker unpack) {
  CaptureOptions options;
  options.open = [unpack](const auto& path) { return open_unpacked(path.string(), unpack); };
  if (!devices) return options;
  const Input input(*devices, unpack);
  options.devices = at_place(input.name(), [&] { return read_devices(input.stream(), label); });
  return options;
}

inline Scored nothing_scored(const Mapped& mapped, const std::string& rows) {
  if (mapped.model.classes().empty()) {
    fail(mapped.name, ": it gives values, not classes; innet predict prints them");
  }
  return {rows, train::Confusion(mapped.model.classes())};
}

/// Scores captures by packet, by flow, and by each packet's position in its flow.
class CaptureScorer {
 public:
  using Progress = std::function<void(std::size_t)>;

  CaptureScorer(const Mapped& mapped, const LabelledCaptures& captures, Progress progress)
      : scored_(nothing_scored(mapped, captures.path)),
        predictor_(mapped, innet::Origin::packets),
        features_(at_place(mapped.name, [&] { return PacketRows(predictor_.schema()); })),
        options_(options_for_captures(captures.devices, captures.label, captures.unpack)),
        files_(captures.path, options_),
        flows_{scored_.confusion, {}},
        progress_(std::move(progress)) {
    if (captures.join_late) random_.emplace(*captures.join_late);
    flows_.by_position.reserve(first_positions.size());
    for (const auto first : first_positions) {
      if (first > 1) flows_.by_position.back().last = first - 1;
      flows_.by_position.push_back({first, std::nullopt, scored_.confusion});
    }
  }

  /// Call it once.
  Scored run() {
    for (std::size_t capture = 0; capture < files_.size(); ++capture) score_capture(capture);
    const auto notes =
        at_place(scored_.rows, [&] { return files_.finish(done_, features_.notes()); });
    add_notes(scored_.notes, scored_.rows, notes);
    add_notes(scored_.notes, scored_.rows, scored_.confusion.notes());
    std::erase_if(flows_.by_position, [&](const auto& own) { return own.confusion.is_empty(); });
    if (!flows_.by_flow.is_empty()) scored_.flows = std::move(flows_);
    return std::move(scored_);
  }

 private:
  static constexpr std::array<std::uint64_t, 8> first_positions{1, 2, 3, 4, 5, 9, 17, 65};
  static constexpr std::size_t batch = 4'096;

  /// A packet whose row waits for its answer.
  struct Waiting {
    const std::string* label;
    std::size_t number;                      ///< In its capture, from 1.
    std::optional<FlowCensus::Place> place;  ///< The position counts from where it was joined.
  };

  struct Answer {
    const std::string* label = nullptr;
    std::uint32_t given = 0;
  };

  void score_capture(std::size_t capture) {
    FlowCensus census;
    std::vector<std::uint64_t> joins;
    if (random_) {
      files_.read(capture, [&](const Packet& packet, const std::string*) { census.count(packet); });
      joins = census.draw_joins(*random_);
      census.rewind();
    }
    features_.restart();
    const auto before = done_;
    std::size_t number = 0;
    files_.read(capture, [&](const Packet& packet, const std::string* label) {
      ++number;
      auto place = census.count(packet);
      if (is_missed(place, joins)) return;
      if (label == nullptr) return features_.track(packet);
      if (place && place->flow < joins.size()) place->position -= joins[place->flow];
      if (features_.append(packet, rows_)) waiting_.push_back({label, number, place});
      if (waiting_.size() == batch) answer();
    });
    at_place(files_.path(capture), [&] { answer(); });
    if (done_ == before) files_.leave_out(capture);
    for (const auto& [label, given] : std::exchange(last_answers_, {})) {
      if (label != nullptr) flows_.by_flow.add(*label, given);
    }
  }

  void answer() {
    try {
      predictor_.classify(rows_, answers_);
    } catch (const Undecided& undecided) {
      fail("the row of packet ", waiting_[undecided.row()].number, ": ", undecided.what());
    }
    for (std::size_t r = 0; r < waiting_.size(); ++r) {
      const auto& [label, number, place] = waiting_[r];
      scored_.confusion.add(*label, answers_[r]);
      if (!place) continue;
      const auto [flow, position] = *place;
      auto group = flows_.by_position.rbegin();
      while (group->first > position + 1) ++group;
      group->confusion.add(*label, answers_[r]);
      if (flow >= last_answers_.size()) last_answers_.resize(flow + 1);
      last_answers_[flow] = {label, answers_[r]};
    }
    done_ += waiting_.size();
    waiting_.clear();
    rows_.clear();
    if (progress_) progress_(done_);
  }

  Scored scored_;
  Predictor predictor_;
  PacketRows features_;
  CaptureOptions options_;
  LabelledFiles files_;
  std::optional<std::mt19937_64> random_;  ///< If flows are joined late.
  ScoredFlows flows_;
  Progress progress_;
  std::size_t done_ = 0;

  std::vector<double> rows_;
  std::vector<Waiting> waiting_;
  std::vector<std::uint32_t> answers_;
  std::vector<Answer> last_answers_;  ///< For each flow of the capture.
};

}  // namespace innet::detail
