// libFuzzer's entry points. It leaves alone any flag that begins with two dashes.
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

#include "target.hpp"

namespace {
fuzz::Target::Function chosen_target = nullptr;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, static_cast<std::size_t>(*count))) {
    for (const auto& [name, function] : fuzz::Target::all()) {
      if (argument == "--target=" + std::string(name)) chosen_target = function;
    }
  }
  if (chosen_target != nullptr) return 0;
  std::fputs("name a target with --target=NAME\n", stderr);
  std::exit(2);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target(data, size);
  return 0;
}
