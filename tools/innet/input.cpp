#include "input.hpp"

#include <fstream>
#include <iostream>
#include <optional>
#include <vector>

#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>

#include <innet/io/captures/format.hpp>
#include <innet/io/text/file.hpp>

namespace innet::cli {
namespace {

constexpr std::streamsize input_block_size = 65'536;

/// Reads a source a block at a time, so that its start can be looked at even if it is a pipe.
class BlockBuffer : public std::streambuf {
 public:
  /// `packing` names the compression that `source` undoes, if any.
  explicit BlockBuffer(std::streambuf& source, std::string_view packing = "")
      : source_(source), packing_(packing) {
    refill();
  }

  std::string_view block() const { return {eback(), egptr()}; }

 private:
  /// Fills the whole block unless the input ends, however little a pipe gives at a time.
  void refill() try {
    const auto size = source_.sgetn(block_.data(), input_block_size);
    setg(block_.data(), block_.data(), block_.data() + size);
  } catch (const std::ios::failure& error) {
    if (packing_.empty()) detail::fail("cannot be read: ", error.code().message());
    detail::fail("the ", packing_, " data is damaged or cut short");
  }

  int_type underflow() override {
    refill();
    return block().empty() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  std::streambuf& source_;
  std::string_view packing_;
  std::vector<char> block_ = std::vector<char>(input_block_size);
};

/// Boost.Iostreams does the unpacking, because it checks gzip's CRC. libarchive does not, and so
/// gives the wrong bytes of a damaged file without an error.
class UnpackedStream : public std::istream {
 public:
  /// With no path, it reads standard input.
  explicit UnpackedStream(const std::optional<std::filesystem::path>& path)
      : std::istream(nullptr),
        file_(path ? detail::open_input(*path) : std::ifstream()),
        stored_(path ? *file_.rdbuf() : *std::cin.rdbuf()) {
    namespace io = boost::iostreams;
    if (stored_.block().starts_with("\x1F\x8B")) {
      unpack(io::gzip_decompressor(io::gzip::default_window_bits, input_block_size), "gzip");
    } else if (stored_.block().starts_with("\xFD\x37zXZ")) {
      unpack(io::lzma_decompressor(input_block_size), "xz");
    }
    rdbuf(unpacked_ ? &*unpacked_ : &stored_);
    exceptions(badbit);  // Otherwise `read` would swallow an Error, and seem to be at the end.
  }

  /// The first bytes of the content, if nothing has been read yet.
  std::string_view start() const { return (unpacked_ ? *unpacked_ : stored_).block(); }

 private:
  template <class Decompressor>
  void unpack(const Decompressor& decompressor, std::string_view packing) {
    chain_.push(decompressor, input_block_size);
    chain_.push(stored_, input_block_size);
    unpacked_.emplace(chain_, packing);
  }

  std::ifstream file_;
  BlockBuffer stored_;
  boost::iostreams::filtering_istreambuf chain_;
  std::optional<BlockBuffer> unpacked_;
};

}  // namespace

std::unique_ptr<std::istream> open_unpacked(const std::filesystem::path& path) {
  return std::make_unique<UnpackedStream>(path);
}

std::string read_unpacked(const std::filesystem::path& path) {
  UnpackedStream in(path);
  return detail::read_rest(in, path, detail::limits::file_bytes);
}

Input::Input(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  detail::at_place(name_, [&] {
    auto in = std::make_unique<UnpackedStream>(path == "-" ? std::nullopt : std::optional(path));
    is_capture_ = detail::capture_format(in->start()) != detail::CaptureFormat::none;
    stream_ = std::move(in);
  });
}

}  // namespace innet::cli
