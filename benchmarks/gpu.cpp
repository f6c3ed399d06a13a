// Checks and times the classifiers on Thrust's device. scripts/gpu builds and runs it.
//   gpu RULES           prints the standalone CUDA source for the rules.
//   gpu RULES LIBRARY   checks and times everything. LIBRARY is that source, compiled.
// RULES is a file, or a number of random rules. It needs nothing but innet's headers and Thrust.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <innet/classify/abv.hpp>
#include <innet/classify/cost_model.hpp>
#include <innet/classify/device.hpp>
#include <innet/codegen/cuda.hpp>
#include <innet/io/rules.hpp>

#include "support/rules.hpp"
#include "timing.hpp"

namespace benchmark::gpu {

using innet::RuleSet;
using innet::detail::fail;
using support::Words;
using Answers = std::vector<std::int32_t>;

#if defined(__CUDACC__)

using innet::detail::classify::check_cuda;

/// Keeps a vector's memory pinned while it lives.
template <class T>
auto pinned(std::vector<T>& values) {
  check_cuda(cudaHostRegister(values.data(), values.size() * sizeof(T), cudaHostRegisterDefault));
  return std::shared_ptr<void>(values.data(), cudaHostUnregister);
}

/// The GPU, for the cost model, with the paper's latency. Nothing if there is none.
std::optional<innet::abv::Device> find_device() {
  cudaDeviceProp gpu{};
  if (const auto status = cudaGetDeviceProperties(&gpu, 0); status != cudaSuccess) {
    std::printf("  CUDA: %s\n", cudaGetErrorString(status));
    return std::nullopt;
  }
  std::printf("  on %s\n", gpu.name);
  constexpr double cores_each = 128;  // From compute capability 8.6 on.
  return innet::abv::Device{gpu.multiProcessorCount * cores_each,
                            gpu.maxThreadsPerMultiProcessor / cores_each};
}

#else

template <class T>
std::shared_ptr<void> pinned(std::vector<T>& /*values*/) {
  return {};
}

std::optional<innet::abv::Device> find_device() {
  std::printf("  on the host; the cost model is for the paper's GT 730\n");
  return innet::abv::Device{};
}

#endif

std::size_t setting(const char* name, std::size_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoul(text);
}

RuleSet rules_named(const std::string& name) {
  const auto count = innet::detail::parse_number<std::size_t>(name);
  if (!count) return innet::load_rules(name).rules;
  return support::RuleMaker(innet::ipv4_five_tuple(), {*count, 10, 20, 16}, 1).rules(*count);
}

class Trial {
 public:
  Trial(const RuleSet& rules, const char* library)
      : rules_(rules), tuned_(rules), library_(dlopen(library, RTLD_NOW)) {
    if (library_ == nullptr) fail(dlerror());
    std::mt19937_64 random(1);
    const auto count = setting("HEADERS", std::size_t{1} << 24U);
    const auto scanned = std::min(count, setting("SCANNED", 4'096));
    headers_ = support::corners_and_neighbours(rules, scanned, random);
    expected_ = support::linear_scan(rules, headers_);
    // The host's classifier gives the answers for the rest.
    const Words rest = support::corners_and_neighbours(rules, count - scanned, random);
    headers_.insert(headers_.end(), rest.begin(), rest.end());
    expected_.resize(count);
    tuned_.classify(rest, std::span(expected_).subspan(scanned));
    answers_.resize(count);
  }

  void run() {
    const innet::abv::Classifier paper(rules_, {10, std::size_t{4} << 30U});
    const auto some = std::min<std::size_t>(answers_.size(), 1U << 18U);
    const std::span some_headers(headers_.data(), some * rules_.header_words());
    sequential_ = time("the paper's, one host thread", some,
                       [&] { paper.classify(some_headers, std::span(answers_).first(some)); });
    time("tuned, one host thread", answers_.size(), [&] { tuned_.classify(headers_, answers_); });
    const auto on_host =
        function<void(const std::uint32_t*, std::size_t, std::int32_t*)>("innet_classify_on_host");
    time("standalone, one host thread", some,
         [&] { on_host(headers_.data(), some, answers_.data()); });

    const auto device = find_device();
    if (!device) {
      std::printf("  Skipped: there is no GPU to use, so the kernels were compiled and not run\n");
      return;
    }
    const auto cost = innet::abv::cost(
        {std::max(1.0, static_cast<double>(rules_.size())), static_cast<double>(answers_.size())},
        *device);
    std::printf("  %-36s %26.1f times\n", "the paper's, by its cost model", cost.speedup);
    time_on_device("the paper's", paper);
    time_on_device("tuned", tuned_);
    time_standalone();
  }

 private:
  template <class Signature>
  Signature* function(const char* name) const {
    void* const address = dlsym(library_, name);
    if (address == nullptr) fail("the library has no ", name);
    return reinterpret_cast<Signature*>(address);
  }

  /// Prints and returns the headers a second. `fetch` brings the answers to the host.
  double time(
      const std::string& name, std::size_t count, const std::function<void()>& pass,
      const std::function<void()>& fetch = [] {}) {
    std::fill(answers_.begin(), answers_.end(), -2);
    const double rate = static_cast<double>(count) / median(take_turns({pass}, 3)[0]);
    fetch();
    if (!std::equal(answers_.data(), answers_.data() + count, expected_.data())) {
      fail(name, ": an answer is wrong");
    }
    std::printf("  %-36s %10.2f million/s %5.1f times\n", name.c_str(), rate / 1e6,
                sequential_ == 0 ? 1 : rate / sequential_);
    return rate;
  }

  template <class Source>
  void time_on_device(const std::string& name, const Source& source) {
    innet::DeviceClassifier device(source);
    device = innet::DeviceClassifier(source);  // As after an update.
    const auto with_transfers = [&] { device.classify(headers_, answers_); };
    time(name + ", with transfers", answers_.size(), with_transfers);
    const auto pins = std::pair(pinned(headers_), pinned(answers_));
    if (pins.first) time(name + ", with pinned transfers", answers_.size(), with_transfers);

    const thrust::device_vector<std::uint32_t> headers(headers_.begin(), headers_.end());
    thrust::device_vector<std::int32_t> answers(answers_.size(), -2);
    time(
        name + ", resident", answers_.size(), [&] { device.classify(headers, answers); },
        [&] { thrust::copy(answers.begin(), answers.end(), answers_.begin()); });
  }

  void time_standalone() {
#if defined(__CUDACC__)
    void* tables = nullptr;
    check_cuda(function<cudaError_t(void**)>("innet_upload")(&tables));
    const auto launch = function<cudaError_t(const void*, const std::uint32_t*, std::size_t,
                                             std::int32_t*, cudaStream_t)>("innet_launch");
    const thrust::device_vector<std::uint32_t> headers(headers_.begin(), headers_.end());
    thrust::device_vector<std::int32_t> answers(answers_.size(), -2);
    const auto pass = [&] {
      check_cuda(
          launch(tables, headers.data().get(), answers.size(), answers.data().get(), nullptr));
      check_cuda(cudaDeviceSynchronize());
    };
    time("standalone, resident", answers_.size(), pass,
         [&] { thrust::copy(answers.begin(), answers.end(), answers_.begin()); });
    check_cuda(cudaFree(tables));
#endif
  }

  const RuleSet& rules_;
  innet::Classifier tuned_;
  void* library_;
  Words headers_;
  Answers expected_;
  Answers answers_;
  double sequential_ = 0;
};

}  // namespace benchmark::gpu

int main(int argc, char** argv) {
  try {
    if (argc != 2 && argc != 3) innet::detail::fail("usage: gpu RULES [LIBRARY]");
    const auto rules = benchmark::gpu::rules_named(argv[1]);
    if (argc == 2) innet::emit_cuda(std::cout, innet::Classifier(rules));
    if (argc == 3) benchmark::gpu::Trial(rules, argv[2]).run();
  } catch (const std::exception& error) {
    std::cerr << "gpu: " << error.what() << '\n';
    return 1;
  }
}
