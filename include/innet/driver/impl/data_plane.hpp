#pragma once

#include <algorithm>

#include <innet/core/output.hpp>
#include <innet/driver/compile/checks.hpp>
#include <innet/driver/data_plane.hpp>
#include <innet/driver/packets/firewall_headers.hpp>
#include <innet/firewall/matcher.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/text/csv.hpp>
#include <innet/policy/lists.hpp>
#include <innet/policy/program.hpp>

namespace innet {

struct DataPlane::Parts {
  Parts(const Mapped& mapped, const Policy& policy, const PredictOptions& options,
        std::optional<Firewall> own_lists)
      : schema(mapped.model.schema()),
        program{own_lists ? with_list_classes(mapped.model.classes()) : mapped.model.classes(),
                has_confidence(mapped.pipeline), keeps_flows(schema, policy)},
        enforcer({policy, program},
                 program.keeps_flows ? schema.state.value_or(StateOptions()).flow_slots : 0),
        predictor(mapped, Origin::packets, options),
        reader(schema, program.keeps_flows) {
    if (own_lists) lists.emplace(std::move(*own_lists));
  }

  /// The label of the list that a packet is on, if any.
  std::optional<std::uint32_t> listed(const Packet& packet) const {
    const auto header = lists ? detail::firewall::captured_header(packet) : std::nullopt;
    if (!header) return std::nullopt;
    const auto label_of = [&](const FirewallEntry* entry) -> std::optional<std::uint32_t> {
      if (entry->rule == no_rule) return std::nullopt;
      return program.classes.size() - (entry->access == Access::allow ? 2 : 1);
    };
    if (const auto* entry = lists.value().decide({&*header, 1})[0]) return label_of(entry);
    const auto all = lists.value().deciders(*header);
    for (const FirewallEntry* entry : all) {
      if (label_of(entry) != label_of(all[0]))
        detail::fail("the snap length cut off what the lists test; capture more of each packet");
    }
    return label_of(all[0]);
  }

  struct Added {
    detail::PacketRows::Kind kind;
    std::uint64_t time;
    std::optional<std::uint32_t> listed;
  };

  const Schema& schema;
  PolicyTable::Program program;
  Enforcer enforcer;
  Predictor predictor;
  detail::PacketRows reader;
  std::optional<FirewallMatcher> lists;

  // The batch in hand.
  std::vector<Added> added;
  std::vector<Result> results;
  std::vector<double> rows;
  std::vector<std::uint32_t> labels;
  std::vector<std::uint8_t> confidences;
};

INNET_API DataPlane::DataPlane(const Mapped& mapped, const Policy& policy,
                               const PredictOptions& options, std::optional<Firewall> lists) {
  detail::check_no_fillers(mapped.model, mapped.name);
  parts_ = std::make_unique<Parts>(mapped, policy, options, std::move(lists));
}

INNET_API DataPlane::~DataPlane() = default;

INNET_API void DataPlane::add(const Packet& packet) {
  Parts& own = *parts_;
  if (own.added.empty()) {
    own.results.clear();
    own.rows.clear();
  }
  const auto listed = own.listed(packet);
  own.added.push_back({own.reader.append_if_valid(packet, own.rows), packet.time(), listed});
  own.results.push_back({own.reader.state()});
}

INNET_API std::span<const DataPlane::Result> DataPlane::run() {
  using Kind = detail::PacketRows::Kind;
  Parts& own = *parts_;
  const auto added = std::exchange(own.added, {});
  if (added.empty()) return {};
  if (own.program.has_confidence) {
    own.predictor.classify(own.rows, own.labels, own.confidences);
  } else {
    own.predictor.classify(own.rows, own.labels);
    own.confidences.resize(own.labels.size());
  }
  const auto width = own.schema.features.size();
  for (std::size_t p = 0, row = 0; p < added.size(); ++p) {
    Result& result = own.results[p];
    if (added[p].kind == Kind::row) {
      result.answer = {own.labels[row], own.confidences[row]};
      result.features = std::span(own.rows).subspan(row++ * width, width);
    }
    if (const auto label = added[p].listed) {
      result = {result.flow, Answer{*label, own.program.has_confidence ? 100U : 0U}};
      result.decision = own.enforcer.decide_listed(*label, result.flow, added[p].time);
    } else if (added[p].kind != Kind::not_ip) {
      result.decision = own.enforcer.decide(result.answer, result.flow, added[p].time);
    }
  }
  return own.results;
}

INNET_API void DataPlane::set_policy(const Policy& policy) {
  parts_->enforcer.set_policy({policy, parts_->program});
}

INNET_API const PolicyTable& DataPlane::policy() const { return parts_->enforcer.policy(); }
INNET_API std::vector<std::string> DataPlane::notes() const { return parts_->reader.notes(); }

namespace detail {

/// The cells of `write_decisions`, made once for each label and each outcome.
class DecisionCells {
 public:
  DecisionCells(const Mapped& mapped, const PolicyTable& policy, bool has_lists)
      : has_confidence_(has_confidence(mapped.pipeline)) {
    const auto classes =
        has_lists ? with_list_classes(mapped.model.classes()) : mapped.model.classes();
    labels_.resize(classes.size());
    std::transform(classes.begin(), classes.end(), labels_.begin(), csv_cell);
    for (std::uint32_t outcome = 0; outcome < policy.size(); ++outcome) {
      const auto name = outcome < classes.size()     ? csv_cell("class:" + classes[outcome])
                        : outcome == policy.unsure() ? "unsure"
                                                     : "unlabelled";
      for (unsigned variant = 0; variant < 4; ++variant) {
        const auto words = words_for(policy.action(outcome), variant / 2 == 1, variant % 2 == 1);
        decisions_.push_back(concat(name, ',', csv_cell(words), '\n'));
      }
    }
  }

  std::string header() const {
    return concat("label,", has_confidence_ ? "confidence," : "", "outcome,action\n");
  }

  void append_line(std::string& text, const DataPlane::Result& result) const {
    if (result.answer) text += labels_[result.answer->label];
    text += ',';
    if (has_confidence_ && result.answer) append(text, result.answer->confidence);
    if (has_confidence_) text += ',';
    if (const auto& own = result.decision) {
      text += decisions_[4 * own->outcome + (own->drop ? 2 : 0) + (own->event ? 1 : 0)];
    } else {
      text += ",pass\n";
    }
  }

 private:
  static std::string words_for(const Action& action, bool drop, bool event) {
    const auto named = [](const Port& port) {
      return port.name.empty() ? concat(port.number) : port.name;
    };
    std::string words = drop             ? "drop"
                        : action.forward ? "forward=" + named(*action.forward)
                                         : "pass";
    if (action.dscp && !drop) append(words, " dscp=", *action.dscp);
    if (action.mirror) append(words, " mirror=", named(*action.mirror));
    return event ? words + " event" : words;
  }

  bool has_confidence_;
  std::vector<std::string> labels_;
  std::vector<std::string> decisions_;  ///< By outcome, then by drop, then by event.
};

}  // namespace detail

INNET_API Notes write_decisions(std::ostream& out, const Mapped& mapped, const Policy& policy,
                                const Input& input, const PredictOptions& options,
                                std::optional<Firewall> lists) {
  if (!input.is_capture()) detail::fail(input.name(), ": a policy acts on packets; give a capture");
  const bool has_lists = lists.has_value();
  DataPlane plane(mapped, policy, options, std::move(lists));
  const detail::DecisionCells cells(mapped, plane.policy(), has_lists);
  out << cells.header();
  detail::at_place(input.name(), [&] {
    constexpr std::size_t at_a_time = 1'024;
    CaptureReader reader(input.stream());
    std::string text;
    for (std::size_t added = at_a_time; added == at_a_time;) {
      for (added = 0; added < at_a_time; ++added) {
        const auto packet = reader.next();
        if (!packet) break;
        plane.add(*packet);
      }
      text.clear();
      for (const auto& result : plane.run()) cells.append_line(text, result);
      out << text;
    }
  });
  detail::finish_output(out);
  Notes notes;
  detail::add_notes(notes, input.name(), plane.notes());
  return notes;
}

}  // namespace innet
