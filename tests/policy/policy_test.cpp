#include <string>
#include <vector>

#include <innet/io/policy.hpp>
#include <innet/policy/enforcer.hpp>

#include "support/catch.hpp"
#include "support/flows.hpp"

namespace policy_test {

innet::PolicyTable table_of(const std::string& text) {
  return {innet::parse_policy(text), {{"good", "bad"}, true, true}};
}

std::string refusal_of(const std::string& text) try {
  table_of(text);
  return "";
} catch (const innet::Error& error) {
  return error.what();
}

/// Packets of one flow or another, with the answers that the test gives them.
struct Bench {
  explicit Bench(const std::string& policy) : enforcer(table_of(policy), 64) {}

  innet::Decision send(std::optional<innet::Answer> answer, std::uint32_t flow = 1,
                       std::uint64_t tick = 0) {
    const support::Datagram datagram(flow, tick);
    return enforcer.decide(answer, flows.track(datagram.packet()), datagram.packet().time());
  }

  innet::FlowTable flows{{.flow_slots = 64, .host_slots = 64}};
  innet::Enforcer enforcer;
};

constexpr innet::Answer good{0, 100};
constexpr innet::Answer bad{1, 100};

TEST_CASE("a policy that is wrong or cannot be meant is refused by its cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"classes": {"Bad": "drop"}})", R"(no class "Bad"; its classes are "good", "bad")"},
      {R"({"bad": "drop"})", R"(unknown member "bad"; it takes classes)"},
      {R"({"classes": {"bad": "drop", "bad": "pass"}})", "given twice"},
      {R"({"classes": {"bad": "deny"}})", "not one of pass, drop, controller"},
      {R"({"classes": {"bad": {"drop": true, "forward": 2}}})", "takes no forward"},
      {R"({"classes": {"bad": null}})", "give it an action"},
      {R"({"other": {"dscp": 64}})", "from 0 to 63"},
      {R"({"other": {"limit": 0}})", "limit is 0"},
      {R"({"other": {"forward": -1}})", "other.forward must hold whole numbers"},
      {R"({"other": {"mirror": ""}})", "other.mirror is empty"},
      {R"({"unsure_below": 80})", "from 0 to 1"},
      {R"({"unsure_below": 0.855})", "steps of 0.01"},
      {R"({"unsure": "drop"})", "no unsure_below"},
      {R"({"unlabelled": {"stick": true}})", "only a class"},
      {R"({"events_per_second": 0})", "events_per_second is 0"},
      {R"(["drop"])", "must be an object"}};
  for (const auto& [text, words] : cases) {
    INFO(text << " gave " << refusal_of(text));
    CHECK(refusal_of(text).find(words) != std::string::npos);
  }
  CHECK(table_of("\xef\xbb\xbf{\r\n\"other\": \"drop\"}\r\n").action(0).drop);
}

TEST_CASE("every whole percent is a threshold, which the confidence may equal") {
  for (std::uint32_t percent = 1; percent <= 100; ++percent) {
    Bench bench(innet::detail::concat(R"({"unsure_below": )", percent / 100.0, "}"));
    CHECK(bench.send({{1, percent}}).outcome == 1);
    CHECK(bench.send({{1, percent - 1}}).outcome == bench.enforcer.policy().unsure());
  }
  Bench bench(R"({"unsure_below": 0.9, "classes": {"good": {"unsure_below": 0}}})");
  CHECK(bench.send({{0, 0}}).outcome == 0);
  CHECK(bench.send({}).outcome == bench.enforcer.policy().unlabelled());
}

TEST_CASE("a verdict sticks to its own flow, until that is idle or the policy lets it go") {
  const std::string sticky =
      R"({"unsure_below": 0.5, "classes": {"bad": {"drop": true, "stick": true, "controller": true}}})";
  Bench bench(sticky);
  CHECK(!bench.send({{1, 49}}).drop);
  CHECK(!bench.send(good).drop);
  CHECK(bench.send(bad).event);
  for (const auto answer :
       {std::optional(good), std::optional(bad), std::optional<innet::Answer>()}) {
    const auto decision = bench.send(answer);
    CHECK((decision.drop && decision.is_stuck && !decision.event));
  }
  CHECK(!bench.send(good, 2).drop);
  bench.enforcer.set_policy(table_of(sticky));
  CHECK(bench.send(good).drop);
  CHECK(!bench.send(good, 1, 100'000).drop);
  CHECK(bench.send(bad, 1, 100'000).drop);
  bench.enforcer.set_policy(table_of(R"({"classes": {"bad": "drop"}})"));
  CHECK(!bench.send(good, 1, 100'000).drop);
}

TEST_CASE("a limit lets a second's burst through, and then its rate") {
  for (const std::uint64_t start : {0ULL, (1ULL << 32U) - 5'000}) {  // The second wraps.
    Bench bench(R"({"classes": {"bad": {"limit": 50}}})");
    const auto passed = [&](std::uint64_t first, std::uint64_t ticks, int each) {
      int count = 0;
      for (auto tick = first; tick < first + ticks; ++tick) {
        for (int p = 0; p < each; ++p) count += bench.send(bad, 1, start + tick).drop ? 0 : 1;
      }
      return count;
    };
    CHECK(passed(0, 1, 80) == 50);
    CHECK(passed(1, 9'537, 1) == 500);  // Ten seconds.
    CHECK(passed(9'000, 100, 1) == 0);  // Time runs backwards.
    CHECK(!bench.send(good, 1, start + 9'537).drop);
    CHECK(passed(50'000, 1, 80) == 50);
  }
}

}  // namespace policy_test
