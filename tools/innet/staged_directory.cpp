#include "staged_directory.hpp"

#include <algorithm>
#include <fstream>

#include <innet/io/text/incomplete.hpp>
#include <innet/io/text/whole_file.hpp>

#include "console.hpp"
#include "manifest.hpp"
#include "unlisted_output.hpp"

namespace innet::cli {

StagedDirectory::~StagedDirectory() {
  std::error_code error;
  // If a file cannot be put back, the mark stays, since that is the last to go.
  for (auto move = moves_.rbegin(); move != moves_.rend() && !error; ++move) {
    std::filesystem::rename(move->second, move->first, error);
  }
  if (lock_ && !lock_->error()) std::filesystem::remove_all(staging(), error);
  for (const auto& path : made_) rmdir(path.c_str());
}

void StagedDirectory::begin() {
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
  if (error) detail::fail(directory_.string(), ": cannot be made: ", error.message());

  std::filesystem::remove_all(staging(), error);  // An interrupted run left it.
  if (!error) std::filesystem::create_directory(staging(), error);
  if (error) detail::fail(directory_.string(), ": cannot be written: ", error.message());
}

void StagedDirectory::add(const std::string& name,
                          const std::function<void(std::ostream&)>& write) {
  if (!lock_) begin();
  stage(name, write);
  added_.push_back(name);
}

void StagedDirectory::stage(const std::string& name,
                            const std::function<void(std::ostream&)>& write) {
  const auto target = directory_ / name;
  std::error_code error;
  const auto old = std::filesystem::status(target, error);
  if (is_directory(old)) detail::fail(target.string(), ": is a directory");

  std::ofstream out(staging() / name, std::ios::binary);
  if (is_regular_file(old))
    std::filesystem::permissions(staging() / name, old.permissions(), error);
  try {
    if (out) write(out);
  } catch (const Error&) {
    if (out) throw;  // Otherwise the writer found the stream failed, and does not know why.
  }
  if (out) out.close();
  if (!out) detail::fail(target.string(), ": cannot be written: ", detail::last_system_error());
  detail::sync_to_disk(staging() / name);
}

/// Throws Error if a file that must make way is not ours to remove.
std::vector<std::string> StagedDirectory::files_to_remove(const Manifest& earlier,
                                                          const Manifest& added) const {
  const bool was_interrupted = detail::is_incomplete(directory_);
  std::vector<Path> files(std::filesystem::directory_iterator(directory_), {});
  std::sort(files.begin(), files.end());
  std::vector<std::string> names;
  for (const auto& file : files) {
    const auto name = file.filename().string();
    if (file == staging() || name == Manifest::file_name || name == detail::incomplete_mark)
      continue;
    const bool is_ours = earlier.lists(file);
    if (requires_unused_ && !(was_interrupted && is_ours)) {
      detail::fail(directory_.string(),
                   ": is not empty, and old writes must not mix with new ones");
    }
    const bool was_edited = !is_ours && earlier.names(file);
    if (added.names(file)) {
      const bool is_retrained = name == "model.json" && !was_edited && is_trained_model(file);
      if (!is_ours && !is_retrained && !added.lists(file)) {
        detail::fail(file.string(),
                     was_edited ? ": was changed after innet wrote it" : ": is your own file",
                     ", so nothing is replaced; move it away, or give -o another directory");
      }
      names.push_back(name);
    } else if (was_edited) {
      held_notes().push_back(detail::concat(
          "note: ", file.string(), ": is of an earlier run, and stays because it was changed"));
    } else if (std::error_code absent; is_ours && !equivalent(file, source_, absent)) {
      names.push_back(name);
    }
  }
  return names;
}

/// Every old file leaves before a new one comes, so that two runs' files are never side by side.
/// Meanwhile the mark lists both, from which the next run can tell what an interrupted one left.
std::string StagedDirectory::commit() {
  if (!lock_) begin();
  const std::string mark(detail::incomplete_mark);
  const std::string manifest(Manifest::file_name);
  Manifest earlier;
  const bool has_manifest = earlier.read(directory_ / manifest);
  const bool has_mark = earlier.read(directory_ / mark);
  if (!has_manifest && !has_mark) earlier = infer_manifest(directory_);
  Manifest added;
  for (const auto& name : added_) added.add(staging() / name);
  auto leaving = files_to_remove(earlier, added);

  earlier.add(added);
  stage(mark, [&](std::ostream& out) {
    out << "Do not use these files: innet has not finished them. If it has ended, run it again.\n"
        << earlier.text();
  });
  stage(manifest, [&](std::ostream& out) { out << added.text(); });

  // report.json is the first to leave and the last to come, so a script can take it for the whole.
  const auto is_report = [](const std::string& name) { return name == "report.json"; };
  auto coming = added_;
  std::stable_partition(leaving.begin(), leaving.end(), is_report);
  std::stable_partition(coming.begin(), coming.end(), std::not_fn(is_report));
  put_in(mark);
  detail::sync_to_disk(directory_);
  if (has_mark) moves_.clear();  // The directory is incomplete even if this run is undone.
  for (const auto& name : leaving) take_out(name);
  if (has_manifest) take_out(manifest);
  for (const auto& name : coming) put_in(name);
  put_in(manifest);
  detail::sync_to_disk(directory_);
  take_out(mark);
  moves_.clear();
  made_.clear();

  std::string written = "wrote ";
  for (const auto& name : added_) {
    if (&name != &added_.front()) written += &name == &added_.back() ? " and " : ", ";
    written += name;
  }
  std::error_code ignored;
  std::filesystem::remove_all(staging(), ignored);
  lock_.reset();
  return detail::concat(written, " to ", directory_.string());
}

void StagedDirectory::put_in(const std::string& name) {
  move(name, staging() / name, directory_ / name);
}

void StagedDirectory::take_out(const std::string& name) {
  move(name, directory_ / name, staging() / detail::concat(name, ".old"));
}

void StagedDirectory::move(const std::string& name, const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) detail::fail((directory_ / name).string(), ": cannot be written: ", error.message());
  moves_.emplace_back(from, to);
}

void check_replaces_only_a_model(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) ||
      std::filesystem::is_empty(path, ignored) || is_innet_model(path)) {
    return;
  }
  detail::fail(path, ": is not an innet model, so it is not replaced; move it away, or give -o ",
               "another name");
}

}  // namespace innet::cli
