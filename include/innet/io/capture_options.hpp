#pragma once

#include <filesystem>
#include <functional>
#include <istream>
#include <memory>
#include <vector>

#include <innet/io/devices.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// Which packets `read_captures` and `read_flows` take, with what labels and features.
struct CaptureOptions {
  /// If empty, a packet's label is the name of its file's subfolder. Where the folder itself has
  /// captures, it is the file's name, less the extension.
  std::vector<Device> devices{};
  /// Every feature needs a packet field. By default, Henna's features, the protocol and the TTL.
  Schema schema = detail::schema_from_names(
      {"ip.len", "ip.proto", "ip.ttl", "l4.srcport", "l4.dstport", "tcp.flags.ack", "tcp.flags.syn",
       "tcp.flags.push", "tcp.flags.ece", "tcp.flags.reset", "tcp.flags.fin"});
  /// Opens each file. The command gives one that unpacks gzip and xz.
  std::function<std::unique_ptr<std::istream>(const std::filesystem::path&)> open =
      [](const std::filesystem::path& path) {
        return std::make_unique<std::ifstream>(detail::open_input(path));
      };
};

}  // namespace innet
