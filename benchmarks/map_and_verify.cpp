// Usage: map_and_verify MODEL SCHEMA range|ternary
// Prints entries, the widest code key, seconds to map, peak MB until then, and seconds to verify.
#include <sys/resource.h>

#include <chrono>
#include <iostream>

#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/verify/verify.hpp>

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
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  if (!innet::verify(model, pipeline).equivalent()) throw innet::Error("not equivalent");
  const auto verified = Clock::now();

  unsigned widest = 0;
  const auto layers = innet::detail::find_layers(pipeline).value();
  for (const auto* table : layers.code_tables) {
    widest = std::max(widest, innet::detail::key_width(pipeline, *table));
  }
  std::cout << innet::entry_count(pipeline) << ' ' << widest << ' '
            << Seconds(mapped - start).count() << ' ' << usage.ru_maxrss / 1024 << ' '
            << Seconds(verified - mapped).count() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
