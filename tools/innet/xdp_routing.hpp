#pragma once

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/socket.h>

#include <fstream>
#include <memory>
#include <set>
#include <string>

#include "xdp_object.hpp"

/// XDP runs before the kernel routes a packet, so it cannot tell the packets of an input chain from
/// those of a forward chain. The loader looks whether an interface gets both kinds.
namespace innet::cli {

/// The interfaces, but for loopback, that have an IP address.
inline std::set<std::string> addressed_interfaces() {
  ifaddrs* first = nullptr;
  check_bpf(getifaddrs(&first) == 0, "the host's addresses cannot be read");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::set<std::string> names;
  for (const ifaddrs* own = first; own != nullptr; own = own->ifa_next) {
    const int family = own->ifa_addr != nullptr ? own->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || (own->ifa_flags & IFF_LOOPBACK) != 0) continue;
    const std::string label = own->ifa_name;  // A second address may be labelled "eth0:1".
    names.insert(label.substr(0, label.find(':')));
  }
  return names;
}

/// Whether the kernel routes packets from this interface on to another.
inline bool forwards_from(const std::string& interface) {
  const auto is_on = [](const std::string& setting) {
    int value = 0;
    std::ifstream("/proc/sys/net/" + setting + "/forwarding") >> value;
    return value != 0;
  };
  auto others = addressed_interfaces();
  others.erase(interface);
  return !others.empty() && (is_on("ipv4/conf/" + interface) || is_on("ipv6/conf/all"));
}

/// Refuses rules that would drop packets which their chain never sees.
inline void check_chain_sees_all(const XdpObject& object, const std::string& interface) {
  if (object.find_map(".rodata.hook") == nullptr) return;
  const bool is_input = object.names_in(".rodata.hook") == std::vector<std::string>{"input"};
  if (is_input ? !forwards_from(interface) : !addressed_interfaces().contains(interface)) return;
  throw Error(std::string("the rules are for packets ") +
              (is_input ? "to this host, but XDP would also filter those that it forwards"
                        : "that this host forwards, but XDP would also filter those to it") +
              "; give --every-packet if you want that");
}

}  // namespace innet::cli
