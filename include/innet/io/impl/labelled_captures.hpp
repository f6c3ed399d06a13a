#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include <innet/io/capture.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/labelled_captures.hpp>
#include <innet/io/rows/training_rows.hpp>

namespace innet {
namespace detail {

inline bool is_capture_file(const std::filesystem::path& path, const CaptureOptions& options) {
  if (!std::filesystem::is_regular_file(path)) return false;
  std::array<char, capture_magic_size> start{};
  const auto in = options.open(path);
  const auto size = static_cast<std::size_t>(in->read(start.data(), start.size()).gcount());
  return capture_format({start.data(), size}) != CaptureFormat::none;
}

/// Gathers the rows of several captures.
class LabelledPackets {
 public:
  explicit LabelledPackets(const CaptureOptions& options)
      : options_(options),
        features_(with_fields(options.schema)),
        rows_(options.schema.features.size()),
        packets_of_(options.devices.size()) {}

  /// `name` is what the devices call the file.
  void add(const std::filesystem::path& path, const std::string& name) {
    const auto sources = sources_in(name);
    if (sources.empty() && !options_.devices.empty()) return leave_out(name);
    const auto in = options_.open(path);
    CaptureReader reader(*in);
    features_.restart();
    const auto before = rows_.size();
    const auto own_label = label_of_file(name);
    std::size_t number = 0;
    while (const auto packet = reader.next()) {
      at_place(concat("packet ", ++number), [&] {
        if (sources.empty()) return add_row(*packet, own_label);
        const auto found = sources.find(sources.begin()->first ? source_of(*packet) : Source());
        if (found == sources.end()) return void(++strangers_);
        ++packets_of_[found->second];
        add_row(*packet, options_.devices[found->second].label);
      });
    }
    if (sources.empty() && rows_.size() == before) leave_out(name);
  }

  void leave_out(const std::string& name) { left_out_.push_back(name); }

  Dataset finish() {
    notes_ = features_.notes();
    if (rows_.size() == 0) {
      if (!notes_.empty()) fail("no packet makes a row; ", join(notes_, "; "));
      fail(strangers_ > 0 ? "no packet is from one of the devices" : "there are no packets");
    }
    if (strangers_ > 0)
      notes_.push_back(concat("packets from other sources left out: ", strangers_));
    note_names("files left out", left_out_);
    std::vector<std::string> silent;
    for (std::size_t d = 0; d < packets_of_.size(); ++d) {
      if (packets_of_[d] == 0) silent.push_back(options_.devices[d].label);
    }
    note_names("devices with no packets", silent);
    rows_.add_notes(notes_);
    return {options_.schema, rows_.take_values(), rows_.labels(), notes_};
  }

 private:
  using Source = std::optional<Device::Mac>;

  /// A feature with no field is read from the field of its own name.
  static Schema with_fields(Schema schema) {
    validate(schema);
    for (Feature& feature : schema.features) {
      if (feature.field.empty()) feature.field = feature.name;
      at_place(concat("feature ", quote(feature.name), " needs a packet field"),
               [&] { check_field_name(feature.field); });
    }
    return schema;
  }

  static Source source_of(const Packet& packet) {
    const auto bytes = packet.source_mac();
    if (bytes.empty())
      fail("it has no Ethernet header, and so no source MAC; label such captures by file");
    Device::Mac mac{};
    std::copy(bytes.begin(), bytes.end(), mac.begin());
    return mac;
  }

  /// The device for each source MAC in a file. A device with no MAC must be the file's only one.
  std::map<Source, std::size_t> sources_in(const std::string& name) const {
    std::map<Source, std::size_t> sources;
    const auto& devices = options_.devices;
    for (std::size_t d = 0; d < devices.size(); ++d) {
      if (!devices[d].file.empty() && devices[d].file != name) continue;
      auto other = sources.find(devices[d].mac);
      if (!devices[d].mac || sources.contains(Source())) other = sources.begin();
      if (other != sources.end()) {
        fail("the same packets are listed for ", quote(devices[other->second].label),
             " and again for ", quote(devices[d].label));
      }
      sources.emplace(devices[d].mac, d);
    }
    return sources;
  }

  void add_row(const Packet& packet, const std::string& label) {
    row_.clear();
    if (features_.append(packet, row_)) rows_.add(row_, label);
  }

  void note_names(std::string_view subject, const std::vector<std::string>& names) {
    constexpr std::size_t most = 5;
    std::vector<std::string> shown;
    for (std::size_t i = 0; i < std::min(most, names.size()); ++i) shown.push_back(quote(names[i]));
    if (names.size() > most) shown.push_back(concat("and ", names.size() - most, " more"));
    if (!names.empty()) notes_.push_back(concat(subject, ": ", join(shown, ", ")));
  }

  const CaptureOptions& options_;
  PacketRows features_;
  std::vector<double> row_;
  TrainingRows rows_;
  std::vector<std::size_t> packets_of_;  ///< The packets taken for each device.
  std::size_t strangers_ = 0;
  std::vector<std::string> left_out_;
  std::vector<std::string> notes_;
};

}  // namespace detail

INNET_API Dataset read_captures(const std::filesystem::path& path, const CaptureOptions& options) {
  using namespace detail;
  namespace fs = std::filesystem;
  LabelledPackets packets(options);
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  std::set<std::string> listed;
  for (const Device& device : options.devices) {
    if (is_folder && !device.file.empty()) listed.insert(device.file);
  }
  auto names = listed;
  if (is_folder) {
    for (const auto& entry : fs::directory_iterator(path, error)) {
      names.insert(entry.path().filename().string());
    }
    if (error) fail(path.string(), ": cannot be read: ", error.message());
  } else {
    names.insert(path.filename().string());
  }
  for (const auto& name : names) {
    const auto file = is_folder ? path / name : path;
    at_place(file.string(), [&] {
      if (!is_folder || listed.contains(name) || is_capture_file(file, options)) {
        packets.add(file, name);
      } else if (listed.empty()) {
        packets.leave_out(name);
      }
    });
  }
  return at_place(path.string(), [&] { return packets.finish(); });
}

}  // namespace innet
