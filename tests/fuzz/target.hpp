#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

namespace fuzz {

/// Each source defines one of these, and `fuzz --target=NAME` runs it. The targets share one
/// program, so that the headers are compiled once for all of them.
struct Target {
  using Function = void (*)(const std::uint8_t* data, std::size_t size);

  Target(std::string_view name, Function function) { all()[name] = function; }

  static std::map<std::string_view, Function>& all() {
    static std::map<std::string_view, Function> targets;
    return targets;
  }
};

}  // namespace fuzz
