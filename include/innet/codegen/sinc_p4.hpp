#pragma once

#include <optional>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/generated/sinc.hpp>
#include <innet/sinc/group.hpp>
#include <innet/sinc/nsh.hpp>
#include <innet/sinc/profile.hpp>

namespace innet::sinc {
namespace detail {

using innet::detail::Writer;

/// P4 has no loops, so the program has a step for each value that a packet may hold.
inline constexpr std::size_t max_p4_bytes = 128;
inline constexpr std::size_t max_p4_elements = std::size_t{1} << 22U;

/// Where each group's state begins in the registers, and their sizes.
struct Registers {
  explicit Registers(const std::vector<Group>& groups) {
    if (groups.empty()) fail("there are no groups");
    for (const Group& group : groups) {
      if (group.bytes > max_p4_bytes) {
        fail("group ", group.id, ": bytes is ", group.bytes, ", past the limit of ", max_p4_bytes,
             " for P4; give it \"bytes\": ", max_p4_bytes, " or less");
      }
      const std::size_t own_words = group.bytes / 4;
      const std::size_t own_slots = (group.sources + std::size_t{2}) * group.window;
      entries.push_back(concat(group.id, ": set_group(", group.sources, ", ", group.keys, ", ",
                               group.window, ", ", own_words, ", ", cells, ", ", streams, ", ",
                               slots, ", ", contributions, ", ", entries.size(), ");"));
      words = std::max(words, own_words);
      cells += group.keys + 1 + own_slots * own_words;
      streams += group.sources + 1U;
      slots += own_slots;
      contributions += std::size_t{2} * group.window * group.sources;
    }
    if (cells > max_p4_elements) {  // No other register is longer.
      fail("the groups need a register of ", cells, " cells, past the limit of ", max_p4_elements,
           "; lower sources, keys, window or bytes");
    }
  }

  std::vector<std::string> entries;
  std::size_t words = 0;
  std::size_t cells = 0;
  std::size_t streams = 0;
  std::size_t slots = 0;
  std::size_t contributions = 0;
};

inline void write_codes(Writer& p4) {
  for (std::size_t code = 1; code < operation_names.size(); ++code) {
    p4.line("const bit<16> OP_", operation_names[code], " = ", code, ";");
  }
  p4.line();
  // A switch drops for none of the later reasons.
  const auto reasons = static_cast<std::size_t>(Drop::checksum) + 1;
  for (std::size_t reason = 0; reason < reasons; ++reason) {
    p4.line("const bit<32> DROP_", innet::detail::upper_case(drop_names[reason]), " = ", reason,
            ";");
  }
  p4.line("const bit<32> DROP_REASONS = ", reasons, ";");
}

inline std::string word(std::string_view vector, std::size_t i) {
  return concat("hdr.", vector, "[", i, "].bits");
}

/// Names every value of a packet, for its UDP checksum, which does not depend on their order.
inline void write_vectors(Writer& p4, std::size_t words) {
  p4.line("#define VECTORS \\");
  for (std::size_t i = 0; i < words; ++i) {
    p4.line("    ", word("values", i), ", ", word("second", i), i + 1 == words ? "" : ", \\");
  }
}

inline void write_sum(Writer& p4, std::size_t words) {
  p4.open("bit<64> sum_of_values(in headers_t hdr, in bit<16> words)");
  for (std::size_t i = 0; i < words; ++i) {
    p4.line(i == 0 ? "return" : "     +", " (words > ", i, " ? (bit<64>)", word("values", i),
            " : 0)", i + 1 == words ? ";" : "");
  }
  p4.close();
}

/// The operation on each value, and then each value of the answer.
inline void write_steps(Writer& p4, std::size_t words) {
  const auto each = [&](std::string_view when, std::size_t values, const auto& call) {
    p4.open("if (", when, ")");
    for (std::size_t i = 0; i < values; ++i) {
      p4.line("if (hdr.operands.count > ", i, ") { ", call(i), "; }");
    }
    p4.close();
  };
  const auto pair = [](std::string_view vector, std::size_t i, std::string_view between) {
    return concat(word(vector, 2 * i), between, word(vector, 2 * i + 1));
  };
  each("stepping && !wide", words, [](std::size_t i) {
    return concat("step(", i, ", (bit<64>)", word("values", i), ", (bit<64>)", word("second", i),
                  ")");
  });
  each("stepping && wide", words / 2, [&](std::size_t i) {
    return concat("step(", i, ", ", pair("values", i, " ++ "), ", ", pair("second", i, " ++ "),
                  ")");
  });
  each("answering && !joining && !wide", words,
       [](std::size_t i) { return concat("load32(", i, ", ", word("values", i), ")"); });
  each("answering && !joining && wide", words / 2,
       [&](std::size_t i) { return concat("load64(", i, ", ", pair("values", i, ", "), ")"); });
}

}  // namespace detail

/// Writes a v1model program that does what a Switch with these groups and the 22 standard
/// operations does. Throws Error, having written nothing, for a group that does not fit.
inline void emit_p4(std::ostream& out, const std::vector<Group>& groups) {
  const detail::Registers registers(detail::checked(groups));
  detail::Writer p4(out);
  p4.fill(innet::detail::generated::sinc_main_p4,
          {{"WORDS", registers.words},
           {"GROUPS", registers.entries.size()},
           {"CELLS", registers.cells},
           {"STREAMS", registers.streams},
           {"SLOTS", registers.slots},
           {"CONTRIBUTIONS", registers.contributions},
           {"CODES", [&] { detail::write_codes(p4); }},
           {"VECTORS", [&] { detail::write_vectors(p4, registers.words); }},
           {"SUM", [&] { detail::write_sum(p4, registers.words); }},
           {"GROUP_ENTRIES", innet::detail::join(registers.entries, "\n            ")},
           {"STEPS", [&] { detail::write_steps(p4, registers.words); }}});
  innet::detail::finish_output(out);
}

/// Writes that program's commands for simple_switch_CLI. Answers that do not turn back go to the
/// broadcast MAC on port 1 and, if they came in VXLAN-GPE, to `next`, which is IPv4.
/// With no `next` they are dropped.
inline void emit_p4_commands(std::ostream& out, const std::vector<Group>& groups,
                             const std::optional<Peer>& next = std::nullopt) {
  if (next && !is_ipv4(next->address)) detail::fail("the P4's next hop must be IPv4");
  if (next && next->port == 0) detail::fail("the P4's next hop has port 0");
  std::set<std::uint32_t> paths;
  for (const Group& group : detail::checked(groups)) paths.insert(group.path);
  detail::Writer commands(out);
  for (const std::uint32_t path : paths) {
    commands.line("table_add hops compute ", path, " ", unsigned{first_index}, " =>");
    if (!next) continue;
    const auto hop = detail::concat(" => 1 ff:ff:ff:ff:ff:ff ",
                                    innet::detail::join(detail::wire_bytes(next->address), "."),
                                    " ", next->port);
    commands.line("table_add hops forward ", path, " ", first_index - 1, hop);
    commands.line("table_add answer_hops forward ", path, hop);
  }
  commands.line("mirroring_add 1 0");  // Its copies are recirculated, and never reach the port.
  innet::detail::finish_output(out);
}

}  // namespace innet::sinc
