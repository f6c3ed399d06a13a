#pragma once

#include <pcap/pcap.h>

#include <array>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/captures/source.hpp>
#include <innet/net/packet.hpp>

namespace innet {
namespace detail {

/// From the number in a capture file, or libpcap's own for it.
inline LinkType link_type(int number) {
  if (number == DLT_RAW) return LinkType::raw_ip;
  if (const auto link = link_type_numbered(static_cast<std::uint32_t>(number))) return *link;
  const char* const name = pcap_datalink_val_to_name(number);
  fail("link type ", number, name == nullptr ? "" : concat(" (", name, ")"),
       " is not supported; use Ethernet, 802.11, PPP, Cisco HDLC, NFLOG, Linux cooked, loopback or "
       "raw IP");
}

}  // namespace detail

/// Streams the packets of a pcap or pcapng file, with libpcap.
/// An Error from `next` names the packet, counting from 1, and the cause.
class CaptureReader {
 public:
  /// Reads the file's header. `in` must be binary and outlive the reader. It need not seek.
  explicit CaptureReader(std::istream& in)
      : source_(std::make_unique<detail::CaptureSource>(*in.rdbuf())) {
    std::array<char, PCAP_ERRBUF_SIZE> cause{};
    std::FILE* const file = source_->open();
    pcap_.reset(
        pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, cause.data()));
    if (!pcap_) {
      static_cast<void>(std::fclose(file));
      source_->rethrow_failure();
      detail::fail("the capture's header: ", cause.data());
    }
    link_ = detail::link_type(pcap_datalink(pcap_.get()));
  }

  /// Nothing at the end of the capture. The packet is valid until the next call.
  std::optional<Packet> next() try {
    pcap_pkthdr* record = nullptr;
    const std::uint8_t* bytes = nullptr;
    const int status = pcap_next_ex(pcap_.get(), &record, &bytes);
    if (status == PCAP_ERROR_BREAK) return std::nullopt;
    if (status != 1) {
      source_->rethrow_failure();
      detail::fail(pcap_geterr(pcap_.get()));
    }
    // A crash can leave a file with a tail of zeros, which libpcap reads as packets.
    if (record->len == 0 && record->caplen == 0 && !source_->is_pcapng() &&
        record->ts.tv_sec == 0 && record->ts.tv_usec == 0) {
      detail::fail("its record is all zeros, so the capture is damaged from here on");
    }
    auto wire_length = record->len;
    if (source_->is_pcapng()) {
      const auto origin = source_->next_origin();
      if (origin.link_type != link_number_) link_ = detail::link_type(origin.link_type);
      link_number_ = origin.link_type;
      wire_length = origin.wire_length.value_or(wire_length);
    }
    // At the precision that was asked for, `tv_usec` holds nanoseconds.
    auto seconds = static_cast<std::uint64_t>(record->ts.tv_sec);
    if (!source_->is_pcapng()) seconds &= UINT32_MAX;  // libpcap takes those 32 bits as signed.
    const auto time = seconds * 1'000'000'000 + static_cast<std::uint64_t>(record->ts.tv_usec);
    return take({bytes, record->caplen}, wire_length, time);
  } catch (const Error& error) {
    detail::fail("packet ", packets_ + 1, ": ", error.what());
  }

  /// What a user should be told of how the packets so far were read.
  std::vector<std::string> notes() const {
    if (first_cut_ == 0) return {};
    return {detail::concat("the snap length cut into the headers, first in packet ", first_cut_,
                           "; the fields that were not captured are taken as 0")};
  }

 private:
  struct Close {
    void operator()(pcap_t* pcap) const { pcap_close(pcap); }
  };

  /// Returns one object in one way, so that the packet is made in place.
  std::optional<Packet> take(detail::Octets bytes, std::size_t wire_length, std::uint64_t time) {
    std::optional<Packet> packet(std::in_place, link_, bytes, wire_length, time);
    ++packets_;
    if (first_cut_ == 0 && packet->headers_cut_short()) first_cut_ = packets_;
    return packet;
  }

  std::unique_ptr<detail::CaptureSource> source_;
  std::unique_ptr<pcap_t, Close> pcap_;
  LinkType link_ = LinkType::ethernet;
  int link_number_ = -1;  ///< Of the last pcapng packet.
  std::size_t packets_ = 0;
  std::size_t first_cut_ = 0;
};

}  // namespace innet
