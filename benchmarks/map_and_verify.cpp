// Usage: map_and_verify MODEL SCHEMA range|prefixes|ternary
// Prints entries, the widest code key, seconds to map, peak MB until then, and seconds to verify.
#include <fstream>
#include <iostream>

#include <innet/io/model.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/verify/verify.hpp>

#include "timing.hpp"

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
  if (argc != 4) throw innet::Error("usage: map_and_verify MODEL SCHEMA range|prefixes|ternary");
  const auto model = innet::load_model(argv[1], innet::load_schema(argv[2]));
  const std::string_view kind = argv[3];

  const auto match = kind == "range" ? innet::MatchKind::range : innet::MatchKind::ternary;
  const innet::planter::EncodeOptions options{.match = match, .few_entries = kind == "ternary"};
  innet::Pipeline pipeline;
  const double mapping =
      benchmark::seconds_for([&] { pipeline = innet::planter::encode_based(model, options); });
  const auto megabytes = peak_megabytes();
  const double verifying = benchmark::seconds_for([&] {
    if (!innet::verify(model, pipeline).equivalent()) throw innet::Error("not equivalent");
  });

  unsigned widest = 0;
  for (const auto* table : innet::detail::tables_of(pipeline)) {
    if (table->name.starts_with("tree"))
      widest = std::max(widest, innet::detail::key_width(pipeline, *table));
  }
  std::cout << innet::entry_count(pipeline) << ' ' << widest << ' ' << mapping << ' ' << megabytes
            << ' ' << verifying << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
