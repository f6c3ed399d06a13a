#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/io/capture.hpp>
#include <innet/io/capture_options.hpp>
#include <innet/models/labels.hpp>

namespace innet::detail {

/// Adds a note with the first few of `names`, if there are any.
inline void note_names(std::vector<std::string>& notes, std::string_view subject,
                       const std::vector<std::string>& names) {
  if (!names.empty()) notes.push_back(concat(subject, ": ", first_few_quoted(names)));
}

/// A capture or a folder of them, with each packet's label. A capture may be read many times.
class LabelledFiles {
 public:
  /// It gets null for a packet from a source that is not among the devices.
  using Visit = std::function<void(const Packet&, const std::string* label)>;

  /// `options` must outlive this.
  LabelledFiles(const std::filesystem::path& path, const CaptureOptions& options)
      : options_(options), was_heard_(options.devices.size()) {
    std::error_code absent;
    if (!std::filesystem::is_directory(path, absent)) {
      const auto name = path.filename().string();
      add(path, name, label_of_file(name));
      return;
    }
    std::set<std::string> listed;
    for (const Device& device : options.devices) {
      if (!device.file.empty()) listed.insert(device.file);
    }
    auto names = names_in(path);
    names.insert(listed.begin(), listed.end());
    std::vector<std::string> others;
    for (const auto& name : names) {
      if (listed.contains(name) || is_capture(path / name)) {
        add(path / name, name, label_of_file(name));
      } else if (listed.empty()) {
        others.push_back(name);
      }
    }
    // Subfolders are classes only where no capture lies beside them.
    const bool has_classes = files_.empty();
    for (const auto& name : others) {
      if (!has_classes || !add_class(path, name, name)) left_out_.push_back(name);
    }
  }

  std::size_t size() const { return files_.size(); }
  std::string path(std::size_t index) const { return files_[index].path.string(); }

  /// Visits the packets of one capture in order. An Error names the file and the packet.
  void read(std::size_t index, const Visit& visit) {
    File& file = files_[index];
    file.strangers = 0;
    at_place(file.path.string(), [&] {
      const auto in = options_.open(file.path);
      CaptureReader reader(*in);
      for (std::size_t number = 1; const auto packet = reader.next(); ++number) {
        try {
          visit(*packet, label_of(file, *packet));
        } catch (const Error& error) {
          fail("packet ", number, ": ", error.what());
        }
      }
    });
  }

  /// Says that a capture gave no row.
  void leave_out(std::size_t index) {
    if (files_[index].sources.empty()) left_out_.push_back(files_[index].name);
  }

  /// Adds to `notes`, which are on the rows, what was left out. Throws Error if all was.
  std::vector<std::string> finish(std::size_t rows, std::vector<std::string> notes) {
    std::size_t strangers = 0;
    for (const File& file : files_) strangers += file.strangers;
    if (rows == 0) {
      if (!notes.empty()) fail("no packet makes a row; ", join(notes, "; "));
      fail(strangers > 0 ? "no packet is from one of the devices" : "there are no packets");
    }
    if (strangers > 0) notes.push_back(concat("packets from other sources left out: ", strangers));
    std::sort(left_out_.begin(), left_out_.end());
    note_names(notes, "files left out", left_out_);
    std::vector<std::string> silent;
    for (std::size_t d = 0; d < was_heard_.size(); ++d) {
      if (!was_heard_[d]) silent.push_back(options_.devices[d].label);
    }
    note_names(notes, "devices with no packets", silent);
    return notes;
  }

 private:
  using Source = std::optional<Device::Mac>;

  struct File {
    std::filesystem::path path;
    std::string name;   ///< What the devices call it.
    std::string label;  ///< Of all its packets, if there are no devices.
    std::map<Source, std::size_t> sources;
    std::size_t strangers = 0;
  };

  static std::set<std::string> names_in(const std::filesystem::path& folder) {
    std::set<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
      names.insert(entry.path().filename().string());
    }
    if (error) fail(folder.string(), ": cannot be read: ", error.message());
    return names;
  }

  bool is_capture(const std::filesystem::path& path) const {
    std::error_code absent;
    return std::filesystem::is_regular_file(path, absent) && at_place(path.string(), [&] {
             std::array<char, capture_magic_size> start{};
             const auto size = options_.open(path)->read(start.data(), start.size()).gcount();
             return capture_format({start.data(), static_cast<std::size_t>(size)}) !=
                    CaptureFormat::none;
           });
  }

  void add(const std::filesystem::path& path, const std::string& name, const std::string& label) {
    auto sources = at_place(path.string(), [&] { return sources_in(name); });
    if (sources.empty() && !options_.devices.empty()) return left_out_.push_back(name);
    files_.push_back({path, name, label, std::move(sources)});
  }

  /// Adds the captures at any depth below `root / name`. False if that is no folder with files. A
  /// link to a folder is followed only at the top, so there can be no loop.
  bool add_class(const std::filesystem::path& root, const std::string& name,
                 const std::string& label) {
    std::error_code absent;
    if (!std::filesystem::is_directory(root / name, absent) || label.starts_with('.')) return false;
    if (name != label && std::filesystem::is_symlink(root / name, absent)) return false;
    const auto names = names_in(root / name);
    for (const auto& own : names) {
      const auto inner = concat(name, '/', own);
      if (is_capture(root / inner)) {
        add(root / inner, inner, label);
      } else if (!add_class(root, inner, label)) {
        left_out_.push_back(inner);
      }
    }
    return !names.empty();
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

  static Source source_of(const Packet& packet) {
    const auto bytes = packet.source_mac();
    if (bytes.empty())
      fail("it has no Ethernet header, and so no source MAC; label such captures by file");
    Device::Mac mac{};
    std::copy(bytes.begin(), bytes.end(), mac.begin());
    return mac;
  }

  const std::string* label_of(File& file, const Packet& packet) {
    const auto& sources = file.sources;
    if (sources.empty()) return &file.label;
    const auto found = sources.find(sources.begin()->first ? source_of(packet) : Source());
    if (found == sources.end()) {
      ++file.strangers;
      return nullptr;
    }
    was_heard_[found->second] = true;
    return &options_.devices[found->second].label;
  }

  const CaptureOptions& options_;
  std::vector<File> files_;
  std::vector<bool> was_heard_;  ///< For each device.
  std::vector<std::string> left_out_;
};

}  // namespace innet::detail
