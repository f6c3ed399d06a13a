#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <streambuf>
#include <string>

#include <innet/core/watch.hpp>
#include <innet/io/text/file.hpp>

namespace innet::detail {

/// Reads a named pipe. Unlike a std::filebuf, it lets a Watch stop it while the writer is silent.
class PipeBuffer : public std::streambuf {
 public:
  explicit PipeBuffer(const std::string& path)
      : file_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (file_ < 0) fail("cannot be read: ", last_system_error());
  }
  PipeBuffer(const PipeBuffer&) = delete;
  PipeBuffer& operator=(const PipeBuffer&) = delete;
  ~PipeBuffer() override { close(file_); }

 private:
  int_type underflow() override {
    constexpr int milliseconds = 50;
    for (pollfd wanted{file_, POLLIN, 0};; Watch::poll()) {
      // It is not ready until a writer has come, although `read` would already give the end.
      const int ready = poll(&wanted, 1, milliseconds);
      if (ready == 0) continue;
      const auto size = ready < 0 ? -1 : read(file_, block_.data(), block_.size());
      if (size == 0) return traits_type::eof();
      if (size > 0) {
        setg(block_.data(), block_.data(), block_.data() + size);
        return traits_type::to_int_type(block_[0]);
      }
      if (errno != EAGAIN && errno != EINTR) fail("cannot be read: ", last_system_error());
    }
  }

  int file_;
  std::array<char, 65'536> block_{};
};

}  // namespace innet::detail
