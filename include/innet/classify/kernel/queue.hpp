#pragma once

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>

#include <algorithm>
#include <memory>
#include <type_traits>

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
  Queue() {
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreate(&stream));
    stream_.reset(stream);
  }

  auto policy() const { return thrust::cuda::par_nosync.on(stream_.get()); }

  template <class T>
  void copy(const T* from, std::size_t count, T* to) const {
    check_cuda(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream_.get()));
  }

  void wait() const { check_cuda(cudaStreamSynchronize(stream_.get())); }
  /// The same, when an error is being reported already.
  void drain() const { cudaStreamSynchronize(stream_.get()); }

 private:
  struct Destroy {
    void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  };

  std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Destroy> stream_;
};

#else

/// The device is the host, and work is done at once.
class Queue {
 public:
  Queue() = default;
  Queue(Queue&&) = default;  // It only moves, as CUDA's does.
  Queue& operator=(Queue&&) = default;

  auto policy() const { return thrust::device; }

  template <class T>
  void copy(const T* from, std::size_t count, T* to) const {
    std::copy_n(from, count, to);
  }

  void wait() const {}
  void drain() const {}
};

#endif

}  // namespace innet::detail::classify
