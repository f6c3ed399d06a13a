#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "directory_lock.hpp"

namespace innet::cli {

class Manifest;

/// Files that take the place of an earlier run's in a directory, once all are written. It touches
/// no file but those that innet wrote and nobody has changed. See docs/output.md.
///
/// Without a whole `commit`, it leaves all as it was, and removes the directories that it made.
/// Other runs wait from the first `add` to its end, so one run must not have two.
class StagedDirectory {
 public:
  /// `source`, the file that the output is made from, stays even if an earlier run wrote it.
  explicit StagedDirectory(std::filesystem::path directory, std::filesystem::path source = {})
      : directory_(std::move(directory)), source_(std::move(source)) {}
  StagedDirectory(const StagedDirectory&) = delete;
  StagedDirectory& operator=(const StagedDirectory&) = delete;
  ~StagedDirectory();

  /// Has `commit` refuse a directory that holds anything but what an interrupted run left.
  void require_unused() { requires_unused_ = true; }

  void add(const std::string& name, const std::function<void(std::ostream&)>& write);

  /// Returns a line that says what was written.
  std::string commit();

 private:
  using Path = std::filesystem::path;

  Path staging() const { return directory_ / ".innet-staging"; }
  void begin();
  void stage(const std::string& name, const std::function<void(std::ostream&)>& write);
  std::vector<std::string> files_to_remove(const Manifest& earlier, const Manifest& added) const;
  void move(const std::string& name, const Path& from, const Path& to);
  void put_in(const std::string& name);
  void take_out(const std::string& name);

  Path directory_;
  Path source_;
  bool requires_unused_ = false;
  std::optional<DirectoryLock> lock_;
  std::vector<Path> made_;
  std::vector<std::string> added_;
  std::vector<std::pair<Path, Path>> moves_;  ///< Those of a commit that is not yet whole.
};

/// Throws Error if a model written to `path` would replace a file that is not an innet model.
void check_replaces_only_a_model(const std::string& path);

}  // namespace innet::cli
