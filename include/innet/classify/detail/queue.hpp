#pragma once

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include <innet/core/error.hpp>

#if THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA
#include <cuda_runtime.h>
#endif

/// All that differs between Thrust's back ends.
namespace innet::detail::classify {

#if THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) fail("CUDA: ", cudaGetErrorString(status));
}

/// Work for the device. It runs in order, and beside that of other queues.
class Queue {
 public:
  Queue() { check_cuda(cudaStreamCreate(&stream_)); }
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    cudaStreamSynchronize(stream_);
    cudaStreamDestroy(stream_);
  }

  auto policy() const { return thrust::cuda::par_nosync.on(stream_); }

  template <class T>
  void copy(const T* from, std::size_t count, T* to) const {
    check_cuda(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream_));
  }

  void wait() const { check_cuda(cudaStreamSynchronize(stream_)); }

 private:
  cudaStream_t stream_{};
};

#else

/// The device is the host, and work is done at once.
class Queue {
 public:
  auto policy() const { return thrust::device; }

  template <class T>
  void copy(const T* from, std::size_t count, T* to) const {
    std::copy_n(from, count, to);
  }

  void wait() const {}
};

#endif

}  // namespace innet::detail::classify
