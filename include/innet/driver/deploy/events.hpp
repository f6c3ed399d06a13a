#pragma once

#include <chrono>
#include <utility>

#include <innet/driver/deploy/event_json.hpp>
#include <innet/driver/deploy/member.hpp>
#include <innet/io/json/schema.hpp>

namespace innet::detail::rollout {

/// The program's features, from the directory's report.
inline std::vector<Feature> reported_features(const std::filesystem::path& directory) {
  const auto file = directory / "report.json";
  return at_place(file.string(), [&] {
    const auto document = parse_json(read_file(file));
    const auto list = JsonView(document)["features"].within(limits::features);
    std::vector<Feature> features(list.size());
    for (std::size_t f = 0; f < features.size(); ++f) features[f] = read_feature(list[f]);
    return features;
  });
}

/// Turns one switch's events into lines, across restarts and other controllers' turns.
class Listener {
 public:
  Listener(Member& member, const Goal& goal, Crew& crew, const std::vector<Feature>& features)
      : member_(member), goal_(goal), crew_(crew), features_(features) {}

  /// Those that come within a moment.
  std::vector<std::string> next_lines() {
    constexpr double moment = 0.2;
    try {
      if (!is_connected_) return reconnect(moment);
      const auto events = member_.writer().receive_events(moment);
      catch_up();
      std::vector<std::string> lines(events.size());
      for (std::size_t e = 0; e < lines.size(); ++e) lines[e] = line_of(events[e]);
      return lines;
    } catch (const Error& error) {
      if (is_connected_) crew_.say(member_.endpoint, concat(error.what(), "; trying again"));
      is_connected_ = false;
      retry_ = p4runtime::Countdown(2);
      return {};
    }
  }

  static void check_program(const Member& member) {
    if (!member.is_loaded()) fail("it does not serve this program");
  }

 private:
  /// An empty switch is only looked at, so that `deploy` can be its primary.
  std::vector<std::string> reconnect(double moment) {
    p4runtime::pause(moment);
    if (retry_.left() > 0) return {};
    for (const bool as_primary : {false, true}) {
      member_.connect(as_primary);
      member_.read();
      check_program(member_);
    }
    elections_ = member_.session().elections();
    is_connected_ = is_primary_ = true;
    crew_.say(member_.endpoint, "listening again");
    return {};
  }

  /// Another controller may have changed the classes. The read also finds a link that has died.
  void catch_up() {
    const auto& session = member_.session();
    // Another's whole turn may pass within one wait.
    const bool had_election = std::exchange(elections_, session.elections()) != session.elections();
    if (had_election && is_primary_)
      crew_.say(member_.endpoint, "another controller has taken over, and gets its events");
    is_primary_ = session.is_primary();
    if (!is_primary_ || (!had_election && quiet_.left() > 0)) return;
    quiet_ = p4runtime::Countdown(member_.endpoint.timeout_seconds);
    if (member_.look() != Member::Runs::program) fail("it has another program now");
    member_.read_note();
    if (had_election) crew_.say(member_.endpoint, "listening again");
  }

  std::string line_of(const control::Event& event) const {
    using namespace std::chrono;
    const auto now = duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
    Json json{{"time", static_cast<double>(now) / 1e6},
              {"switch", p4runtime::name_of(member_.endpoint)},
              {"number", event.number}};
    const P4PolicyProgram& program = goal_.policy_program.value();
    const bool is_labelled = event.outcome != program.labels;
    add_event(json, event, member_.held.note.value_or(goal_.note).classes, is_labelled,
              program.model.has_confidence);
    for (std::size_t f = 0; is_labelled && f < std::min(features_.size(), event.features.size());
         ++f) {
      const FeatureType& type = features_[f].type;
      const double value =
          type.value(event.features[f] ^ (type.is_signed() ? type.key(0).value() : 0));
      json["features"][features_[f].name] =
          std::isnan(value) ? Json() : Json(static_cast<std::int64_t>(value));
    }
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  }

  Member& member_;
  const Goal& goal_;
  Crew& crew_;
  const std::vector<Feature>& features_;
  bool is_connected_ = true;
  bool is_primary_ = true;
  std::size_t elections_ = member_.session().elections();
  p4runtime::Countdown quiet_{member_.endpoint.timeout_seconds};
  p4runtime::Countdown retry_{0};
};

}  // namespace innet::detail::rollout
