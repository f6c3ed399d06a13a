#pragma once

#include <filesystem>
#include <functional>
#include <istream>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/io/devices.hpp>
#include <innet/models/dataset.hpp>

namespace innet {

/// Which packets `read_captures` takes, with what labels and features.
struct CaptureOptions {
  /// If empty, every packet's label is its file's name, less the extension.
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

/// A labelled row for each IP packet of a capture, or of the captures in a folder, in the order of
/// their names. The notes say which files and packets were left out.
/// Throws Error, naming the file, the packet and the cause.
INNET_API Dataset read_captures(const std::filesystem::path& path,
                                const CaptureOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/labelled_captures.hpp>
#endif
