#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <utility>

#include <innet/driver/files/directory_lock.hpp>
#include <innet/driver/files/unlisted_output.hpp>
#include <innet/driver/notes.hpp>
#include <innet/io/text/file.hpp>
#include <innet/io/text/whole_file.hpp>

namespace innet::detail {

using WriteFile = std::function<void(std::ostream&)>;

/// Files that take the place of an earlier run's in a directory, once all are written.
///
/// Without a whole `commit`, it leaves all as it was, and removes the directories that it made.
/// Other runs wait from the first `add` to its end, so one run must not have two.
class StagedDirectory {
 public:
  /// `source` stays even if an earlier run wrote it. With `requires_unused`, `commit` refuses a
  /// directory that holds anything but what an interrupted run left.
  StagedDirectory(const std::string& directory, const std::string& source, bool requires_unused)
      : directory_(directory), source_(source), requires_unused_(requires_unused) {}
  StagedDirectory(const StagedDirectory&) = delete;
  StagedDirectory& operator=(const StagedDirectory&) = delete;

  ~StagedDirectory() {
    std::error_code error;
    // If a file cannot be put back, the mark stays, since that is the last to go.
    for (auto move = moves_.rbegin(); move != moves_.rend() && !error; ++move) {
      std::filesystem::rename(move->second, move->first, error);
    }
    if (lock_ && !lock_->error()) std::filesystem::remove_all(staging(), error);
    for (const auto& path : made_) rmdir(path.c_str());
  }

  void add(const std::string& name, const WriteFile& write) {
    if (name.find('/') != std::string::npos) fail(quote(name), " is not a file's own name");
    if (!lock_) begin();
    stage(name, write);
    added_.push_back(name);
  }

  /// Every old file leaves before a new one comes, so that two runs' files are never side by side.
  /// Meanwhile the mark lists both, from which the next run can tell what an interrupted one left.
  void commit(Notes& notes) {
    if (!lock_) begin();
    const std::string mark(incomplete_mark);
    const std::string manifest(Manifest::file_name);
    Manifest earlier;
    const bool has_manifest = earlier.read(directory_ / manifest);
    const bool has_mark = earlier.read(directory_ / mark);
    if (!has_manifest && !has_mark) earlier = infer_manifest(directory_);
    Manifest added;
    for (const auto& name : added_) added.add(staging() / name);
    auto leaving = files_to_remove(earlier, added, notes);

    earlier.add(added);
    stage(mark, [&](std::ostream& out) {
      out << "Do not use these files: innet has not finished them. If it has ended, run it again.\n"
          << earlier.text();
    });
    stage(manifest, [&](std::ostream& out) { out << added.text(); });

    // report.json is the first to leave and the last to come, so a script can take it for the
    // whole.
    const auto is_report = [](const std::string& name) { return name == "report.json"; };
    auto coming = added_;
    std::stable_partition(leaving.begin(), leaving.end(), is_report);
    std::stable_partition(coming.begin(), coming.end(), std::not_fn(is_report));
    put_in(mark);
    sync_to_disk(directory_);
    if (has_mark) moves_.clear();  // The directory is incomplete even if this run is undone.
    for (const auto& name : leaving) take_out(name);
    if (has_manifest) take_out(manifest);
    for (const auto& name : coming) put_in(name);
    put_in(manifest);
    sync_to_disk(directory_);
    take_out(mark);
    moves_.clear();
    made_.clear();

    std::error_code ignored;
    std::filesystem::remove_all(staging(), ignored);
    lock_.reset();
  }

 private:
  using Path = std::filesystem::path;

  Path staging() const { return directory_ / ".innet-staging"; }

  void begin() {
    constexpr int most_attempts = 100;
    std::error_code error;
    // Another run that made the directory, and then failed, removes it again.
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      made_.clear();
      for (auto path = directory_;
           path.has_relative_path() && !exists(std::filesystem::symlink_status(path, error));
           path = path.parent_path()) {
        made_.push_back(path);
      }
      std::filesystem::create_directories(directory_, error);
      if (!error) error = lock_.emplace(directory_, DirectoryLock::For::writing).error();
      if (error != std::errc::no_such_file_or_directory && error != std::errc::file_exists) break;
    }
    if (error) fail(directory_.string(), ": cannot be made: ", error.message());

    std::filesystem::remove_all(staging(), error);  // An interrupted run left it.
    if (!error) std::filesystem::create_directory(staging(), error);
    if (error) fail(directory_.string(), ": cannot be written: ", error.message());
  }

  void stage(const std::string& name, const WriteFile& write) {
    const auto target = directory_ / name;
    std::error_code error;
    const auto old = std::filesystem::status(target, error);
    if (is_directory(old)) fail(target.string(), ": is a directory");

    std::ofstream out(staging() / name, std::ios::binary);
    if (is_regular_file(old))
      std::filesystem::permissions(staging() / name, old.permissions(), error);
    try {
      if (out) write(out);
    } catch (const Error&) {
      if (out) throw;  // Otherwise the writer found the stream failed, and does not know why.
    }
    if (out) out.close();
    if (!out) fail(target.string(), ": cannot be written: ", last_system_error());
    sync_to_disk(staging() / name);
  }

  /// Throws Error if a file that must make way is not ours to remove.
  std::vector<std::string> files_to_remove(const Manifest& earlier, const Manifest& added,
                                           Notes& notes) const {
    const bool was_interrupted = is_incomplete(directory_);
    std::vector<Path> files(std::filesystem::directory_iterator(directory_), {});
    std::sort(files.begin(), files.end());
    std::vector<std::string> names;
    for (const auto& file : files) {
      const auto name = file.filename().string();
      if (file == staging() || name == Manifest::file_name || name == incomplete_mark) continue;
      const bool is_ours = earlier.lists(file);
      if (requires_unused_ && !(was_interrupted && is_ours)) {
        fail(directory_.string(), ": is not empty, and old writes must not mix with new ones");
      }
      const bool was_edited = !is_ours && earlier.names(file);
      if (added.names(file)) {
        const bool is_retrained = name == "model.json" && !was_edited && is_trained_model(file);
        if (!is_ours && !is_retrained && !added.lists(file)) {
          fail(file.string(),
               was_edited ? ": was changed after innet wrote it" : ": is your own file",
               ", so nothing is replaced; move it away, or give -o another directory");
        }
        names.push_back(name);
      } else if (was_edited) {
        notes.push_back(
            concat(file.string(), ": is of an earlier run, and stays because it was changed"));
      } else if (std::error_code absent; is_ours && !equivalent(file, source_, absent)) {
        names.push_back(name);
      }
    }
    return names;
  }

  void put_in(const std::string& name) { move(name, staging() / name, directory_ / name); }

  void take_out(const std::string& name) {
    move(name, directory_ / name, staging() / concat(name, ".old"));
  }

  void move(const std::string& name, const Path& from, const Path& to) {
    std::error_code error;
    std::filesystem::rename(from, to, error);
    if (error) fail((directory_ / name).string(), ": cannot be written: ", error.message());
    moves_.emplace_back(from, to);
  }

  Path directory_;
  Path source_;
  bool requires_unused_;
  std::optional<DirectoryLock> lock_;
  std::vector<Path> made_;  ///< The directories that it made, the deepest first.
  std::vector<std::string> added_;
  std::vector<std::pair<Path, Path>> moves_;  ///< Those of a commit that is not yet whole.
};

}  // namespace innet::detail
