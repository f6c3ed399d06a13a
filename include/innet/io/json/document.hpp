#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <innet/core/limits.hpp>
#include <innet/core/watch.hpp>

namespace innet::detail {

/// Parsed JSON in nine bytes a value, so that the largest file within the limits fits in 1 GB.
/// nlohmann's own tree takes up to ten times that, and allocates even as it is destroyed.
class JsonDocument {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, text, list, object };

  struct Value {
    Kind kind;
    std::uint64_t bits;  ///< A double's, or else `first` and `size`.

    double number() const { return std::bit_cast<double>(bits); }
    /// Where its text begins, or its elements do on the next level.
    std::size_t first() const { return bits >> 32U; }
    std::size_t size() const { return bits & 0xffff'ffffU; }
  };

  /// The root is the one value of level 0. An object is names and values in turn, sorted by name.
  Value at(std::size_t level, std::size_t i) const {
    return {levels_[level].kinds[i], levels_[level].bits[i]};
  }

  std::string_view text(Value value) const { return {text_.data() + value.first(), value.size()}; }

 private:
  friend class JsonParser;

  struct Level {
    std::deque<Kind> kinds;
    std::deque<std::uint64_t> bits;
  };

  std::deque<Level> levels_;
  std::string text_;
};

/// Makes a JsonDocument of nlohmann's events, and refuses what is malformed or past a limit.
class JsonParser final : public nlohmann::json::json_sax_t {
 public:
  explicit JsonParser(std::string_view bytes) : bytes_(bytes), mark_(bytes.data()) {
    limits::file_bytes.check(bytes.size());
    out_.levels_.emplace_back();
    out_.text_.reserve(bytes.size());
  }

  JsonDocument run(nlohmann::json::input_format_t format) && {
    nlohmann::json::sax_parse(Cursor{bytes_.data(), this},
                              Cursor{bytes_.data() + bytes_.size(), this}, this, format);
    out_.text_.shrink_to_fit();
    return std::move(out_);
  }

  bool null() override { return add(Kind::null, 0); }
  bool boolean(bool value) override { return add(Kind::boolean, bits_of(value ? 1 : 0)); }
  bool number_integer(number_integer_t value) override { return add_number(value); }
  bool number_unsigned(number_unsigned_t value) override { return add_number(value); }
  bool number_float(double value, const string_t& /*text*/) override { return add_number(value); }
  bool binary(binary_t& /*value*/) override { return null(); }  // Neither format has it.
  bool start_object(std::size_t size) override { return open(size); }
  bool start_array(std::size_t size) override { return open(size); }
  bool end_array() override { return close(Kind::list); }

  bool string(string_t& value) override {
    mark_ = reached_;
    out_.text_ += value;
    return add(Kind::text, (out_.text_.size() - value.size()) << 32U | value.size());
  }

  bool key(string_t& name) override {
    limits::json_members.check((level().kinds.size() - starts_.back()) / 2 + 1);
    return string(name);
  }

  bool end_object() override {
    sort_members();
    return close(Kind::object);
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    if (byte > bytes_.size()) refuse_truncated();
    const std::string_view what = error.what();
    const auto cause = what.substr(what.find("] ") + 2, 200);
    fail("not valid JSON: ",
         cause.substr(0, std::min(cause.find("; last read"), cause.find_first_of("\r\n"))));
  }

 private:
  using Kind = JsonDocument::Kind;
  using Value = JsonDocument::Value;

  /// nlohmann keeps all that it has read since the last number or string, and spells it out at up
  /// to eight times the size in an error. So this stops it at a limit.
  struct Cursor {
    // NOLINTBEGIN(readability-identifier-naming)
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;
    // NOLINTEND(readability-identifier-naming)

    const char* at;
    JsonParser* parser;

    char operator*() const { return *at; }
    bool operator==(const Cursor& other) const { return at == other.at; }
    Cursor& operator++() {
      parser->reached_ = ++at;
      limits::json_token_bytes.check(static_cast<std::size_t>(at - parser->mark_));
      return *this;
    }
  };

  static std::uint64_t bits_of(double number) { return std::bit_cast<std::uint64_t>(number); }

  JsonDocument::Level& level() { return out_.levels_[starts_.size()]; }

  [[noreturn]] void refuse_truncated() const {
    fail("the file is truncated: it ends inside a value, at byte ", bytes_.size());
  }

  bool add(Kind kind, std::uint64_t bits) {
    limits::json_values.check(++values_);
    if (values_ % 4096 == 0) Watch::poll();
    auto& own = level();
    own.kinds.push_back(kind);
    own.bits.push_back(bits);
    return true;
  }

  template <class Number>
  bool add_number(Number value) {
    mark_ = reached_;
    return add(Kind::number, bits_of(static_cast<double>(value)));
  }

  /// UBJSON may declare a size, and JSON's is all ones.
  bool open(std::size_t size) {
    if (size != ~std::size_t{0}) {
      limits::json_values.check(size);
      if (size > bytes_.size()) refuse_truncated();
    }
    const auto depth = starts_.size() + 1;
    limits::json_depth.check(depth);
    if (depth == out_.levels_.size()) out_.levels_.emplace_back();
    starts_.push_back(out_.levels_[depth].kinds.size());
    return true;
  }

  bool close(Kind kind) {
    const std::uint64_t first = starts_.back();
    const auto size = level().kinds.size() - first;
    starts_.pop_back();
    return add(kind, first << 32U | size);
  }

  void sort_members() {
    auto& own = level();
    std::vector<std::pair<Value, Value>> members;
    for (auto i = starts_.back(); i < own.kinds.size(); i += 2) {
      members.emplace_back(out_.at(starts_.size(), i), out_.at(starts_.size(), i + 1));
    }
    const auto name = [&](const auto& member) { return out_.text(member.first); };
    std::sort(members.begin(), members.end(),
              [&](const auto& a, const auto& b) { return name(a) < name(b); });
    for (std::size_t m = 0; m < members.size(); ++m) {
      if (m > 0 && name(members[m - 1]) == name(members[m])) {
        fail("the key ", quote(name(members[m])), " is given twice");
      }
      const auto i = starts_.back() + 2 * m;
      own.bits[i] = members[m].first.bits;
      own.bits[i + 1] = members[m].second.bits;
      own.kinds[i + 1] = members[m].second.kind;
    }
  }

  std::string_view bytes_;
  const char* mark_;  ///< The end of the last number or string.
  const char* reached_ = mark_;
  std::size_t values_ = 0;
  std::vector<std::size_t> starts_;  ///< Of the elements of each list or object that is open.
  JsonDocument out_;
};

inline JsonDocument parse_json(std::string_view text) {
  return JsonParser(text).run(nlohmann::json::input_format_t::json);
}

inline JsonDocument parse_ubjson(std::string_view bytes) {
  return JsonParser(bytes).run(nlohmann::json::input_format_t::ubjson);
}

}  // namespace innet::detail
