#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <system_error>

#include <innet/core/error.hpp>

#include "staged_directory.hpp"

/// Output appears whole or not at all.
namespace innet::cli {

/// Holds standard output back in a temporary file, so that memory stays flat however long it is.
class HeldOutput {
 public:
  HeldOutput() {
    // std::tmpfile would ignore TMPDIR.
    if (const char* given = std::getenv("TMPDIR"); given != nullptr && *given != 0) folder_ = given;
    auto path = detail::concat(folder_, "/innet-XXXXXX");
    const int descriptor = mkstemp(path.data());
    check(descriptor >= 0);
    unlink(path.c_str());
    file_.reset(fdopen(descriptor, "w+b"));
    check(file_ != nullptr);
  }

  void write(const std::string& text) {
    check(std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size());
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

  /// It is no Error, since those get the name of the input that is being read.
  void check(bool done) const {
    if (done) return;
    const int cause = errno;
    throw std::system_error(
        cause, std::generic_category(),
        detail::concat(folder_,
                       " (TMPDIR): the temporary file for standard output cannot be written"));
  }

  std::string folder_ = "/tmp";
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace innet::cli
