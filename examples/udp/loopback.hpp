#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>

/// What the server and the client share. Neither takes an address: both stay on 127.0.0.1.
namespace loopback {

inline constexpr std::size_t largest_datagram = 65'536;

/// The result of a system call, unless it failed.
inline std::size_t checked(ssize_t result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return static_cast<std::size_t>(result);
}

template <class Number>
Number number_in(const std::string& text, Number least) {
  Number value{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc{} || end != last || value < least) {
    throw std::invalid_argument(text + " is not a whole number in range");
  }
  return value;
}

class Socket {
 public:
  Socket() : descriptor_(static_cast<int>(checked(socket(AF_INET, SOCK_DGRAM, 0), "socket"))) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  /// Returns the port, which the system chooses if `port` is 0.
  std::uint16_t listen_on(std::uint16_t port) const {
    auto address = address_of(port);
    socklen_t size = sizeof address;
    checked(bind(descriptor_, reinterpret_cast<sockaddr*>(&address), size), "bind");
    checked(getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    return ntohs(address.sin_port);
  }

  void talk_to(std::uint16_t port) const {
    auto address = address_of(port);
    checked(connect(descriptor_, reinterpret_cast<sockaddr*>(&address), sizeof address), "connect");
  }

 private:
  static sockaddr_in address_of(std::uint16_t port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
  }

  int descriptor_;
};

}  // namespace loopback
