#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/xdp/code.hpp>
#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail::xdp {

/// Writes any bytes as the lines of a C string, which a compiler reads far faster than numbers.
inline void write_bytes(Writer& out, std::string_view bytes) {
  std::string line;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 'A' && byte <= 'z' && byte != '\\') {
      line += c;
    } else {  // No digit stands for itself, so an escape can be short.
      line += '\\';
      if (byte >= 64) line += static_cast<char>('0' + byte / 64);
      if (byte >= 8) line += static_cast<char>('0' + byte / 8 % 8);
      line += static_cast<char>('0' + byte % 8);
    }
    if (line.size() >= 90) out.line("    \"", std::exchange(line, ""), "\"");
  }
  out.line("    \"", line, "\";");
}

/// Writes the string `innet_<list>` in a map of its own, with each name after its length and a
/// colon.
inline void write_names(Writer& out, std::string_view list, const std::vector<std::string>& names) {
  std::string text;
  for (const auto& name : names) text += concat(name.size(), ":", name);
  out.line("const char innet_", list, "[] __attribute__((section(\".rodata.", list,
           "\"), used)) =");
  write_bytes(out, text);
}

/// All the arrays, as the one C array `tables`.
struct Image {
  std::string bytes;
  std::vector<std::size_t> starts;  ///< Of each array.
  /// With zeros at the end, as far as the kernel's verifier may think that a load goes.
  std::size_t reach = 0;

  /// The small arrays go first, where a load can reach them by its own offset.
  explicit Image(const std::vector<Array>& arrays) : starts(arrays.size()) {
    const auto size = [&](std::size_t i) { return arrays[i].stride() * arrays[i].rows; };
    auto rising = identity_order(arrays.size());
    std::stable_sort(rising.begin(), rising.end(),
                     [&](auto a, auto b) { return size(a) < size(b); });
    for (const auto i : rising) {
      const auto stride = arrays[i].stride();
      const auto rows = arrays[i].rows;
      starts[i] = round_up(bytes.size(), size(i) >= 64 ? 64 : 8);
      bytes.resize(starts[i] + size(i));
      reach = std::max(reach, starts[i] + stride * std::bit_ceil(rows));
      for (const auto& [column, offset] : arrays[i].offsets) {
        const auto width = column.size() / rows;
        for (std::size_t row = 0; row < rows; ++row) {
          column.copy(&bytes[starts[i] + row * stride + offset], width, row * width);
        }
      }
    }
    constexpr std::size_t slack = std::size_t{260} << 10U;  // It spares 16-bit indices their masks.
    if (bytes.size() > slack) reach = std::max(reach, bytes.size() + slack);
  }

  void write(Writer& out) const {
    out.line("// libbpf makes a read-only array map of this.");
    out.line("static const u8 tables[", reach + 1, "] __attribute__((aligned(64), used)) =");
    write_bytes(out, bytes);
  }
};

}  // namespace innet::detail::xdp
