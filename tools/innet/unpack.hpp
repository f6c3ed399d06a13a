#pragma once

#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>

#include <innet/driver/input.hpp>

namespace innet::cli {

/// The Unpacker for gzip and xz. It uses Boost.Iostreams, because that checks gzip's CRC.
/// libarchive does not, and so gives the wrong bytes of a damaged file without an error.
inline Unpacked unpack(std::string_view start, std::streambuf& stored) {
  namespace io = boost::iostreams;
  constexpr std::streamsize block = 65'536;
  const bool is_gzip = start.starts_with("\x1F\x8B");
  if (!is_gzip && !start.starts_with("\xFD\x37zXZ")) return {};
  auto chain = std::make_unique<io::filtering_istreambuf>();
  if (is_gzip) chain->push(io::gzip_decompressor(io::gzip::default_window_bits, block), block);
  if (!is_gzip) chain->push(io::lzma_decompressor(block), block);
  chain->push(stored, block);
  return {std::move(chain), is_gzip ? "gzip" : "xz"};
}

}  // namespace innet::cli
