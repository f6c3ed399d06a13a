#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <innet/io/text/file.hpp>

/// Another program, run without a shell in a directory of its own.
namespace innet::detail {

inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): innet sets none.
  return value == nullptr ? "" : value;
}

inline std::optional<std::filesystem::path> find_on_path(std::string_view program) {
  const auto folders = environment_variable("PATH");
  for (const auto folder : split(folders, ':')) {
    std::error_code error;
    auto file = std::filesystem::absolute(std::filesystem::path(folder) / program, error);
    if (is_regular_file(file, error) && access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

/// Holds back, in this thread, the signals that ask a program to end. They arrive when it goes.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    pthread_sigmask(SIG_BLOCK, nullptr, &before_);
    for (const int number : numbers) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      if (action.sa_handler != SIG_IGN && sigismember(&before_, number) == 0)
        sigaddset(&held_, number);
    }
    pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t& mask_before() const { return before_; }

  bool one_waits() const {
    sigset_t pending;
    sigpending(&pending);
    return std::any_of(numbers.begin(), numbers.end(), [&](int number) {
      return sigismember(&held_, number) == 1 && sigismember(&pending, number) == 1;
    });
  }

 private:
  static constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  sigset_t held_{};
  sigset_t before_{};
};

/// A temporary directory to run programs in. Neither it nor they outlive this, even on Ctrl-C.
class Workshop {
 public:
  Workshop() {
    const auto given = environment_variable("TMPDIR");
    const auto parent = std::filesystem::absolute(given.empty() ? "/tmp" : given);
    std::string name = parent / "innet-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      fail(parent.string(), ": a temporary directory cannot be made: ", last_system_error());
    path_ = name;
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  /// Runs the program whose whole path is `words[0]`, with all its output in the file `log`.
  /// Returns its status as `waitpid` has it, or nothing if it had to be stopped after `seconds`.
  std::optional<int> run(std::vector<std::string> words, const char* log, double seconds) const {
    const pid_t child = start(words, log);
    const auto started = std::chrono::steady_clock::now();
    const std::chrono::duration<double> limit(seconds);
    int status = 0;
    while (std::chrono::steady_clock::now() - started < limit && !signals_.one_waits()) {
      const pid_t ended = waitpid(child, &status, WNOHANG);
      if (ended == child) return status;
      if (ended < 0) fail(words[0], ": cannot be waited for: ", last_system_error());
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    kill(-child, SIGKILL);  // Its group, so that what it has started ends too.
    waitpid(child, &status, 0);
    if (signals_.one_waits()) fail(words[0], ": was interrupted");
    return std::nullopt;
  }

 private:
  pid_t start(std::vector<std::string>& words, const char* log) const {
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addchdir_np(&files, path_.c_str());
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals_.mask_before());
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int error =
        posix_spawn(&child, arguments[0], &files, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) fail(words[0], ": cannot be run: ", std::generic_category().message(error));
    return child;
  }

  HeldSignals signals_;
  std::filesystem::path path_;
};

}  // namespace innet::detail
