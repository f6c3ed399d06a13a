#pragma once

#include <ostream>
#include <string>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/generated/sinc.hpp>
#include <innet/sinc/profile.hpp>

namespace innet::sinc {

/// Writes a Wireshark plugin, in Lua, that shows the SINC header, the operands and the values.
inline void emit_dissector(std::ostream& out) {
  innet::detail::Writer lua(out);
  std::vector<std::string> names;
  std::vector<std::string> comparing;
  for (std::size_t code = 1; code < operation_names.size(); ++code) {
    names.push_back(innet::detail::concat("[", code, "] = \"", operation_names[code], '"'));
    if (compares(static_cast<Operation>(code))) {
      comparing.push_back(innet::detail::concat("[", code, "] = true"));
    }
  }
  lua.fill(innet::detail::generated::sinc_dissector_lua,
           {{"OPERATIONS", innet::detail::join(names, ",\n    ")},
            {"COMPARING", innet::detail::join(comparing, ", ")}});
  innet::detail::finish_output(out);
}

}  // namespace innet::sinc
