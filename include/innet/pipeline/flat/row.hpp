#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include <innet/core/device.hpp>
#include <innet/pipeline/flat/program.hpp>

/// One row's way through a flat program, for a thread of a GPU or of the host.
/// targets/cuda/pipeline.cu includes it, so it keeps to C++17.
namespace innet::detail::flat {

/// A program's arrays, wherever they are.
struct View {
  const Input* inputs;
  const Step* steps;
  const Table* tables;
  const Branch* branches;
  const std::uint32_t* numbers;
  const std::uint64_t* words;
  const Output* outputs;
  std::size_t input_count;
  std::size_t step_count;
  std::size_t output_count;
  std::size_t slot_count;
  Link link;
};

class RowRunner {
 public:
  /// `memory` has `slot_count` words for each thread.
  INNET_DETAIL_HOST_DEVICE RowRunner(const View& view, std::uint64_t* memory, std::size_t thread)
      : view_(view), slots_(memory + thread / warp * warp * view.slot_count + thread % warp) {}

  /// Gives labels, or values if Result is double. False, with nothing written, if a value is
  /// outside its feature's type or range.
  template <class Value, class Result>
  INNET_DETAIL_HOST_DEVICE bool run(const Value* row, Result* results) const {
    for (std::size_t f = 0; f < view_.input_count; ++f) {
      if (!read_key(view_.inputs[f], static_cast<double>(row[f]), slot(f))) return false;
    }
    for (std::size_t i = 0; i < view_.step_count; ++i) {
      const Step& step = view_.steps[i];
      if (step.is_table) {
        apply(view_.tables[step.target]);
      } else {
        slot(step.target) = compute(step) & step.mask;
      }
    }
    for (std::size_t i = 0; i < view_.output_count; ++i) {
      const Output& output = view_.outputs[i];
      if constexpr (std::is_integral_v<Result>) {
        results[i] = static_cast<Result>(slot(output.field));
      } else {
        results[i] = value_of(output);
      }
    }
    return true;
  }

 private:
  INNET_DETAIL_HOST_DEVICE std::uint64_t& slot(std::size_t i) const { return slots_[i * warp]; }

  INNET_DETAIL_HOST_DEVICE static bool read_key(const Input& input, double value,
                                                std::uint64_t& key) {
    if (input.min < input.max) {
      if (std::isnan(value)) return false;
      const double clipped = fmin(fmax(value, input.min), input.max);
      key = static_cast<std::uint64_t>(
          rint((clipped - input.min) / (input.max - input.min) * static_cast<double>(input.last)));
      return true;
    }
    if (input.missing != 0 && std::isnan(value)) {
      key = input.missing;
      return true;
    }
    if (input.float_bits == 64) {
      memcpy(&key, &value, sizeof key);
      key = key >> 63U == 1 ? ~key : key | std::uint64_t{1} << 63U;
      if (key == ~std::uint64_t{0}) --key;  // This NaN shares its neighbour's key.
    } else if (input.float_bits == 32) {
      const auto single = static_cast<float>(value);
      std::uint32_t bits = 0;
      memcpy(&bits, &single, sizeof bits);
      if (bits << 1U == 0xff00'0000 && single != value) return false;  // It became infinite.
      key = bits >> 31U == 1 ? ~bits : bits | 0x8000'0000;
    } else {
      const double shifted = value + input.zero;
      if (!(shifted >= 0 && shifted < 1e18) || floor(value) != value) return false;
      key = static_cast<std::uint64_t>(shifted);
    }
    return key >= input.first && key <= input.last;
  }

  INNET_DETAIL_HOST_DEVICE static std::uint64_t count_bits(std::uint64_t bits) {
#if defined(__CUDA_ARCH__)
    return static_cast<std::uint64_t>(__popcll(bits));
#else
    return static_cast<std::uint64_t>(__builtin_popcountll(bits));
#endif
  }

  INNET_DETAIL_HOST_DEVICE std::uint64_t read(const Operand& x) const {
    return x.is_field ? slot(x.value) : x.value;
  }

  INNET_DETAIL_HOST_DEVICE std::uint64_t compute(const Step& step) const {
    const auto a = read(step.a);
    const auto b = read(step.b);
    switch (step.op) {
      case Alu::Op::add:
        return a + b;
      case Alu::Op::less:
        return a < b ? 1 : 0;
      case Alu::Op::select:
        return a != 0 ? b : read(step.c);
      case Alu::Op::bit_and:
        return a & b;
      case Alu::Op::xnor:
        return ~(a ^ b);
      case Alu::Op::popcount:
        return count_bits(a);
      case Alu::Op::first_set:
        return a == 0 ? ~a : lowest_bit(a);
      case Alu::Op::shift_left:
        return a << b;
      case Alu::Op::shift_right:
        return a >> b;
    }
    return 0;
  }

  INNET_DETAIL_HOST_DEVICE std::uint32_t find_action(const Table& table) const {
    if (table.index == Index::tree) {
      auto link = table.first;
      while (link < leaf) {
        const Branch& branch = view_.branches[link];
        link = branch.next[(slot(branch.slot) & branch.mask) - branch.low <= branch.span ? 1 : 0];
      }
      return link - leaf;
    }
    const auto key = slot(table.slot);
    std::uint64_t at = 0;
    if (table.index == Index::search) {
      for (auto count = table.count; count > 1; count -= count / 2) {
        at += view_.words[table.base + at + count / 2] <= key ? count / 2 : 0;
      }
    } else if (key > table.base) {
      at = key - table.base < table.count ? key - table.base : table.count - 1;
    }
    return view_.numbers[table.first + at];
  }

  INNET_DETAIL_HOST_DEVICE void apply(const Table& table) const {
    const auto first = table.first_value + find_action(table) * table.outputs;
    for (std::uint32_t i = 0; i < table.outputs; ++i) {
      slot(view_.numbers[table.first_target + i]) = view_.words[first + i];
    }
  }

  INNET_DETAIL_HOST_DEVICE double value_of(const Output& output) const {
    const auto field = static_cast<double>(slot(output.field));
#if defined(__CUDA_ARCH__)
    const double score = output.offset + __dmul_rn(output.scale, field);  // It is never fused.
#else
    const double score = output.offset + output.scale * field;
#endif
    return apply_link(view_.link, score);
  }

  const View& view_;
  std::uint64_t* slots_;
};

}  // namespace innet::detail::flat
