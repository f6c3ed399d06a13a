#pragma once

#include <vector>

namespace innet {

/// An instruction set that innet has code for.
enum class Kernel { portable, avx2 };

/// The kernels that this processor can run, the fastest last.
inline std::vector<Kernel> supported_kernels() {
  std::vector<Kernel> kernels{Kernel::portable};
#if defined(__x86_64__)
  __builtin_cpu_init();  // For callers that run before main.
  if (__builtin_cpu_supports("avx2")) kernels.push_back(Kernel::avx2);
#endif
  return kernels;
}

}  // namespace innet
