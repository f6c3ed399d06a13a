#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace innet::detail {

/// Makes the runs that use one directory take turns. The kernel frees it if a run is killed.
class DirectoryLock {
 public:
  enum class For { reading = LOCK_SH, writing = LOCK_EX };

  /// Waits for its turn.
  DirectoryLock(const std::filesystem::path& directory, For use)
      : descriptor_(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    struct stat locked {};
    struct stat named {};
    if (descriptor_ < 0 || flock(descriptor_, static_cast<int>(use)) != 0 ||
        fstat(descriptor_, &locked) != 0 || stat(directory.c_str(), &named) != 0) {
      error_.assign(errno, std::generic_category());
    } else if (locked.st_dev != named.st_dev || locked.st_ino != named.st_ino) {
      error_ = std::make_error_code(std::errc::no_such_file_or_directory);
    }
  }
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;

  ~DirectoryLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  /// Why it is not held. The directory may have been removed during the wait.
  std::error_code error() const { return error_; }

 private:
  int descriptor_;
  std::error_code error_;
};

}  // namespace innet::detail
