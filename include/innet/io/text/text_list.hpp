#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace innet::detail {

/// Numbered texts, of which an output has one in each line. Short ones are all copied alike, so
/// that no branch hangs on which comes next.
class TextList {
 public:
  void add(std::string_view text) {
    all_.insert(starts_.back(), text);
    starts_.push_back(starts_.back() + text.size());
    room_ = std::max(room_, text.size());
  }

  /// The most bytes that `copy` touches.
  std::size_t room() const { return room_; }

  /// Returns the end of the copy.
  char* copy(std::size_t number, char* out) const {
    const char* const text = all_.data() + starts_[number];
    const auto size = starts_[number + 1] - starts_[number];
    std::memcpy(out, text, short_size);
    if (size > short_size) std::memcpy(out, text, size);
    return out + size;
  }

 private:
  static constexpr std::size_t short_size = 32;

  std::string all_ = std::string(short_size, ' ');  ///< It ends with that padding.
  std::vector<std::size_t> starts_{0};
  std::size_t room_ = short_size;
};

/// Text that is written through a pointer, into memory that serves again for the next.
class TextBlock {
 public:
  /// Replaces the text. `write(first)` may touch `room` bytes, and returns the text's end.
  template <class Write>
  void assign(std::size_t room, const Write& write) {
    if (bytes_.size() < room) bytes_.resize(room);
    size_ = static_cast<std::size_t>(write(bytes_.data()) - bytes_.data());
  }

  std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  std::string bytes_;
  std::size_t size_ = 0;
};

}  // namespace innet::detail
