#pragma once

/// The first marks a function that a CUDA kernel may call as well as the host. The second stands
/// before such a template, if the host passes it functions that a kernel could not call.
#if defined(__CUDACC__)
#define INNET_DETAIL_HOST_DEVICE __host__ __device__
#define INNET_DETAIL_CALLS_EITHER _Pragma("nv_exec_check_disable")
#else
#define INNET_DETAIL_HOST_DEVICE
#define INNET_DETAIL_CALLS_EITHER
#endif

namespace innet::detail {

/// The position of the lowest bit set. There is one.
INNET_DETAIL_HOST_DEVICE inline unsigned lowest_bit(unsigned long long bits) {
#if defined(__CUDA_ARCH__)
  return static_cast<unsigned>(__ffsll(static_cast<long long>(bits)) - 1);
#else
  return static_cast<unsigned>(__builtin_ctzll(bits));
#endif
}

}  // namespace innet::detail
