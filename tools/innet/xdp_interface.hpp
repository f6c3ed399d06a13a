#pragma once

#include <bpf/libbpf.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <utility>

#include "xdp_firewall.hpp"
#include "xdp_routing.hpp"

namespace innet::cli {

/// A network interface whose frames an XDP program of innet's can read.
class XdpInterface {
 public:
  explicit XdpInterface(std::string name)
      : name_(std::move(name)), index_(static_cast<int>(if_nametoindex(name_.c_str()))) {
    if (index_ == 0) throw Error("there is no such interface");
    ifreq request{};
    check_bpf(ask(SIOCGIFHWADDR, request), "its link type cannot be read");
    const auto type = request.ifr_hwaddr.sa_family;
    if (type != ARPHRD_ETHER && type != ARPHRD_LOOPBACK) {
      throw Error("its packets have no Ethernet header, so the program would misread them");
    }
  }

  /// Refuses rules that are for another interface, and a program whose input the card would change.
  void check_takes(const XdpObject& object, bool every_packet) const {
    std::array<char, IF_NAMESIZE> own{};  // Netfilter knows no alternative name.
    if_indextoname(static_cast<unsigned>(index_), own.data());
    check_compiled_for(object, own.data());
    if (!every_packet) check_chain_sees_all(object, own.data());
    if (!object.needs_vlan_tags() || !strips_vlan_tags()) return;
    const std::string harm = object.is_firewall() ? "hides which interface a frame is for"
                                                  : "changes frame.len, eth.type and vlan.id";
    throw Error("it strips VLAN tags, which " + harm + "; run ethtool -K " + name_ + " rxvlan off");
  }

  /// The caller owns the link.
  bpf_link* attach(const XdpObject& object, bool every_packet) const {
    check_takes(object, every_packet);
    if (bpf_link* const link = bpf_program__attach_xdp(object.program(), index_)) return link;
    const int code = errno;
    if (code == EBUSY || code == EEXIST) throw Error("it has an XDP program");
    const auto reason = reason_for_refusing(object);
    throw Error("cannot be attached to: " + (reason.empty() ? bpf_cause(code) : reason));
  }

 private:
  bool ask(unsigned long command, ifreq& request) const {
    name_.copy(request.ifr_name, IFNAMSIZ - 1);
    const int any = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool answered = ioctl(any, command, &request) == 0;
    close(any);
    return answered;
  }

  /// What a driver does not answer stays 0.
  template <class Answer>
  Answer ask_ethtool(std::uint32_t command) const {
    Answer answer{};
    answer.cmd = command;
    ifreq request{};
    request.ifr_data = reinterpret_cast<char*>(&answer);
    ask(SIOCETHTOOL, request);
    return answer;
  }

  /// A veth end has the flag, but hands a frame on as its peer sent it.
  bool strips_vlan_tags() const {
    return (ask_ethtool<ethtool_value>(ETHTOOL_GFLAGS).data & ETH_FLAG_RXVLAN) != 0 &&
           std::string(ask_ethtool<ethtool_drvinfo>(ETHTOOL_GDRVINFO).driver) != "veth";
  }

  /// The kernel gives its reason only to an attachment by netlink, and libbpf only prints it.
  std::string reason_for_refusing(const XdpObject& object) const {
    static std::array<char, 512> printed;
    printed = {};
    const auto earlier =
        libbpf_set_print([](libbpf_print_level, const char* format, va_list values) {
          return std::vsnprintf(printed.data(), printed.size(), format, values);
        });
    const int program = bpf_program__fd(object.program());
    if (bpf_xdp_attach(index_, program, XDP_FLAGS_UPDATE_IF_NOEXIST, nullptr) == 0) {
      bpf_xdp_detach(index_, 0, nullptr);
    }
    libbpf_set_print(earlier);
    const std::string text(printed.data());
    const std::string before = "Kernel error message: ";
    const auto start = text.find(before);
    if (start == std::string::npos) return {};
    return text.substr(start + before.size(), text.find('\n', start) - start - before.size());
  }

  std::string name_;
  int index_;
};

}  // namespace innet::cli
