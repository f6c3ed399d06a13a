#pragma once

#include <cstring>

#include <innet/driver/deploy/event_json.hpp>
#include <innet/driver/xdp_output.hpp>
#include <innet/firewall/describe.hpp>
#include <innet/io/json/json.hpp>
#include <innet/io/text/whole_file.hpp>
#include <innet/policy/lists.hpp>

namespace innet {
namespace detail {

inline constexpr std::string_view metrics_start = "# HELP innet_packets_total ";

/// A label's value must be UTF-8. Any other byte becomes the text `\xNN`, so that names stay apart.
inline std::string prometheus_label(std::string_view name) {
  std::string out;
  while (!name.empty()) {
    const auto size = character_size(name);
    if (size == 0) {
      append(out, "\\", quote(name.substr(0, 1)).substr(1, 4));
    } else if (name[0] == '\n' || name[0] == '"' || name[0] == '\\') {
      append(out, '\\', name[0] == '\n' ? 'n' : name[0]);
    } else {
      out += name.substr(0, size);
    }
    name.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return out;
}

inline void declare_counter(std::string& text, std::string_view name, std::string_view meaning) {
  append(text, "# HELP innet_", name, "_total ", meaning, ".\n# TYPE innet_", name,
         "_total counter\n");
}

inline FirewallEntry entry_of(const XdpCountedRule& rule) {
  return {PacketBox(4), rule.denies != 0 ? Access::deny : Access::allow, rule.position, rule.line};
}

inline std::string prometheus_text(const XdpRuleCounts& counts) {
  std::string text;
  const auto add = [&](std::string_view outcome, std::uint64_t count) {
    append(text, "innet_packets_total{outcome=\"", outcome, "\"} ", count, '\n');
  };
  declare_counter(text, "packets", "Packets by what the rules made of them");
  add("allowed", counts.allowed);
  add("denied", counts.denied);
  for (std::size_t u = 0; u < xdp_undecided.size(); ++u)
    add(xdp_undecided.at(u), counts.undecided.at(u));
  declare_counter(text, "rule_packets", "Packets that a rule decided since its set went in");
  for (const auto& [rule, count] : counts.rules) {
    append(text, "innet_rule_packets_total{rule=\"",
           rule.position == no_rule ? "policy" : concat(rule.position), "\",line=\"", rule.line,
           "\",action=\"", name_of(entry_of(rule).access), "\"} ", count, '\n');
  }
  return text;
}

}  // namespace detail

INNET_API std::string event_line(std::span<const std::uint8_t> record, const XdpModel& model,
                                 std::uint64_t boot_time) {
  using namespace detail;
  XdpEvent event{};
  if (record.size() != sizeof event + 8 * model.features.size())
    fail("an event has ", record.size(), " bytes, and is not of this model");
  std::memcpy(&event, record.data(), sizeof event);
  const std::uint64_t microseconds = (boot_time + event.time) / 1'000;
  Json json{{"time", static_cast<double>(microseconds) / 1e6}, {"interface", event.interface}};
  const bool is_labelled = event.label < model.classes.size();
  add_event(json, event, model.classes, is_labelled, model.has_confidence);
  json["dropped"] = event.dropped != 0;
  const bool is_listed = has_list_classes(model.classes) && event.label + 2 >= model.classes.size();
  for (std::size_t f = 0; is_labelled && !is_listed && f < model.features.size(); ++f) {
    std::int64_t value = 0;
    std::memcpy(&value, &record[sizeof event + 8 * f], sizeof value);
    json["features"][model.features[f]] = value < 0 ? Json() : Json(value);
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

INNET_API std::string describe(const XdpRuleCounts& counts) {
  using detail::append;
  auto text = detail::concat("allowed ", counts.allowed, ", denied ", counts.denied);
  for (std::size_t u = 0; u < xdp_undecided.size(); ++u) {
    if (counts.undecided.at(u) != 0)
      append(text, "; ", xdp_undecided.at(u), ' ', counts.undecided.at(u));
  }
  for (const auto& [rule, count] : counts.rules)
    append(text, "\n  ", describe(detail::entry_of(rule)), ": ", count);
  return text;
}

INNET_API std::string prometheus_text(const XdpCounts& counts) {
  using detail::append;
  if (counts.firewall) return detail::prometheus_text(*counts.firewall);
  std::string text;
  const auto add = [&](std::string_view name, std::string_view meaning, std::uint64_t count) {
    detail::declare_counter(text, name, meaning);
    append(text, "innet_", name, "_total ", count, '\n');
  };
  detail::declare_counter(text, "packets", "Packets by the model's label");
  for (const auto& [name, count] : counts.classes)
    append(text, "innet_packets_total{class=\"", detail::prometheus_label(name), "\"} ", count,
           '\n');
  add("unlabelled_packets", "Packets that got no label", counts.unlabelled);
  for (std::size_t t = 0; t < xdp_totals.size(); ++t)
    add(xdp_totals.at(t).name, xdp_totals.at(t).meaning, counts.totals.at(t));
  return text;
}

INNET_API void write_metrics(const std::string& path, const XdpCounts& counts) {
  using namespace detail;
  at_place(path, [&] {
    std::string start(metrics_start.size(), ' ');
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent) &&
        !std::filesystem::is_empty(path, absent)) {
      open_input(path).read(start.data(), std::ssize(start));
      if (start != metrics_start)
        fail("it holds something other than innet's counters, so it is not replaced");
    }
    write_whole_file(path, prometheus_text(counts));
  });
}

}  // namespace innet
