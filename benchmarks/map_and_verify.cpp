// Usage: map_and_verify MODEL SCHEMA range|ternary
// Prints entries, the widest code key, seconds to map, peak MB until then, and seconds to verify.
#include <chrono>
#include <fstream>
#include <iostream>

#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/verify/verify.hpp>

namespace {

/// getrusage would count the memory of the process that started this one.
std::size_t peak_megabytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  std::size_t kilobytes = 0;
  status >> kilobytes;
  return kilobytes / 1024;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw innet::Error("usage: map_and_verify MODEL SCHEMA range|ternary");
  const auto model = innet::load_model(argv[1], innet::load_schema(argv[2]));
  const bool range = std::string_view(argv[3]) == "range";

  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  const auto start = Clock::now();
  const auto pipeline = innet::planter::encode_based(
      model, {range ? innet::MatchKind::range : innet::MatchKind::ternary});
  const auto mapped = Clock::now();
  const auto megabytes = peak_megabytes();
  if (!innet::verify(model, pipeline).equivalent()) throw innet::Error("not equivalent");
  const auto verified = Clock::now();

  unsigned widest = 0;
  const auto layers = innet::detail::find_layers(pipeline).value();
  for (const auto* table : layers.code_tables) {
    widest = std::max(widest, innet::detail::key_width(pipeline, *table));
  }
  std::cout << innet::entry_count(pipeline) << ' ' << widest << ' '
            << Seconds(mapped - start).count() << ' ' << megabytes << ' '
            << Seconds(verified - mapped).count() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
