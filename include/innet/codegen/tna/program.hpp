#pragma once

#include <optional>
#include <string>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/tna/features.hpp>
#include <innet/codegen/tna/policy.hpp>
#include <innet/codegen/tna/requests.hpp>
#include <innet/codegen/tna/result.hpp>
#include <innet/codegen/tna/state.hpp>
#include <innet/codegen/tna/steps.hpp>
#include <innet/pipeline/stages/frame.hpp>

namespace innet::detail::tna {

/// Fills in targets/tna/main.p4 for a lowered pipeline.
class ProgramWriter {
 public:
  ProgramWriter(Writer& out, const Pipeline& lowered, const Schedule& schedule,
                const std::string& name, bool from_headers, std::optional<P4PolicyProgram> policy)
      : out_(out),
        pipeline_(lowered),
        from_headers_(from_headers),
        only_ip_(from_headers && labels_only_ip(lowered.schema)),
        split_(!lowered.egress.empty()),
        policy_(std::move(policy)),
        layout_(schedule),
        result_(out, lowered, layout_, result_in_mac()),
        schedule_(from_headers ? lowered.schema : Schema(), sticks()),
        state_(out, schedule_, lowered.schema, layout_, name),
        features_(out, lowered, layout_, from_headers,
                  metadata_fields(schedule_, policy_.has_value())),
        requests_(out, lowered, layout_),
        guards_(out, lowered.schema, layout_, from_headers, frame_of(lowered, {}).key_written),
        ingress_(out, lowered, layout_, schedule.units[0], name,
                 schedule.has_limits ? "@stage" : ""),
        egress_(out, lowered, layout_, schedule.units[1], name,
                schedule.has_limits ? "@stage" : "") {}

  void run() {
    out_.fill(generated::tna_main_p4,
              {{"HAS_EGRESS", split_},
               {"READS_HEADERS", from_headers_},
               {"ONLY_IP", only_ip_},
               {"READS_VLAN", from_headers_ && reads_part(pipeline_.schema, PacketPart::vlan)},
               {"MAC_BITS", p4::mac_bits(pipeline_)},
               {"REQUEST_BYTES", wire_bytes(pipeline_.schema)},
               {"REPLY_BYTES", reply_bytes(pipeline_)},
               {"TCP_BYTES", tcp_bytes(pipeline_.schema)},
               {"READS_TCP_END", reads_part(pipeline_.schema, PacketPart::tcp_end)},
               {"HAS_GUARDS", !guards_.empty()},
               {"HAS_POLICY", policy_.has_value()},
               {"HAS_CONFIDENCE", has_confidence(pipeline_)},
               {"STICKS", sticks()},
               {"NAME", policy_ ? policy_->name : ""},
               {"POLICY_TABLES", [&] { declare_policy_tables(); }},
               {"KEEPS_SOURCE", policy_ || !schedule_.empty()},
               {"KEEPS_DESTINATION", policy_ || schedule_.has(Scope::flow)},
               {"STATE_TYPES", [&] { state_.declare_types(); }},
               {"STATE_TABLES", [&] { state_.declare(); }},
               {"TRACK", [&] { state_.apply("meta.kind == A_PACKET"); }},
               {"KEYS_APART", [&] { features_.keep_apart(); }},
               {"REPLY_MEMBERS", [&] { p4::write_result_members(out_, pipeline_); }},
               {"INGRESS_MEMBERS", [&] { declare_members(Home::ingress); }},
               {"BRIDGE_MEMBERS", [&] { declare_members(Home::bridge); }},
               {"EGRESS_MEMBERS", [&] { declare_members(Home::egress); }},
               {"START_INGRESS_MEMBERS", [&] { start_members(Home::ingress); }},
               {"START_BRIDGE_MEMBERS", [&] { start_members(Home::bridge); }},
               {"START_EGRESS_MEMBERS", [&] { start_members(Home::egress); }},
               {"FEATURE_STATES", [&] { requests_.write_states(); }},
               {"START_REPLY", [&] { start_reply(); }},
               {"BIASES", [&] { features_.write_biases(); }},
               {"SHORT_LENGTHS", [&] { write_short_lengths(); }},
               {"REQUEST_KEYS", [&] { requests_.add_biases(); }},
               {"FEATURE_TABLES",
                [&] {
                  features_.declare_actions();
                  requests_.declare_sign_tables();
                  guards_.declare();
                }},
               {"FLOAT_KEYS", [&] { requests_.apply_sign_tables(); }},
               {"READ_FIELDS", [&] { features_.read_headers(); }},
               {"CHECK_KEYS", [&] { guards_.apply(); }},
               {"INGRESS_TABLES", [&] { declare_tables(false); }},
               {"INGRESS_STEPS", [&] { ingress_.apply(); }},
               {"EGRESS_TABLES", [&] { declare_tables(true); }},
               {"EGRESS_STEPS", [&] { egress_.apply(); }},
               {"PUT_RESULT", [&] { result_.apply(); }}});
  }

 private:
  using Home = Layout::Home;

  bool sticks() const { return policy_ && policy_->model.keeps_flows; }

  std::vector<StateMember> members_for_events(Home home) const {
    return policy_ && home == Home::ingress ? event_members(schedule_) : std::vector<StateMember>();
  }

  void declare_policy_tables() {
    if (policy_) declare_policy(out_, *policy_, pipeline_, layout_, schedule_.slots(Scope::flow));
  }

  void declare_members(Home home) {
    for (const StateMember& member : members_for_events(home))
      out_.line(p4::bits(member.width), " ", identifier_part(member.name), ";");
    if (home == Home::ingress) features_.declare_uncut_values();
    if (home == Home::ingress) state_.declare_members();
    layout_.declare(out_, home);
  }

  void start_members(Home home) {
    for (const StateMember& member : members_for_events(home))
      out_.line(state_member(member.name), " = 0;");
    if (home == Home::ingress) features_.start_uncut_values();
    if (home == Home::ingress) state_.start_members();
    layout_.clear(out_, home);
  }

  /// The parser cannot add, so each length of IPv4 header has its own bounds.
  void write_short_lengths() {
    for (unsigned words = 5; words <= 15; ++words) {
      out_.line("(", words, ", TCP, 0 .. ", 4 * words + tcp_bytes(pipeline_.schema) - 1,
                "): accept;");
      out_.line("(", words, ", UDP, 0 .. ", 4 * words + 7, "): accept;");
    }
  }

  void start_reply() {
    for (std::size_t i = 0; i < reply_outputs(pipeline_); ++i)
      out_.line("hdr.reply.", p4::result_member(pipeline_, i), " = 0;");
  }

  std::string result_in_mac() const {
    if (!from_headers_ || policy_) return "";
    return split_ ? "hdr.bridge.result_goes == IN_MAC" : "meta.kind == A_PACKET";
  }

  void declare_tables(bool in_egress) const {
    (in_egress ? egress_ : ingress_).declare();
    if (in_egress == split_) result_.declare();
  }

  Writer& out_;
  const Pipeline& pipeline_;
  bool from_headers_;
  bool only_ip_;  ///< Whether a frame that is not IP goes on with no label.
  bool split_;    ///< Whether there are egress steps. If not, packets bypass egress.
  std::optional<P4PolicyProgram> policy_;
  Layout layout_;
  ResultWriter result_;
  StateSchedule schedule_;
  StateWriter state_;
  FeatureWriter features_;
  RequestWriter requests_;
  GuardWriter guards_;
  SectionWriter ingress_;
  SectionWriter egress_;
};

}  // namespace innet::detail::tna
