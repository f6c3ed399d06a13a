#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <iostream>
#include <streambuf>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <innet/core/text.hpp>

/// Standard output and standard error.
namespace innet::cli {

/// One line on standard error, whatever a file's name or an argument in it holds.
inline void print_message(std::string_view message) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string line = "innet: ";
  for (const char c : message) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_control = byte < 0x20 || byte == 0x7f;
    line += is_control ? detail::concat("\\x", hex[byte >> 4U], hex[byte & 15U]) : std::string{c};
  }
  std::cerr << (line += '\n');
}

/// The messages that wait until the command has succeeded, so that a failure is one line.
inline std::vector<std::string>& held_notes() {
  static std::vector<std::string> notes;
  return notes;
}

/// While it lives, a failed write to std::cout throws std::system_error, with the cause. If
/// standard output is a file, that first loses what was written since the last flush.
class Console : private std::streambuf {
 public:
  Console() : standard_(std::cout.rdbuf(this)) {
    // A closed pipe and a limit on file size are then errors like a full disk.
    for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
    setp(buffer_.data(), buffer_.data() + buffer_.size());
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
    for (const auto& note : held_notes()) print_message(note);
  }

 private:
  int_type overflow(int_type c) override {
    write_buffer();
    return c == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(c));
  }

  int sync() override {
    write_buffer();
    written_ = 0;
    return 0;
  }

  void write_buffer() {
    for (const char* next = pbase(); next < pptr();) {
      const auto size = write(descriptor_, next, static_cast<std::size_t>(pptr() - next));
      if (size < 0 && errno == EINTR) continue;
      if (size < 0) give_up(errno);
      if (written_ == 0) start_ = lseek(descriptor_, 0, SEEK_CUR) - size;
      written_ += size;
      next += size;
    }
    setp(pbase(), epptr());
  }

  [[noreturn]] void give_up(int cause) const {
    struct stat file {};
    // Any other size means that the file has bytes there which are not ours.
    const bool ends_with_ours = written_ > 0 && fstat(descriptor_, &file) == 0 &&
                                S_ISREG(file.st_mode) && file.st_size == start_ + written_;
    if (ends_with_ours && ftruncate(descriptor_, start_) == 0) lseek(descriptor_, start_, SEEK_SET);
    throw std::system_error(cause, std::generic_category(), "standard output: cannot be written");
  }

  std::streambuf* standard_;
  /// If standard output is closed, the next file to be opened takes its number.
  int descriptor_ = fcntl(STDOUT_FILENO, F_GETFD) < 0 ? -1 : STDOUT_FILENO;
  off_t start_ = 0;    ///< Where in the file the bytes since the last flush begin,
  off_t written_ = 0;  ///< and how many there are.
  std::array<char, 65'536> buffer_{};
};

}  // namespace innet::cli
