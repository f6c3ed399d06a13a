// Any text is refused with an Error, or gives rules or five-tuples that read back the same.
#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include <innet/io/rules.hpp>
#include <innet/io/trace.hpp>

#include "readers.hpp"
#include "target.hpp"

namespace rules_fuzzer {

using namespace innet;
using detail::concat;
using fuzz::accepts;
using fuzz::require;

std::string address_text(Uint128 address, unsigned version) {
  std::array<std::uint8_t, 16> bytes{};
  const std::size_t size = version == 6 ? 16 : 4;
  for (std::size_t i = size; i-- > 0; address >>= 8U) bytes[i] = static_cast<std::uint8_t>(address);
  require(address == 0);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(version == 6 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
}

std::string prefix_text(const ValueRange& range, unsigned version) {
  unsigned length = version == 6 ? 128 : 32;
  for (auto free = range.low ^ range.high; free != 0; free >>= 1U) --length;
  return concat(address_text(range.low, version), '/', length);
}

void try_rules(const std::string& text, const RuleOptions& options) {
  std::istringstream in(text);
  RuleFile file{RuleSet()};
  detail::classbench::looks_like_rules(text);
  if (!accepts([&] { file = read_rules(in, options); })) return;
  require(file.lines.size() == file.rules.size());
  require(!file.positions.empty() || std::is_sorted(file.lines.begin(), file.lines.end()));
  for (const auto position : file.positions) {
    require(position >= 0 && std::cmp_less(position, file.rules.size() + file.disabled));
  }
  accepts([&] { require(with_tcp_flags(file).rules.size() == file.rules.size()); });

  const auto version = file.rules.ip_version();
  const auto low = [](Uint128 value) { return static_cast<unsigned>(value); };
  for (std::size_t r = 0; r < file.rules.size(); ++r) {
    const auto rule = file.rules[r];
    std::istringstream clean(concat(
        '@', prefix_text(rule[0], version), ' ', prefix_text(rule[1], version), ' ',
        low(rule[2].low), ':', low(rule[2].high), ' ', low(rule[3].low), ':', low(rule[3].high),
        ' ', low(rule[4].low), '/', 255 ^ low(rule[4].low ^ rule[4].high)));
    const auto again = read_rules(clean);
    require(again.notes.empty() && std::equal(rule.begin(), rule.end(), again.rules[0].begin()));
  }
}

void try_trace(const std::string& text, const TraceOptions& options) {
  std::istringstream in(text);
  std::vector<FiveTuple> tuples;
  accepts([&] {
    TraceReader reader(in, options);
    while (const auto tuple = reader.next()) tuples.push_back(*tuple);
    for (const auto& note : reader.notes()) require(note.find('\n') == std::string::npos);
  });
  for (const FiveTuple& tuple : tuples) {
    require(tuple.tcp_flags.has_value() == tuples[0].tcp_flags.has_value());
    const auto version = tuple.ip_version;
    if (version == 0) continue;
    std::istringstream clean(
        concat(address_text(tuple.source, version), ' ', address_text(tuple.destination, version),
               ' ', tuple.source_port, ' ', tuple.destination_port, ' ', unsigned{tuple.protocol}));
    std::vector<std::uint32_t> first;
    std::vector<std::uint32_t> second;
    tuple.append_to(first);
    TraceReader(clean).next().value().append_to(second);
    require(first == second);
  }
}

}  // namespace rules_fuzzer

const fuzz::Target rules_target("rules", [](const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  const bool has_options = size % 2 == 1;
  rules_fuzzer::try_rules(
      text, has_options ? innet::RuleOptions{innet::Priority::high} : innet::RuleOptions{});
  rules_fuzzer::try_trace(text, has_options ? innet::TraceOptions{4, 0x12} : innet::TraceOptions{});
});
