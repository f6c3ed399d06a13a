#pragma once

#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform.h>

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>

#include <innet/classify/image/image.hpp>
#include <innet/classify/kernel/queue.hpp>
#include <innet/classify/rules.hpp>

namespace innet {
namespace detail::classify {

template <class View>
struct ClassifyHeader {
  View view;
  const std::uint32_t* headers;
  std::size_t words;

  INNET_DETAIL_HOST_DEVICE std::int32_t operator()(std::size_t i) const {
    return view.classify(headers + i * words);
  }
};

}  // namespace detail::classify

/// A copy of an innet::Classifier or an abv::Classifier on Thrust's device: a GPU under nvcc, or
/// the host with THRUST_DEVICE_SYSTEM set to OpenMP or serial C++. Later changes to the source do
/// not reach it. One thread may use it at a time. See docs/reference/gpu.md.
template <class Source>
class DeviceClassifier {
 public:
  /// For kernels of your own.
  class View {
   public:
    /// The number of the first rule that matches, or -1.
    INNET_DETAIL_HOST_DEVICE std::int32_t classify(const std::uint32_t* header) const {
      return tables_.classify(header);
    }

   private:
    friend DeviceClassifier;
    typename detail::classify::Exported<Source>::View tables_;
  };
  static_assert(std::is_trivially_copyable_v<View>);

  /// Headers from the host travel `chunk` at a time.
  explicit DeviceClassifier(const Source& source, std::size_t chunk = std::size_t{1} << 18U)
      : words_(source.header_words()), chunk_(chunk) {
    if (chunk == 0) detail::fail("a chunk must hold a header");
    const auto image = detail::classify::Exported<Source>::image(source);
    const auto* const first = reinterpret_cast<const Piece*>(image->data());
    const std::size_t pieces = image->size() / sizeof(Piece);
    image_.assign(first, first + pieces);
  }

  /// The view is valid while this classifier lives.
  View view() const {
    View view;
    view.tables_.bytes = reinterpret_cast<const std::byte*>(raw(image_));
    return view;
  }

  /// Classifies headers that are on the device already, and leaves the answers there.
  void classify(const thrust::device_vector<std::uint32_t>& headers,
                thrust::device_vector<std::int32_t>& rules) const {
    detail::check_batch(headers.size(), words_, rules.size());
    run(thrust::device, raw(headers), rules.size(), raw(rules));
  }

  /// Classifies headers on the host. While one chunk is classified, the next arrives and the last
  /// leaves. Both spans should be pinned memory, for which copies are fastest.
  void classify(std::span<const std::uint32_t> headers, std::span<std::int32_t> rules) {
    detail::check_batch(headers.size(), words_, rules.size());
    try {
      enqueue(headers, rules);
      for (const Lane& lane : lanes_) lane.queue.wait();
    } catch (...) {
      for (const Lane& lane : lanes_) lane.queue.drain();  // No copy may outlive the spans.
      throw;
    }
  }

 private:
  using Piece = detail::classify::Vector;  // It has the alignment that an image needs.

  struct Lane {
    thrust::device_vector<std::uint32_t> headers;
    thrust::device_vector<std::int32_t> rules;
    detail::classify::Queue queue;
  };

  template <class Vector>
  static auto raw(Vector& vector) -> decltype(thrust::raw_pointer_cast(vector.data())) {
    return thrust::raw_pointer_cast(vector.data());
  }

  void enqueue(std::span<const std::uint32_t> headers, std::span<std::int32_t> rules) {
    const auto chunks = rules.size() / chunk_ + (rules.size() % chunk_ == 0 ? 0 : 1);
    const auto size = [&](std::size_t c) { return std::min(chunk_, rules.size() - c * chunk_); };
    // A copy to unpinned memory blocks the host, so it waits until the next chunk is queued.
    for (std::size_t c = 0; c <= chunks; ++c) {
      if (c < chunks) {
        Lane& lane = lanes_[c % lanes_.size()];
        if (lane.rules.size() < size(c)) {
          lane.headers = thrust::device_vector<std::uint32_t>(size(c) * words_);
          lane.rules = thrust::device_vector<std::int32_t>(size(c));
        }
        lane.queue.copy(headers.data() + c * chunk_ * words_, size(c) * words_, raw(lane.headers));
        run(lane.queue.policy(), raw(lane.headers), size(c), raw(lane.rules));
      }
      if (c > 0) {
        Lane& lane = lanes_[(c - 1) % lanes_.size()];
        lane.queue.copy(raw(lane.rules), size(c - 1), rules.data() + (c - 1) * chunk_);
      }
    }
  }

  template <class Policy>
  void run(const Policy& policy, const std::uint32_t* headers, std::size_t count,
           std::int32_t* rules) const {
    using Counter = thrust::counting_iterator<std::size_t>;
    thrust::transform(policy, Counter(0), Counter(count), rules,
                      detail::classify::ClassifyHeader<View>{view(), headers, words_});
  }

  std::size_t words_;
  std::size_t chunk_;
  thrust::device_vector<Piece> image_;
  std::array<Lane, 3> lanes_;
};

}  // namespace innet
