#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <innet/io/captures/flow_census.hpp>
#include <innet/io/captures/labelled_files.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/rows/training_rows.hpp>
#include <innet/models/flow_dataset.hpp>

namespace innet::detail {

/// Whether the field is made from anything that the tables of `scope` keep.
inline bool comes_from(Scope scope, std::string_view name) {
  const StateField* const field = find_state_field(name);
  return field != nullptr && (field->scope == scope || comes_from(scope, field->input));
}

/// Makes a FlowDataset. It reads each capture three times: for the sizes of the classes, for those
/// of the flows, and for the rows.
class FlowRows {
 public:
  /// Every feature has a field.
  FlowRows(LabelledFiles& files, const Schema& schema, std::uint64_t seed)
      : files_(files), schema_(schema), random_(seed), whole_(schema) {
    for (std::size_t c = 0; c < late_joins; ++c) late_.emplace_back(schema);
    count_classes();
    for (std::uint32_t capture = 0; capture < files.size(); ++capture) add_capture(capture);
  }

  FlowDataset finish() {
    auto notes = files_.finish(rows_.size(), whole_.notes());
    std::vector<std::string> sampled;
    for (const auto& [label, packets] : packets_) {
      if (packets > quota_) sampled.push_back(label);
    }
    note_names(notes, concat("classes of which about ", quota_, " packets were drawn"), sampled);
    rows_.add_notes(notes);
    return {{schema_, rows_.take_values(), rows_.labels(), notes}, std::move(origins_)};
  }

 private:
  /// Of all classes together. With their other sights, they make about twice as many rows.
  static constexpr std::size_t most_packets = 80'000;
  /// Boosting holds a probability for each row and class.
  static constexpr std::size_t most_probabilities = std::size_t{1} << 23U;
  /// How often each capture is joined late. Each time leaves about half of its packets.
  static constexpr std::size_t late_joins = 2;
  /// What a row counts for, beside one of a flow that was seen whole.
  static constexpr double late_share = 0.5;
  static constexpr double slotless_share = 0.25;

  /// The small classes are taken whole, and the others share the rest of the room equally.
  void count_classes() {
    for (std::size_t capture = 0; capture < files_.size(); ++capture) {
      files_.read(capture, [&](const Packet& packet, const std::string* label) {
        if (label == nullptr) return;
        packets_[*label] += packet.ip_version() != 0 || !only_ip_ ? 1U : 0U;
        limits::searched_classes.check(packets_.size());
      });
    }
    std::multiset<std::size_t> sizes;
    for (const auto& [label, packets] : packets_) sizes.insert(packets);
    auto others = sizes.size();
    auto room = std::min(most_packets, most_probabilities / std::max<std::size_t>(others, 1));
    for (const auto size : sizes) {
      quota_ = room / others--;
      if (size > quota_) break;
      room -= size;
    }
  }

  void add_capture(std::uint32_t capture) {
    FlowCensus census;
    files_.read(capture, [&](const Packet& packet, const std::string*) { census.count(packet); });
    std::vector<std::vector<std::uint64_t>> joins(late_.size());
    for (auto& own : joins) own = census.draw_joins(random_);
    census.rewind();
    whole_.restart();
    for (auto& state : late_) state.restart();

    origin_ = {capture};
    bool has_row = false;
    files_.read(capture, [&](const Packet& packet, const std::string* label) {
      const auto place = census.count(packet);
      origin_.flow = place ? place->flow : 0;
      row_.clear();
      if (label == nullptr) {
        whole_.track(packet);
      } else if (whole_.append(packet, row_)) {
        has_row = true;
        add_whole(*label);
      }
      const bool is_row = !row_.empty();
      for (std::size_t c = 0; c < late_.size(); ++c) {
        if (!is_missed(place, joins[c])) add_late(late_[c], packet, is_row ? label : nullptr);
      }
      ++origin_.packet;
    });
    if (!has_row) files_.leave_out(capture);
  }

  void add_whole(const std::string& label) {
    if (draw(label, Sight::whole, 1)) keep(label);
    if (!draw(label, Sight::without_slot, slotless_share)) return;
    const auto lacking = random_() % 3;  // The flow's slot, the host's, or both.
    for (std::size_t f = 0; f < row_.size(); ++f) {
      const auto& field = schema_.features[f].field;
      if (lacking != 1 && comes_from(Scope::flow, field)) row_[f] = 0;
      if (lacking != 0 && comes_from(Scope::host, field)) row_[f] = 0;
    }
    keep(label);
  }

  void add_late(PacketRows& state, const Packet& packet, const std::string* label) {
    if (label == nullptr || !draw(*label, Sight::joined_late, late_share))
      return state.track(packet);
    row_.clear();
    if (state.append(packet, row_)) keep(*label);
  }

  /// Whether the packet is to be a row of that sight. If so, its weight makes up for the others.
  bool draw(const std::string& label, Sight sight, double share) {
    const auto packets = static_cast<double>(std::max<std::size_t>(packets_[label], 1));
    const double chance = std::min(1.0, share * static_cast<double>(quota_) / packets);
    origin_.sight = sight;
    origin_.weight = static_cast<float>(share / chance);
    return static_cast<double>(random_() >> 11U) * 0x1p-53 < chance;
  }

  void keep(const std::string& label) {
    rows_.add(row_, label);
    origins_.push_back(origin_);
  }

  LabelledFiles& files_;
  const Schema& schema_;
  bool only_ip_ = labels_only_ip(schema_);
  std::mt19937_64 random_;
  PacketRows whole_;
  std::vector<PacketRows> late_;
  std::map<std::string, std::size_t> packets_;  ///< For each class.
  std::size_t quota_ = 0;                       ///< A class with more packets is sampled.

  std::vector<double> row_;
  RowOrigin origin_;
  TrainingRows rows_{schema_.features.size()};
  std::vector<RowOrigin> origins_;
};

}  // namespace innet::detail
