// Usage: classifier [--quick] [--seed=N] [--headers=N] RULES...
// Times the classifiers against rte_acl, and prints Markdown tables. Every answer on every trace is
// compared with rte_acl's. docs/reference/performance.md has the method.
#include <arpa/inet.h>

#include <cmath>
#include <cstdio>
#include <filesystem>
#include <future>
#include <map>
#include <numeric>

#include <innet/classify/abv.hpp>
#include <innet/classify/classifier.hpp>
#include <innet/classify/cost_model.hpp>
#include <innet/core/live.hpp>
#include <innet/io/rules.hpp>

#include "dpdk_acl.hpp"
#include "support/rules.hpp"
#include "timing.hpp"

namespace benchmark {
namespace {

using innet::Classifier;
using innet::RuleSet;
using innet::detail::concat;
using innet::detail::rounded;
using support::Words;
using Answers = std::vector<std::int32_t>;

constexpr int rounds = 9;

struct RaceOptions {
  /// Leaves out threads, single headers, the paper's classifier and, past 2,000 rules, rte_acl's
  /// builds with a `max_size`.
  bool quick = false;
  std::uint64_t seed = 1;
  std::size_t headers = 131'072;  ///< The most in a trace.
};

std::size_t length_of(const Words& trace) { return trace.size() / 5; }

double nanoseconds_each(const std::vector<double>& seconds, const Words& trace) {
  return median(seconds) * 1e9 / static_cast<double>(length_of(trace));
}

template <class AnyClassifier>
std::function<void()> pass_of(const AnyClassifier& classifier, const Words& trace,
                              Answers& answers) {
  answers.resize(length_of(trace));
  return [&] {
    for (std::size_t i = 0; i < length_of(trace); i += batch) {
      classifier.classify(std::span(trace).subspan(5 * i, 5 * batch),
                          std::span(answers).subspan(i, batch));
    }
  };
}

/// The same from rte_acl's own input, which it must first gather and put in the host's byte order.
std::function<void()> gathering_pass(const Classifier& classifier, AclTrace& trace,
                                     Answers& answers) {
  answers.resize(trace.size());
  return [&] {
    std::array<std::uint32_t, 5 * batch> headers;
    for (std::size_t first = 0; first < trace.size(); first += batch) {
      const auto* const* const packets = trace.at(first);
      for (std::size_t i = 0; i < batch; ++i) {
        const auto* const words = reinterpret_cast<const std::uint32_t*>(packets[i]);
        const auto ports = ntohl(words[3]);
        headers[5 * i] = ntohl(words[1]);
        headers[5 * i + 1] = ntohl(words[2]);
        headers[5 * i + 2] = ports >> 16U;
        headers[5 * i + 3] = ports & 0xffffU;
        headers[5 * i + 4] = packets[i][0];
      }
      classifier.classify(headers, std::span(answers).subspan(first, batch));
    }
  };
}

struct Race {
  double ours;
  double portable;
  double theirs;
  double ratio;
  double gathering_ratio;
  const AclSetting* fastest;
  Answers answers;
};

/// The three settings that are fastest in a short heat.
std::vector<const AclSetting*> finalists(const std::vector<AclSetting>& settings, AclTrace& trace) {
  Words answers(trace.size());
  std::multimap<double, const AclSetting*> by_time;
  for (const AclSetting& setting : settings) {
    const auto seconds = take_turns({[&] { setting.classify(trace, answers.data()); }}, 2)[0];
    by_time.emplace(std::min(seconds[0], seconds[1]), &setting);
  }
  std::vector<const AclSetting*> best;
  for (const auto& [seconds, setting] : by_time) {
    if (best.size() < 3) best.push_back(setting);
  }
  return best;
}

Race race(const RuleSet& rules, const std::vector<AclSetting>& all_settings, const Words& trace) {
  const Classifier best(rules);
  const Classifier portable(rules, {innet::Kernel::portable});
  std::array<Answers, 3> ours;
  AclTrace acl_trace(trace);
  std::vector passes{pass_of(best, trace, ours[0]), pass_of(portable, trace, ours[1]),
                     gathering_pass(best, acl_trace, ours[2])};
  Words theirs(length_of(trace));
  const auto settings = finalists(all_settings, acl_trace);
  for (const AclSetting* setting : settings) {
    passes.emplace_back([&, setting] { setting->classify(acl_trace, theirs.data()); });
  }
  const auto seconds = take_turns(passes, rounds);
  for (std::size_t i = 0; i < length_of(trace); ++i) {
    if (ours[0][i] != static_cast<std::int32_t>(theirs[i]) - 1 || ours[1][i] != ours[0][i] ||
        ours[2][i] != ours[0][i]) {
      innet::detail::fail("the classifiers differ on header ", i);
    }
  }
  const auto fastest = std::min_element(seconds.begin() + 3, seconds.end(),
                                        [](auto& a, auto& b) { return median(a) < median(b); });
  return {nanoseconds_each(seconds[0], trace),
          nanoseconds_each(seconds[1], trace),
          nanoseconds_each(*fastest, trace),
          median_ratio(*fastest, seconds[0]),
          median_ratio(*fastest, seconds[2]),
          settings[static_cast<std::size_t>(fastest - seconds.begin() - 3)],
          ours[0]};
}

struct Churn {
  double changes_a_second;
  std::vector<std::shared_ptr<const Classifier>> snapshots;
};

/// Erases a random rule and inserts it again, through Live, as often as there are rules, or 10,000
/// times. The speed depends on how long ago the last full build was, so it keeps eight snapshots,
/// from random moments.
Churn churn(const RuleSet& rules, const Classifier& fresh, std::mt19937_64& random) {
  const auto turns = std::min<std::size_t>(rules.size(), 10'000);
  std::array<std::size_t, 8> moments{};
  for (auto& moment : moments) moment = random() % turns;
  innet::Live<Classifier> live(fresh);
  std::vector<std::shared_ptr<const Classifier>> snapshots;
  const double seconds = seconds_for([&] {
    for (std::size_t turn = 0; turn < turns; ++turn) {
      const auto number = static_cast<std::int32_t>(random() % rules.size());
      RuleSet::Rule rule;
      for (const auto [low, high] : rules[static_cast<std::size_t>(number)]) {
        rule.push_back(innet::Condition::range(low, high));
      }
      live.update([&](Classifier& classifier) { classifier.erase(number); });
      live.update([&](Classifier& classifier) { classifier.insert(number, rule); });
      for (const auto moment : moments) {
        if (moment == turn) snapshots.push_back(live.snapshot());
      }
    }
  });
  return {2 * static_cast<double>(turns) / seconds, snapshots};
}

/// How many times as long as the fresh classifier its snapshots take.
struct Slowdown {
  double mean = 0;
  double worst = 0;
};

Slowdown slowdown(const Classifier& fresh, const Churn& changed, const Words& trace,
                  const Answers& expected) {
  Slowdown all;
  for (const auto& snapshot : changed.snapshots) {
    std::array<Answers, 2> answers;
    const auto seconds =
        take_turns({pass_of(*snapshot, trace, answers[0]), pass_of(fresh, trace, answers[1])}, 3);
    if (answers[0] != expected) innet::detail::fail("an answer changed with the updates");
    const double ratio = median_ratio(seconds[0], seconds[1]);
    all.mean += ratio / static_cast<double>(changed.snapshots.size());
    all.worst = std::max(all.worst, ratio);
  }
  return all;
}

class Report {
 public:
  explicit Report(const RaceOptions& options) : options_(options) {}

  void measure(const std::filesystem::path& path) {
    const RuleSet rules = innet::load_rules(path).rules;
    const auto name = path.filename().string();
    std::mt19937_64 random(options_.seed);
    Words corners = support::corner_trace(rules, options_.headers, random);
    corners.resize(length_of(corners) / batch * batch * 5);
    if (corners.empty()) innet::detail::fail(name, ": too few corners for one batch");
    const auto settings = acl_settings(rules, !options_.quick || rules.size() <= 2'000);
    const Race on_corners = race(rules, settings, corners);
    const Words uniform = support::uniform_headers(rules, options_.headers / batch * batch, random);
    const Race on_uniform = race(rules, settings, uniform);
    row(0, name, on_corners.ours, on_corners.portable, on_corners.theirs, on_corners.fastest->name,
        on_corners.ratio, on_corners.gathering_ratio, on_uniform.ours, on_uniform.theirs,
        on_uniform.ratio, on_uniform.gathering_ratio);

    std::vector<double> builds(5);
    for (double& seconds : builds) seconds = seconds_for([&] { Classifier{rules}; });
    const auto quickest = std::min_element(settings.begin(), settings.end(), [](auto& a, auto& b) {
      return a.build_seconds < b.build_seconds;
    });
    const Classifier classifier(rules);
    const double build_ratio = quickest->build_seconds / median(builds);
    row(1, name, 1e3 * median(builds), 1e3 * quickest->build_seconds, build_ratio,
        static_cast<double>(classifier.memory()) / 1e6,
        static_cast<double>(on_corners.fastest->bytes) / 1e6);

    const bool is_stress = name.starts_with("onefield") || name.starts_with("ranges");
    const auto size = static_cast<int>(std::lround(std::log10(rules.size())));
    if (!is_stress) {
      const auto group = concat(", about 1e", size, " rules");
      ratios_[concat("Speed", group)].push_back(on_corners.ratio);
      ratios_["Speed, all of ClassBench's sets"].push_back(on_corners.ratio);
      ratios_[concat("Speed on uniform traces", group)].push_back(on_uniform.ratio);
      ratios_[concat("Speed when gathering", group)].push_back(on_corners.gathering_ratio);
      ratios_[concat("Building", group)].push_back(build_ratio);
    }
    ratios_["Building, all sets"].push_back(build_ratio);
    if (!options_.quick) {
      measure_uses(name, rules, corners, on_corners.answers);
      measure_paper(name, rules, corners, on_corners.answers);
    }

    const Churn changed = churn(rules, classifier, random);
    const auto at_corners = slowdown(classifier, changed, corners, on_corners.answers);
    const auto at_random = slowdown(classifier, changed, uniform, on_uniform.answers);
    row(3, name, changed.changes_a_second, at_corners.mean, at_corners.worst, at_random.mean,
        at_random.worst);
  }

  void print() const {
    std::printf("%s\n\n", dpdk_version().c_str());
    for (const auto& table : tables_) std::printf("%s\n", table.c_str());
    for (const auto& [name, ratios] : ratios_) {
      double sum = 0;
      for (const double ratio : ratios) sum += std::log(ratio);
      std::printf("%s: %.1f times rte_acl, in geometric mean\n", name.c_str(),
                  std::exp(sum / static_cast<double>(ratios.size())));
    }
  }

 private:
  static std::string cell(const std::string& text) { return text; }
  static std::string cell(double value) {
    return value >= 100 ? concat(std::lround(value)) : rounded(value);
  }

  template <class... Cells>
  void row(std::size_t table, const Cells&... cells) {
    const auto line = concat(concat("| ", cell(cells), " ")..., "|\n");
    std::fputs(line.c_str(), stderr);
    tables_.at(table) += line;
  }

  void measure_uses(const std::string& name, const RuleSet& rules, const Words& trace,
                    const Answers& expected) {
    const Classifier fresh(rules);
    std::array<Answers, 3> answers;
    const auto one = pass_of(fresh, trace, answers[0]);
    const auto other = pass_of(fresh, trace, answers[1]);
    // For a tenth of a second, so that starting a thread and finding it a core count for little.
    const int repeats = 1 + static_cast<int>(0.1 / warm_seconds(one));
    const auto repeated = [repeats](const std::function<void()>& pass) {
      for (int i = 0; i < repeats; ++i) pass();
    };
    const auto two_threads = [&] {
      const auto second = std::async(std::launch::async, repeated, other);
      repeated(one);
    };
    answers[2].resize(length_of(trace));
    const auto singly = [&] {
      for (std::size_t i = 0; i < length_of(trace); ++i) {
        answers[2][i] = fresh.classify(std::span(trace).subspan(5 * i, 5));
      }
    };
    const auto seconds = take_turns({one, two_threads, singly}, rounds);
    for (const Answers& some : answers) {
      if (some != expected) innet::detail::fail("an answer changed");
    }
    row(2, name, nanoseconds_each(seconds[0], trace), nanoseconds_each(seconds[2], trace),
        2 * repeats * median_ratio(seconds[0], seconds[1]));
  }

  void measure_paper(const std::string& name, const RuleSet& rules, const Words& trace,
                     const Answers& expected) {
    const innet::abv::Classifier paper(rules, {.memory = std::size_t{4} << 30U});
    Answers answers;
    const auto seconds = take_turns({pass_of(paper, trace, answers)}, 3);
    if (answers != expected) innet::detail::fail("the paper's classifier differs");
    const auto headers = static_cast<double>(options_.headers);
    const auto cost = innet::abv::cost({static_cast<double>(rules.size()), headers});
    row(4, name, nanoseconds_each(seconds[0], trace), static_cast<double>(paper.memory()) / 1e6,
        cost.sequential / headers, cost.speedup);
  }

  RaceOptions options_;
  std::array<std::string, 5> tables_{
      ("| Rules | Corners: ns | Portable | rte_acl | Its best | Ratio | Gathering "
       "| Uniform: ns | rte_acl | Ratio | Gathering "
       "|\n|---|--:|--:|--:|---|--:|--:|--:|--:|--:|--:|\n"),
      "| Rules | Build: ms | rte_acl | Ratio | MB | rte_acl |\n|---|--:|--:|--:|--:|--:|\n",
      "| Rules | Batch: ns | Singly: ns | Two threads |\n|---|--:|--:|--:|\n",
      ("| Rules | Changes a second | Corners: slowdown | At worst | Uniform: slowdown | At worst "
       "|\n"
       "|---|--:|--:|--:|--:|--:|\n"),
      "| Rules | The paper's: ns | MB | Model: steps a packet | Model: GT 730's speedup |\n"
      "|---|--:|--:|--:|--:|\n"};
  std::map<std::string, std::vector<double>> ratios_;
};

}  // namespace
}  // namespace benchmark

int main(int argc, char** argv) {
  benchmark::RaceOptions options;
  std::vector<std::string> files;
  for (const std::string word : std::span(argv, argv + argc).subspan(1)) {
    if (word == "--quick") {
      options.quick = true;
    } else if (word.starts_with("--seed=")) {
      options.seed = std::stoull(word.substr(7));
    } else if (word.starts_with("--headers=")) {
      options.headers = std::stoull(word.substr(10));
    } else {
      files.push_back(word);
    }
  }
  benchmark::Report report(options);
  for (const auto& file : files) report.measure(file);
  report.print();
}
