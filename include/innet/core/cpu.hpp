#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <innet/core/error.hpp>

namespace innet {

/// An instruction set that innet has code for.
enum class Kernel { portable, avx2 };

/// The kernels that this processor can run, the fastest last.
inline std::vector<Kernel> supported_kernels() {
  std::vector<Kernel> kernels{Kernel::portable};
#if defined(__x86_64__)
  __builtin_cpu_init();  // For callers that run before main.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
    kernels.push_back(Kernel::avx2);
  }
#endif
  return kernels;
}

namespace detail {

/// The kernel that was asked for, or else the fastest.
inline Kernel choose_kernel(std::optional<Kernel> wanted) {
  const auto supported = supported_kernels();
  const Kernel kernel = wanted.value_or(supported.back());
  if (std::find(supported.begin(), supported.end(), kernel) == supported.end()) {
    fail("this processor cannot run the kernel that was asked for");
  }
  return kernel;
}

}  // namespace detail
}  // namespace innet
