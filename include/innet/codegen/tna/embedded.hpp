#pragma once

#include <string>
#include <vector>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/p4/control.hpp>
#include <innet/codegen/tna/requests.hpp>
#include <innet/codegen/tna/steps.hpp>
#include <innet/pipeline/stages/frame.hpp>

/// model.p4: the model's steps as controls, for a program of the user's.
namespace innet::detail::tna {

/// What the controls add to the model's steps: a stage that makes the keys, another for those of
/// f32s, and one that writes the result.
inline Frame embedded_frame(const Pipeline& lowered) {
  Frame frame = frame_of(lowered, {});  // Its containers stand for the user's headers.
  frame.before.clear();
  frame.key_written.assign(frame.key_written.size(), 0);
  add_sign_tables(frame, lowered);
  for (Frame::Part& part : frame.before) ++part.stage;
  const auto held = held_keys(lowered);
  for (FieldId f = 0; f < held.size(); ++f) {
    if (held[f] && lowered.schema.features[f].type.is_float()) ++frame.key_written[f];
  }
  frame.before.push_back({"features", 0});
  frame.after = {{"result", 0}};
  return frame;
}

inline std::string result_name(const Pipeline& pipeline, std::size_t output) {
  return output < reply_outputs(pipeline) ? p4::result_member(pipeline, output) : "confidence";
}

/// Writes one control for a pipeline that is all in ingress, and otherwise one for each section.
class EmbeddedWriter {
 public:
  EmbeddedWriter(Writer& out, const Pipeline& lowered, const Schedule& schedule, std::string name)
      : out_(out),
        pipeline_(lowered),
        schedule_(schedule),
        name_(std::move(name)),
        macro_(upper_case(name_)),
        layout_(schedule, {"work", "bridge"}) {}

  void run() const {
    const auto features = concat("in ", name_, "_features_t features");
    const auto result = concat("out ", name_, "_result_t result");
    if (pipeline_.egress.empty()) {
      declare("struct", "work_t", Home::ingress);
      define_containers("CONTAINERS(gress, work)", 0, "gress");
      write_control("model", {features, parameter("out", "work_t work"), result}, 0);
      return;
    }
    declare("header", "bridge_t", Home::bridge);
    declare("struct", "ingress_work_t", Home::ingress);
    define_containers("INGRESS_CONTAINERS(work, bridge)", 0, "\"ingress\"");
    write_control(
        "ingress",
        {features, parameter("out", "ingress_work_t work"), parameter("out", "bridge_t bridge")},
        0);
    declare("struct", "egress_work_t", Home::egress);
    define_containers("EGRESS_CONTAINERS(work, bridge)", 1, "\"egress\"");
    write_egress_parser();
    write_control(
        "egress",
        {parameter("inout", "egress_work_t work"), parameter("inout", "bridge_t bridge"), result},
        1);
  }

 private:
  using Home = Layout::Home;
  static constexpr std::string_view may_be_unused = "@noWarn(\"unused\")";

  std::string parameter(std::string_view direction, std::string_view type_and_name) const {
    return concat(direction, " ", name_, "_", type_and_name);
  }

  void declare(std::string_view kind, std::string_view type, Home home) const {
    out_.line();
    out_.open(kind, " ", name_, "_", type);
    layout_.declare(out_, home, false);
    out_.close();
  }

  /// A pragma names a variable by its whole path, which only the user knows.
  void define_containers(std::string_view macro, std::size_t section,
                         std::string_view gress) const {
    out_.line();
    out_.line("// Put this before the member that holds the work, with that member's whole path.");
    out_.line("#define ", macro_, "_", macro, " \\");
    for (const stages::Variable& variable : schedule_.storage.variables) {
      const auto place = concat(gress, ", ", macro_, "_QUOTE(", layout_.path_of(variable), ")");
      for (const auto& pragma : Layout::pragmas_for(variable, section, place))
        out_.line("    ", pragma, " \\");
    }
    out_.line();
  }

  /// A parser clears the variables without taking a stage.
  void write_egress_parser() const {
    out_.line(may_be_unused);
    out_.list(concat("parser ", name_, "_egress_parser("),
              {"packet_in packet", parameter("out", "egress_work_t work"),
               parameter("out", "bridge_t bridge")},
              ") {");
    indented([&] {
      out_.open("state start");
      layout_.clear(out_, Home::egress);
      out_.line("packet.extract(bridge);");
      out_.line("transition accept;");
      out_.close();
    });
  }

  void write_control(std::string_view suffix, const std::vector<std::string>& parameters,
                     std::size_t section) const {
    const bool is_first = section == 0;
    const bool is_last = !is_first || pipeline_.egress.empty();
    const auto pin = is_first && schedule_.has_limits ? macro_ + "_STAGE" : "";
    const SectionWriter steps(out_, pipeline_, layout_, schedule_.units.at(section), name_, pin);
    const RequestWriter keys(out_, pipeline_, layout_);
    out_.line();
    out_.line(may_be_unused);
    out_.list(concat("control ", name_, "_", suffix, "("), parameters, ") {");
    indented([&] {
      if (is_first) keys.declare_sign_tables();
      steps.declare();
      out_.line();
      out_.open("apply");
      if (is_first) start();
      if (is_first) keys.apply_sign_tables();
      steps.apply();
      for (std::size_t i = 0; is_last && i < pipeline_.outputs.size(); ++i) {
        const auto value = layout_.value(pipeline_.outputs[i].field).text();
        out_.line("result.", result_name(pipeline_, i), " = ", value, ";");
      }
      if (!is_first) out_.line("bridge.setInvalid();");
      out_.close();
    });
  }

  /// These are in no action, so that the compiler can drop a plain copy and match the user's field.
  /// A sign table finishes the key of an f32.
  void start() const {
    const Schema& schema = pipeline_.schema;
    const auto held = held_keys(pipeline_);
    if (!pipeline_.egress.empty()) out_.line("bridge.setValid();");
    for (FieldId f = 0; f < held.size(); ++f) {
      const FeatureType& type = schema.features[f].type;
      const auto value = concat("features.", p4::feature_member(schema, f));
      const auto key = !held[f] ? "0" : type.is_float() ? value : p4::key_of(type, value);
      out_.line(layout_.value(f).text(), " = ", key, ";");
    }
    for (const stages::Variable& variable : schedule_.storage.variables) {
      if (!variable.is_key && variable.uses[0]) out_.line(layout_.path_of(variable), " = 0;");
    }
  }

  /// Writes the body and the end of a block whose first line `Writer::list` has written.
  template <class Body>
  void indented(const Body& body) const {
    out_.fill("    // INNET_BODY\n}\n", {{"BODY", body}});
  }

  Writer& out_;
  const Pipeline& pipeline_;
  const Schedule& schedule_;
  std::string name_;
  std::string macro_;
  Layout layout_;
};

inline void write_embedded(Writer& out, const Pipeline& lowered, const std::string& name,
                           const Profile& profile) {
  const auto schedule = make_schedule(lowered, profile, embedded_frame(lowered));
  const auto write_features = [&] {
    for (FieldId f = 0; f < lowered.schema.features.size(); ++f) {
      out.line(p4::bits(lowered.fields[f].width), " ", p4::feature_member(lowered.schema, f), ";",
               p4::comment_on(lowered.schema.features[f]));
    }
  };
  const auto write_results = [&] {
    p4::write_result_members(out, lowered, true);
    if (!has_confidence(lowered)) return;
    out.line(p4::bits(lowered.fields[lowered.outputs.back().field].width),
             " confidence;  // The label's probability in percent, rounded down.");
  };
  const auto macro = upper_case(name);
  out.fill(generated::tna_model_p4, {{"NAME", name},
                                     {"FIRST_STAGE", macro + "_FIRST_STAGE"},
                                     {"STAGE", macro + "_STAGE"},
                                     {"QUOTE", macro + "_QUOTE"},
                                     {"FEATURES", write_features},
                                     {"RESULTS", write_results}});
  EmbeddedWriter(out, lowered, schedule, name).run();
  if (lowered.egress.empty()) return;

  // The same tables in one control, for an ingress that acts on the label, if they fit there.
  const Pipeline joined = all_in_ingress(lowered);
  const auto alone = make_schedule(joined, profile, embedded_frame(joined));
  if (alone.stages.stages().size() <= profile.stages)
    EmbeddedWriter(out, joined, alone, name).run();
}

}  // namespace innet::detail::tna
