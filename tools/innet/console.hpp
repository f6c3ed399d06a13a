#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <streambuf>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <innet/driver/output.hpp>

/// Standard output and standard error.
namespace innet::cli {

/// One line for standard error, whatever a file's name or an argument in it holds.
inline std::string message_line(std::string_view message) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string line = "innet: ";
  for (const char c : message) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_control = byte < 0x20 || byte == 0x7f;
    line += is_control ? std::string{'\\', 'x', hex[byte >> 4U], hex[byte & 15U]} : std::string{c};
  }
  return line + '\n';
}

inline void print_message(std::string_view message) { std::cerr << message_line(message); }

/// The messages that wait until the command has succeeded, so that a failure is one line.
inline Notes& held_notes() {
  static Notes notes;
  return notes;
}

inline void hold(const Notes& notes) {
  held_notes().insert(held_notes().end(), notes.begin(), notes.end());
}

inline void print(const Product& product) {
  hold(product.notes);
  std::cout << product.summary;
}

/// Buffers what goes to a file descriptor. A failed write throws std::system_error, and no Error,
/// since those get the name of the input that is being read.
class DescriptorBuffer : public std::streambuf {
 protected:
  explicit DescriptorBuffer(int descriptor) : descriptor_(descriptor) {
    setp(buffer_.data(), buffer_.data() + buffer_.size());
  }

  int overflow(int c) override {
    write_buffer();
    return c == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(c));
  }

  int sync() override {
    write_buffer();
    written_ = 0;
    return 0;
  }

  /// A file first loses what was written since the last flush.
  [[noreturn]] void give_up(int cause) const {
    struct stat file {};
    // Any other size means that the file has bytes there which are not ours.
    const bool ends_with_ours = written_ > 0 && fstat(descriptor_, &file) == 0 &&
                                S_ISREG(file.st_mode) && file.st_size == start_ + written_;
    if (ends_with_ours && ftruncate(descriptor_, start_) == 0) lseek(descriptor_, start_, SEEK_SET);
    throw std::system_error(cause, std::generic_category(), name_ + " cannot be written");
  }

  int descriptor_;
  std::string name_ = "standard output:";
  std::array<char, 65'536> buffer_{};

 private:
  void write_buffer() {
    for (const char* next = pbase(); next < pptr();) {
      const auto size = ::write(descriptor_, next, static_cast<std::size_t>(pptr() - next));
      if (size < 0 && errno == EINTR) continue;
      if (size < 0) give_up(errno);
      if (written_ == 0) start_ = lseek(descriptor_, 0, SEEK_CUR) - size;
      written_ += size;
      next += size;
    }
    setp(pbase(), epptr());
  }

  off_t start_ = 0;    ///< Where in the file the bytes since the last flush begin,
  off_t written_ = 0;  ///< and how many there are.
};

/// Is std::cout's buffer for as long as it lives.
class Console : private DescriptorBuffer {
 public:
  // If standard output is closed, the next file to be opened takes its number.
  Console() : DescriptorBuffer(fcntl(STDOUT_FILENO, F_GETFD) < 0 ? -1 : STDOUT_FILENO) {
    // A closed pipe and a limit on file size are then errors like a full disk.
    for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
    std::cout.exceptions(std::ios::badbit);
  }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  ~Console() override {
    std::cout.exceptions(std::ios::goodbit);
    std::cout.rdbuf(standard_);
  }

  /// For when the command has succeeded. Otherwise the notes, and what is not flushed, are dropped.
  void finish() {
    pubsync();
    for (const auto& note : held_notes()) print_message("note: " + note);
  }

 private:
  std::streambuf* standard_ = std::cout.rdbuf(this);
};

/// Holds standard output back in a nameless file, so that memory stays flat however long it is.
class HeldOutput : private DescriptorBuffer, public std::ostream {
 public:
  HeldOutput() : DescriptorBuffer(-1), std::ostream(this) {
    exceptions(badbit);
    const char* const given = std::getenv("TMPDIR");  // std::tmpfile would ignore it.
    const std::string folder = given != nullptr && *given != 0 ? given : "/tmp";
    name_ = folder + " (TMPDIR): the temporary file for standard output";
    auto path = folder + "/innet-XXXXXX";
    descriptor_ = mkstemp(path.data());
    if (descriptor_ < 0) give_up(errno);
    unlink(path.c_str());
  }
  ~HeldOutput() override { close(descriptor_); }

  void release() {
    flush();
    lseek(descriptor_, 0, SEEK_SET);
    while (const auto size = read(descriptor_, buffer_.data(), buffer_.size())) {
      if (size < 0) give_up(errno);
      std::cout.write(buffer_.data(), size);
    }
  }
};

/// A line on standard error, if that is a terminal and the work takes long. It is erased at the
/// end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void erase() {
    if (width_ > 0) std::cerr << '\r' << std::string(std::exchange(width_, 0), ' ') << '\r';
  }

  /// A later text must be no shorter.
  void show(const std::string& work) {
    if (!terminal_ || Clock::now() < due_) return;
    due_ = Clock::now() + interval;
    const auto text = "innet: " + work;
    width_ = text.size();
    std::cerr << '\r' << text;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{250};

  bool terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point due_ = Clock::now() + interval;
  std::size_t width_ = 0;
};

}  // namespace innet::cli
