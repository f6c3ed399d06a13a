// Checks and times the classifiers and pipelines on Thrust's device. scripts/gpu builds and runs
// it.
//   gpu CASE           prints the standalone CUDA source for the case.
//   gpu CASE LIBRARY   checks and times everything. LIBRARY is that source, compiled.
// CASE is a file of rules, a number of random rules, or one of the pipelines `steps` and `trie`.
// It needs nothing but innet's headers and Thrust.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <innet/classify/abv.hpp>
#include <innet/classify/cost_model.hpp>
#include <innet/classify/device.hpp>
#include <innet/codegen/cuda.hpp>
#include <innet/engine/device.hpp>
#include <innet/io/rules.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/pipelines.hpp"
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
    std::printf("  Skipped: there is no GPU to use, so the kernels were compiled and not run\n");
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
  std::printf("  on the host; a cost model is for the paper's GT 730\n");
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

/// A standalone source, compiled.
class Library {
 public:
  explicit Library(const char* path) : handle_(dlopen(path, RTLD_NOW)) {
    if (handle_ == nullptr) fail(dlerror());
  }

  template <class Signature>
  Signature* function(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) fail("the library has no ", name);
    return reinterpret_cast<Signature*>(address);
  }

 private:
  void* handle_;
};

class Trial {
 public:
  Trial(const RuleSet& rules, const char* library)
      : rules_(rules), tuned_(rules), library_(library) {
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
    const auto on_host = library_.function<void(const std::uint32_t*, std::size_t, std::int32_t*)>(
        "innet_classify_on_host");
    time("standalone, one host thread", some,
         [&] { on_host(headers_.data(), some, answers_.data()); });

    const auto device = find_device();
    if (!device) return;
    const auto cost = innet::abv::cost(
        {std::max(1.0, static_cast<double>(rules_.size())), static_cast<double>(answers_.size())},
        *device);
    std::printf("  %-36s %26.1f times\n", "the paper's, by its cost model", cost.speedup);
    time_on_device("the paper's", paper);
    time_on_device("tuned", tuned_);
    time_standalone();
  }

 private:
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
    check_cuda(library_.function<cudaError_t(void**)>("innet_upload")(&tables));
    const auto launch =
        library_.function<cudaError_t(const void*, const std::uint32_t*, std::size_t, std::int32_t*,
                                      cudaStream_t)>("innet_launch");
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
  Library library_;
  Words headers_;
  Answers expected_;
  Answers answers_;
  double sequential_ = 0;
};

/// `Result` is a label or a regressor's value. The standalone source's labels have the same bits.
template <class Result>
class PipelineTrial {
 public:
  PipelineTrial(const innet::Pipeline& pipeline, const char* library)
      : pipeline_(pipeline), library_(library), count_(setting("ROWS", std::size_t{1} << 20U)) {
    const auto rows = support::probing_rows(pipeline, setting("SCANNED", 4'096), 1);
    std::vector<innet::Prediction> answers(rows.size());
    std::transform(rows.begin(), rows.end(), answers.begin(),
                   [&](const auto& row) { return innet::interpret(pipeline, row); });
    for (std::size_t i = 0; i < count_; ++i) {
      for (const double value : rows[i % rows.size()]) rows_.push_back(static_cast<float>(value));
      const auto& [label, values, confidence] = answers[i % rows.size()];
      if (values.empty()) expected_.push_back(label);
      for (const double value : values) expected_.push_back(static_cast<Result>(value));
    }
  }

  void run() {
    const auto on_host =
        library_.function<void(const float*, std::size_t, Result*)>("innet_predict_on_host_f32");
    time("standalone, one host thread", [&] { on_host(rows_.data(), count_, results_.data()); });
    if (!find_device()) return;

    innet::DeviceEngine engine(pipeline_);
    const auto predict = [&](const auto& rows, auto& results) {
      if constexpr (std::is_same_v<Result, double>) {
        engine.regress(rows, results);
      } else {
        engine.classify(rows, results);
      }
    };
    time("Thrust, with transfers", [&] { predict(rows_, results_); });
    const thrust::device_vector<float> rows(rows_.begin(), rows_.end());
    thrust::device_vector<Result> results(expected_.size(), unwritten);
    const auto fetch = [&] { thrust::copy(results.begin(), results.end(), results_.begin()); };
    time(
        "Thrust, resident", [&] { predict(rows, results); }, fetch);

#if defined(__CUDACC__)
    void* tables = nullptr;
    check_cuda(library_.function<cudaError_t(void**)>("innet_upload")(&tables));
    using Launch = cudaError_t(const void*, const float*, std::size_t, Result*, cudaStream_t);
    const auto launch = library_.function<Launch>("innet_launch_f32");
    results = thrust::device_vector<Result>(expected_.size(), unwritten);
    const auto pass = [&] {
      check_cuda(launch(tables, rows.data().get(), count_, results.data().get(), nullptr));
      check_cuda(cudaDeviceSynchronize());
    };
    time("standalone, resident", pass, fetch);
    check_cuda(cudaFree(tables));
#endif
  }

 private:
  void time(
      const char* name, const std::function<void()>& pass,
      const std::function<void()>& fetch = [] {}) {
    results_.assign(expected_.size(), unwritten);
    const double seconds = median(take_turns({pass}, 3)[0]);
    fetch();
    if (results_ != expected_) fail(name, ": an answer is wrong");
    std::printf("  %-36s %10.2f million/s\n", name, static_cast<double>(count_) / seconds / 1e6);
  }

  static constexpr Result unwritten = 1'234'567;

  const innet::Pipeline& pipeline_;
  Library library_;
  std::size_t count_;
  std::vector<float> rows_;
  std::vector<Result> expected_;
  std::vector<Result> results_;
};

/// With no library, prints the source.
void run_case(const std::string& name, const char* library) {
  if (name == "steps" || name == "trie") {
    const auto pipeline =
        name == "steps" ? support::PipelineMaker(2).run(150) : support::trie_pipeline(8, 4'096);
    if (library == nullptr) return innet::emit_cuda(std::cout, pipeline);
    if (pipeline.classes.empty()) return PipelineTrial<double>(pipeline, library).run();
    return PipelineTrial<std::uint32_t>(pipeline, library).run();
  }
  const auto rules = rules_named(name);
  if (library == nullptr) return innet::emit_cuda(std::cout, innet::Classifier(rules));
  Trial(rules, library).run();
}

}  // namespace benchmark::gpu

int main(int argc, char** argv) {
  try {
    if (argc != 2 && argc != 3) innet::detail::fail("usage: gpu CASE [LIBRARY]");
    benchmark::gpu::run_case(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "gpu: " << error.what() << '\n';
    return 1;
  }
}
