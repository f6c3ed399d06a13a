#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <innet/driver/output.hpp>

/// Standard output and standard error.
namespace innet::cli {

/// One line on standard error, whatever a file's name or an argument in it holds.
inline void print_message(std::string_view message) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string line = "innet: ";
  for (const char c : message) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_control = byte < 0x20 || byte == 0x7f;
    line += is_control ? std::string{'\\', 'x', hex[byte >> 4U], hex[byte & 15U]} : std::string{c};
  }
  std::cerr << (line += '\n');
}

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
    for (const auto& note : held_notes()) print_message("note: " + note);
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

/// Holds standard output back in a temporary file, so that memory stays flat however long it is.
class HeldOutput : private std::streambuf, public std::ostream {
 public:
  HeldOutput() : std::ostream(this) {
    exceptions(badbit);
    // std::tmpfile would ignore TMPDIR.
    if (const char* given = std::getenv("TMPDIR"); given != nullptr && *given != 0) folder_ = given;
    auto path = folder_ + "/innet-XXXXXX";
    const int descriptor = mkstemp(path.data());
    check(descriptor >= 0);
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w+b"));
    check(file_ != nullptr);
  }

  void release() {
    check(std::fseek(file_.get(), 0, SEEK_SET) == 0);
    std::array<char, 65'536> block{};
    while (const auto size = std::fread(block.data(), 1, block.size(), file_.get())) {
      std::cout.write(block.data(), static_cast<std::streamsize>(size));
    }
    check(std::ferror(file_.get()) == 0);
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  std::streamsize xsputn(const char* text, std::streamsize size) override {
    check(size == 0 || std::fwrite(text, static_cast<std::size_t>(size), 1, file_.get()) == 1);
    return size;
  }

  int overflow(int c) override {
    check(c == EOF || std::fputc(c, file_.get()) != EOF);
    return 0;
  }

  /// It is no Error, since those get the name of the input that is being read.
  void check(bool done) const {
    if (done) return;
    const int cause = errno;
    throw std::system_error(
        cause, std::generic_category(),
        folder_ + " (TMPDIR): the temporary file for standard output cannot be written");
  }

  std::string folder_ = "/tmp";
  std::unique_ptr<std::FILE, Close> file_;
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
