#pragma once

#include <string_view>

/// The parts of a pipeline's CUDA source that are always the same. $ stands for its name.
/// They repeat pipeline/flat/program.hpp and flat_row.hpp, which explain them.
namespace innet::detail::cuda {

inline constexpr std::string_view pipeline_start = R"(//
// nvcc compiles all of this, and a C++17 compiler the part for the host. Do not use fast math.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#if defined(__CUDACC__)
#include <cuda_runtime.h>
#define ANYWHERE __host__ __device__ inline
#else
#define ANYWHERE inline
#endif

)";

inline constexpr std::string_view pipeline_types = R"(
extern "C" {

// Runs the code of the kernel on the host, for `count` rows that lie one after another.
void $_predict_on_host(const double* rows, size_t count, $_result* results);
void $_predict_on_host_f32(const float* rows, size_t count, $_result* results);

#if defined(__CUDACC__)
// Copies the tables to the current device. Release them with cudaFree.
cudaError_t $_upload(void** tables);

// Starts the kernel in `stream`. All three pointers are to the device's memory.
cudaError_t $_launch(const void* tables, const double* rows, size_t count, $_result* results,
                     cudaStream_t stream);
cudaError_t $_launch_f32(const void* tables, const float* rows, size_t count, $_result* results,
                         cudaStream_t stream);
#endif
}

namespace {

enum Op { add, less, choose, bit_and, xnor, popcount, first_set, shift_left, shift_right, look_up };
enum Index { direct, search, tree };

struct Input { uint32_t float_bits; double zero; uint64_t first, last, missing; double min, max; };
struct Operand { bool is_slot; uint64_t value; };
struct Step { Op op; uint32_t target; uint64_t mask; Operand a, b, c; };
struct Table { Index index; uint32_t slot, first, count; uint64_t base; uint32_t outputs, first_target, first_value; };
struct Branch { uint64_t mask, low, span; uint32_t slot, no, yes; };
struct Output { uint32_t slot; double scale, offset; };

constexpr uint32_t leaf = 0x80000000;  // Marks a link that is an action's number, not a branch's.
constexpr size_t warp = 32;            // A warp's slots are interleaved.

)";

inline constexpr std::string_view pipeline_end = R"(
ANYWHERE bool read_key(const Input& input, double value, uint64_t& key) {
    if (input.min < input.max) {  // A q3.13.
        if (value != value) return false;
        const double clipped = fmin(fmax(value, input.min), input.max);
        key = static_cast<uint64_t>(rint((clipped - input.min) / (input.max - input.min) * static_cast<double>(input.last)));
        return true;
    }
    if (input.float_bits == 64) {
        memcpy(&key, &value, sizeof key);
        key = key >> 63 == 1 ? ~key : key | uint64_t{1} << 63;
        if (key == ~uint64_t{0}) --key;  // This NaN shares its neighbour's key.
    } else if (input.float_bits == 32) {
        const auto single = static_cast<float>(value);
        uint32_t bits = 0;
        memcpy(&bits, &single, sizeof bits);
        if (bits << 1 == 0xff000000 && single != value) return false;  // It became infinite.
        key = bits >> 31 == 1 ? ~bits : bits | 0x80000000;
    } else if (value != value) {  // A missing integer.
        key = input.missing;
        return key != 0;
    } else {
        const double shifted = value + input.zero;
        if (!(shifted >= 0 && shifted < 1e18) || floor(value) != value) return false;
        key = static_cast<uint64_t>(shifted);
    }
    return key >= input.first && key <= input.last;
}

ANYWHERE uint64_t count_bits(uint64_t bits) {
#if defined(__CUDA_ARCH__)
    return static_cast<uint64_t>(__popcll(bits));
#else
    return static_cast<uint64_t>(__builtin_popcountll(bits));
#endif
}

ANYWHERE uint64_t value_of(const Operand& x, const uint64_t* slots) {
    return x.is_slot ? slots[x.value * warp] : x.value;
}

ANYWHERE uint64_t compute(const Step& step, const uint64_t* slots) {
    const uint64_t a = value_of(step.a, slots);
    const uint64_t b = value_of(step.b, slots);
    switch (step.op) {
        case add: return a + b;
        case less: return a < b ? 1 : 0;
        case choose: return a != 0 ? b : value_of(step.c, slots);
        case bit_and: return a & b;
        case xnor: return ~(a ^ b);
        case popcount: return count_bits(a);
        case first_set: return a == 0 ? ~a : count_bits(~a & (a - 1));
        case shift_left: return a << b;
        case shift_right: return a >> b;
        default: return 0;
    }
}

ANYWHERE uint32_t find_action(const Program& program, const Table& table, const uint64_t* slots) {
    if (table.index == tree) {
        uint32_t at = table.first;
        while (at < leaf) {
            const Branch& branch = program.branches[at];
            const uint64_t key = slots[branch.slot * warp] & branch.mask;
            at = key - branch.low <= branch.span ? branch.yes : branch.no;
        }
        return at - leaf;
    }
    const uint64_t key = slots[table.slot * warp];
    uint64_t at = 0;
    if (table.index == search) {
        for (uint32_t count = table.count; count > 1; count -= count / 2) {
            at += program.words[table.base + at + count / 2] <= key ? count / 2 : 0;
        }
    } else if (table.index == direct && key > table.base) {
        at = key - table.base < table.count ? key - table.base : table.count - 1;
    }
    return program.numbers[table.first + at];
}

template <class Value>
ANYWHERE void predict(const Program& program, const Value* row, uint64_t* slots, $_result* results) {
    bool valid = true;
    for (size_t f = 0; valid && f < feature_count; ++f) {
        valid = read_key(program.inputs[f], row[f], slots[f * warp]);
    }
    for (size_t s = 0; valid && s != step_count; ++s) {
        const Step& step = program.steps[s];
        if (step.op != look_up) {
            slots[step.target * warp] = compute(step, slots) & step.mask;
            continue;
        }
        const Table& table = program.tables[step.target];
        const uint32_t first = table.first_value + find_action(program, table, slots) * table.outputs;
        for (uint32_t i = 0; i < table.outputs; ++i) {
            slots[program.numbers[table.first_target + i] * warp] = program.words[first + i];
        }
    }
    for (size_t i = 0; i < output_count; ++i) {
        const Output& output = program.outputs[i];
        results[i] = valid ? result_of(output, slots[output.slot * warp]) : invalid;
    }
}

template <class Value>
void predict_on_host(const Value* rows, size_t count, $_result* results) {
    std::vector<uint64_t> slots(slot_count * warp);
    for (size_t i = 0; i < count; ++i) {
        predict(host_program, rows + i * feature_count, slots.data(), results + i * output_count);
    }
}

#if defined(__CUDACC__)
template <class Value>
__global__ void kernel(const Program* __restrict__ program, const Value* __restrict__ rows,
                       size_t count, uint64_t* __restrict__ memory, $_result* __restrict__ results) {
    const size_t thread = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    uint64_t* const slots = memory + thread / warp * warp * slot_count + thread % warp;
    for (size_t i = thread; i < count; i += size_t{gridDim.x} * blockDim.x) {
        predict(*program, rows + i * feature_count, slots, results + i * output_count);
    }
}

template <class Value>
cudaError_t launch(const void* tables, const Value* rows, size_t count, $_result* results,
                   cudaStream_t stream) {
    if (count == 0) return cudaSuccess;
    constexpr unsigned block = 128;
    const size_t threads = count < most_threads ? count : most_threads;
    const auto blocks = static_cast<unsigned>((threads + block - 1) / block);
    void* memory = nullptr;
    cudaError_t status = cudaMallocAsync(&memory, sizeof(uint64_t) * slot_count * block * blocks, stream);
    if (status != cudaSuccess) return status;
    kernel<<<blocks, block, 0, stream>>>(static_cast<const Program*>(tables), rows, count,
                                         static_cast<uint64_t*>(memory), results);
    status = cudaGetLastError();
    const cudaError_t freed = cudaFreeAsync(memory, stream);
    return status != cudaSuccess ? status : freed;
}
#endif

}  // namespace

void $_predict_on_host(const double* rows, size_t count, $_result* results) {
    predict_on_host(rows, count, results);
}

void $_predict_on_host_f32(const float* rows, size_t count, $_result* results) {
    predict_on_host(rows, count, results);
}

#if defined(__CUDACC__)
cudaError_t $_upload(void** tables) {
    cudaError_t status = cudaMalloc(tables, sizeof(Program));
    if (status != cudaSuccess) return status;
    status = cudaMemcpy(*tables, &host_program, sizeof(Program), cudaMemcpyHostToDevice);
    // That copy may return before it is done, and not every stream waits for it.
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (status != cudaSuccess) cudaFree(*tables);
    return status;
}

cudaError_t $_launch(const void* tables, const double* rows, size_t count, $_result* results,
                     cudaStream_t stream) {
    return launch(tables, rows, count, results, stream);
}

cudaError_t $_launch_f32(const void* tables, const float* rows, size_t count, $_result* results,
                         cudaStream_t stream) {
    return launch(tables, rows, count, results, stream);
}
#endif
)";

}  // namespace innet::detail::cuda
