#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/text/text_table.hpp>

namespace innet {

/// Gives its label to the packets that are in `file` and from `mac`.
struct Device {
  using Mac = std::array<std::uint8_t, 6>;

  std::string label;
  std::string file{};        ///< Relative to the captures' folder. If empty, any of them.
  std::optional<Mac> mac{};  ///< If none, any source.
};

namespace detail {

/// Takes 00:17:88:24:76:ff, 00-17-88-24-76-FF, 0017.8824.76ff and 0017882476ff. Between colons a
/// byte may lack its leading 0, as in the output of macOS's arp.
inline Device::Mac parse_mac(std::string_view text) {
  for (const auto& [separator, count] : {std::pair{':', 6U}, {'-', 6U}, {'.', 3U}, {':', 1U}}) {
    const auto parts = split(text, separator);
    std::string digits;
    for (const auto part : parts) {
      if (separator == ':' && part.size() == 1) digits += '0';
      digits += part;
      if (digits.size() % (12 / count) != 0) digits += '?';
    }
    const auto number = parse_number<std::uint64_t>(digits, 16);
    if (parts.size() != count || digits.size() != 12 || !number) continue;
    if (join(parts, {&separator, 1}) != text) continue;
    Device::Mac mac{};
    for (std::size_t i = 0; i < mac.size(); ++i) {
      mac[i] = static_cast<std::uint8_t>(*number >> (40 - 8 * i));
    }
    return mac;
  }
  fail(quote(text), " is not a MAC address such as 00:17:88:24:76:ff");
}

inline std::string label_of_file(const std::filesystem::path& file) {
  const bool is_packed = file.extension() == ".gz" || file.extension() == ".xz";
  return (is_packed ? file.stem() : file).stem().string();
}

}  // namespace detail

/// Reads CSV with two or all of the columns `label` (or "device"), "file" and "mac" (or
/// "device_mac" or "mac_address"). Without labels, each is its file's name, less the extension.
/// Throws Error, naming the line and the cause.
inline std::vector<Device> read_devices(std::istream& in, const std::string& label = "label") {
  using namespace detail;
  const TextTable::Names mac_names{"mac", "device_mac", "mac_address"};
  auto expected = mac_names;
  expected.emplace_back("file");
  TextTable table(in, expected);
  const auto file = table.find({"file"});
  const auto mac = table.find(mac_names);
  // Labels that were asked for by name must not give way to the files' names.
  const auto labels = label != "label" ? table.require({label})
                      : file && mac    ? table.find({label, "device"})
                                       : table.require({label, "device"});
  std::vector<Device> devices;
  table.for_each_row([&] {
    limits::devices.check(devices.size() + 1);
    Device device;
    if (file) device.file = std::filesystem::path(table.cell(*file)).lexically_normal().string();
    if (mac) device.mac = parse_mac(table.cell(*mac));
    device.label = labels ? table.label(*labels) : label_of_file(device.file);
    devices.push_back(std::move(device));
  });
  return devices;
}

}  // namespace innet
