#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include <innet/io/text/file.hpp>

namespace innet::detail {

inline void write_bytes(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream out(path, std::ios::binary);
  out << bytes;
  if (out) out.close();
  if (!out) fail("cannot be written: ", last_system_error());
}

/// Waits until a file's bytes, or a directory's names, would outlast a power cut. Not every file
/// system can promise that, so a failure is not an error.
inline void sync_to_disk(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  fsync(file);
  close(file);
}

/// Replaces a file only once all of the new one is written. It follows a link, and keeps the
/// file's permissions. A pipe or a device is written in place.
inline void write_whole_file(const std::filesystem::path& path, const std::string& bytes) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const auto old = fs::status(path, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    write_bytes(path, bytes);
    return;
  }
  fs::path staged;
  try {
    const auto target = fs::exists(old) ? fs::canonical(path) : path;
    staged = target.parent_path() / concat(".innet-", std::random_device()(), ".partial");
    write_bytes(staged, bytes);
    sync_to_disk(staged);
    if (fs::exists(old)) fs::permissions(staged, old.permissions(), ignored);
    fs::rename(staged, target);
  } catch (const fs::filesystem_error& error) {
    fs::remove(staged, ignored);
    fail("cannot be written: ", error.code().message());
  } catch (...) {
    fs::remove(staged, ignored);
    throw;
  }
}

}  // namespace innet::detail
