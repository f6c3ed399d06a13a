#include <random>

#include <innet/firewall/minimise.hpp>
#include <innet/mapping/firewall.hpp>
#include <innet/mapping/rules.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/rules.hpp>

#include "firewall/random_firewalls.hpp"
#include "support/catch.hpp"

namespace small_world {
namespace {

/// Changes one entry or one default of any table, those of codes too.
void plant_fault(Pipeline& pipeline, std::mt19937& random) {
  std::vector<Table*> tables;
  for (Step& step : pipeline.ingress) {
    if (auto* const table = std::get_if<Table>(&step)) tables.push_back(table);
  }
  Table& table = *tables[random() % tables.size()];
  auto& entries = table.entries;
  const auto other_action = [&](std::uint32_t& action) {
    action = static_cast<std::uint32_t>((action + 1) % table.actions.size());
  };
  const auto kind = entries.empty() ? 0 : random() % 5;
  if (kind == 0) return other_action(table.default_action);
  const auto entry = entries.begin() + static_cast<std::ptrdiff_t>(random() % entries.size());
  if (kind == 1) other_action(entry->action);
  if (kind == 2) std::swap(*entry, entries.front());
  if (kind == 3 && !entry->matches.empty()) entry->matches.erase(entry->matches.begin());
  if (kind == 4) entries.erase(entry);
}

/// The features of the packet at the lowest corner of `box`.
std::vector<double> features_of(const PacketBox& box, const Schema& schema) {
  const std::map<std::string, Field> fields{{"ip.version", Field::version},
                                            {"ip.src", Field::source},
                                            {"ipv6.src", Field::source},
                                            {"ip.dst", Field::destination},
                                            {"ip.ttl", Field::ttl},
                                            {"ip.proto", Field::protocol},
                                            {"l4.srcport", Field::source_port},
                                            {"l4.dstport", Field::destination_port},
                                            {"firewall.state", Field::state},
                                            {"firewall.out_interface", Field::out_interface}};
  std::vector<double> row;
  for (const Feature& feature : schema.features) {
    const std::string& name = feature.name;
    const bool is_word = !fields.contains(name);
    const auto shift = is_word ? 32 * ('3' - name.back()) : 0;
    const auto value = box[fields.at(name.substr(0, name.size() - (is_word ? 2 : 0)))].low >> shift;
    const bool is_absent = name.starts_with(box.version() == 4 ? "ipv6." : "ip.src");
    row.push_back(is_absent ? 0 : static_cast<std::uint32_t>(value));
  }
  return row;
}

std::string class_of(const Pipeline& pipeline, const PacketBox& box) {
  return pipeline.classes[interpret(pipeline, features_of(box, pipeline.schema)).label];
}

TEST_CASE("A firewall's tables are proved, and a fault in them is found with a packet") {
  const auto packets = all_packets();
  std::mt19937 random(5);
  int found = 0;
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    const Firewall firewall = Chains(random).flat();
    auto pipeline = map_firewall(round % 4 < 2 ? minimise(firewall) : firewall,
                                 {round % 2 == 0 ? MatchKind::range : MatchKind::ternary});
    const auto is_wrong = [&](const PacketBox& packet) {
      const bool allows = first_entry(firewall, packet).access == Access::allow;
      return class_of(pipeline, packet) != (allows ? "allow" : "deny");
    };
    REQUIRE(verify_tables(firewall, pipeline).equivalent);
    plant_fault(pipeline, random);
    const RuleVerdict verdict = verify_tables(firewall, pipeline);
    CAPTURE(verdict.description);
    if (verdict.equivalent) {
      REQUIRE(std::none_of(packets.begin(), packets.end(), is_wrong));
    } else if (verdict.counterexample) {
      REQUIRE(is_wrong(*verdict.counterexample));
      ++found;
    }
  }
  CHECK(found >= 15);
}

TEST_CASE("The tables of plain rules are proved, and a fault in them is found with a header") {
  const std::array ranges{Condition::range(1'024, 65'535), Condition::range(1, 1'022),
                          Condition::range(1'000, 2'000), Condition::exactly(1'023)};
  const std::array ports{0U, 1U, 999U, 1'000U, 1'022U, 1'023U, 1'024U, 2'000U, 2'001U, 65'535U};
  std::mt19937 random(6);
  int found = 0;
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    RuleSet rules;
    for (int r = 0; r < 8; ++r) {
      rules.add({Condition::exactly(random() % 2), Condition::any(), ranges.at(random() % 4),
                 ranges.at(random() % 4), Condition::exactly(1)});  // ICMP has ports in a trace.
    }
    auto pipeline = map_rules(rules, {round % 3 == 0 ? MatchKind::range : MatchKind::ternary});
    const auto is_wrong = [&](const PacketBox& packet) {
      const auto row = features_of(packet, pipeline.schema);
      std::string first = "-1";
      for (auto r = rules.size(); r-- > 0;) {
        bool holds = packet.version() == 4;
        for (std::size_t f = 0; f < 5; ++f) {
          const auto value = static_cast<std::uint32_t>(row[f]);
          holds = holds && rules[r][f].low <= value && value <= rules[r][f].high;
        }
        if (holds) first = std::to_string(r);
      }
      return class_of(pipeline, packet) != first;
    };
    REQUIRE(verify_tables(rules, pipeline).value().equivalent);
    plant_fault(pipeline, random);
    const RuleVerdict verdict = verify_tables(rules, pipeline).value();
    CAPTURE(verdict.description);
    if (!verdict.equivalent) {
      REQUIRE(is_wrong(verdict.counterexample.value()));
      CHECK(verdict.description.starts_with("differs: the rules give "));
      ++found;
      continue;
    }
    for (unsigned n = 0; n < 200; ++n) {
      PacketBox packet(4);
      packet.set(Field::source, just(n / 100));
      packet.set(Field::source_port, just(ports.at(n / 10 % 10)));
      packet.set(Field::destination_port, just(ports.at(n % 10)));
      packet.set(Field::protocol, just(1));
      REQUIRE(!is_wrong(packet));
    }
  }
  CHECK(found >= 30);
}

TEST_CASE("Steps that are not those of rules are unproved") {
  RuleSet rules;
  rules.add(RuleSet::Rule(5, Condition::exactly(1)));
  auto pipeline = map_rules(rules);
  const FieldId label = pipeline.outputs[0].field;
  pipeline.ingress.emplace_back(
      Alu{Alu::Op::add, label, Operand::field(label), Operand::constant(1)});
  const RuleVerdict verdict = verify_tables(rules, pipeline).value();
  CHECK(!verdict.equivalent);
  CHECK(verdict.description.starts_with("unproved: "));
}

}  // namespace
}  // namespace small_world
