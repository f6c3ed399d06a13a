#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <innet/io/detail/file.hpp>

namespace innet::cli {

/// Files that replace those in a directory only once all are written.
/// Without a whole `commit`, it leaves all as it was, and removes the directories that it made.
class StagedDirectory {
 public:
  explicit StagedDirectory(const std::filesystem::path& directory) : directory_(directory) {
    std::error_code ignored;
    for (auto path = directory;
         path.has_relative_path() && !exists(std::filesystem::symlink_status(path, ignored));
         path = path.parent_path()) {
      made_.push_back(path);
    }
  }
  StagedDirectory(const StagedDirectory&) = delete;
  StagedDirectory& operator=(const StagedDirectory&) = delete;

  ~StagedDirectory() {
    std::error_code ignored;
    for (auto move = moves_.rbegin(); move != moves_.rend(); ++move) {
      std::filesystem::rename(move->second, move->first, ignored);
    }
    for (const auto& name : added_) std::filesystem::remove(hidden(name, "partial"), ignored);
    for (const auto& path : made_) rmdir(path.c_str());
  }

  template <class Write>
  void add(const std::string& name, const Write& write) {
    const auto target = directory_ / name;
    std::error_code error;
    std::filesystem::create_directories(directory_, error);
    if (error) detail::fail(directory_.string(), ": cannot be made: ", error.message());
    const auto old = std::filesystem::status(target, error);
    if (is_directory(old)) detail::fail(target.string(), ": is a directory");

    added_.push_back(name);
    const auto staged = hidden(name, "partial");
    std::ofstream out(staged, std::ios::binary);
    if (is_regular_file(old)) std::filesystem::permissions(staged, old.permissions(), error);
    try {
      if (out) write(out);
    } catch (const Error&) {
      if (out) throw;  // Otherwise the writer found the stream failed, and does not know why.
    }
    if (out) out.close();
    if (!out) detail::fail(target.string(), ": cannot be written: ", detail::last_system_error());
  }

  /// Has `commit` remove a file that an earlier run left. Only one that has `mark` near its start
  /// is taken for that, and any other is the user's own.
  void drop(const std::string& name, std::string_view mark) {
    std::error_code ignored;
    if (!is_regular_file(std::filesystem::symlink_status(directory_ / name, ignored))) return;
    std::string start(2048, '\0');
    std::ifstream(directory_ / name, std::ios::binary).read(start.data(), std::ssize(start));
    if (start.find(mark) != std::string::npos) dropped_.push_back(name);
  }

  /// Returns a line that says what was written.
  std::string commit() {
    std::string written = "wrote ";
    for (const auto& name : dropped_) set_aside(name);
    for (const auto& name : added_) {
      set_aside(name);
      move(name, hidden(name, "partial"), directory_ / name);
      if (&name != &added_.front()) written += &name == &added_.back() ? " and " : ", ";
      written += name;
    }
    std::error_code ignored;
    for (const auto* names : {&dropped_, &added_}) {
      for (const auto& name : *names) std::filesystem::remove(hidden(name, "old"), ignored);
    }
    moves_.clear();
    added_.clear();
    made_.clear();
    return detail::concat(written, " to ", directory_.string());
  }

 private:
  using Path = std::filesystem::path;

  Path hidden(const std::string& name, std::string_view role) const {
    return directory_ / detail::concat(".", name, ".", getpid(), ".", role);
  }

  /// The old file is kept until all the new ones are in place.
  void set_aside(const std::string& name) {
    std::error_code ignored;
    if (!exists(std::filesystem::symlink_status(directory_ / name, ignored))) return;
    move(name, directory_ / name, hidden(name, "old"));
  }

  void move(const std::string& name, const Path& from, const Path& to) {
    std::error_code error;
    std::filesystem::rename(from, to, error);
    if (error) detail::fail((directory_ / name).string(), ": cannot be written: ", error.message());
    moves_.emplace_back(from, to);
  }

  Path directory_;
  std::vector<Path> made_;
  std::vector<std::string> added_;
  std::vector<std::string> dropped_;
  std::vector<std::pair<Path, Path>> moves_;  ///< Those of a commit that is not yet whole.
};

}  // namespace innet::cli
