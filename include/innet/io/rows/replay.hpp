#pragma once

#include <istream>
#include <string>

#include <innet/core/error.hpp>

namespace innet::detail {

/// Lets the start of a stream be read twice, though it may be a pipe.
class Replay : private std::streambuf {
 public:
  explicit Replay(std::istream& in) : source_(in.rdbuf()) {
    if (in.fail()) fail("the stream cannot be read");
  }

  std::istream& stream() { return stream_; }

  /// Goes back to the start. From here on, it holds only a block at a time.
  void rewind() {
    keeps_all_ = false;
    setg(held_.data(), held_.data(), held_.data() + held_.size());
  }

 private:
  int_type underflow() override {
    constexpr std::streamsize block = 16'384;
    const auto kept = keeps_all_ ? held_.size() : 0;
    held_.resize(kept + block);
    held_.resize(kept + static_cast<std::size_t>(source_->sgetn(held_.data() + kept, block)));
    setg(held_.data(), held_.data() + kept, held_.data() + held_.size());
    return held_.size() == kept ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  std::streambuf* source_;
  std::string held_;
  bool keeps_all_ = true;
  std::istream stream_{this};
};

}  // namespace innet::detail
