// Any text is refused with an Error, or gives groups and addresses that can be used.
#include <cstdlib>

#include <innet/io/sinc/groups.hpp>
#include <innet/sinc/proxy.hpp>

#include "target.hpp"

const fuzz::Target sinc_groups_target("sinc_groups",
                                      [](const std::uint8_t* data, std::size_t size) {
                                        namespace sinc = innet::sinc;
                                        const std::string text(data, data + size);
                                        std::vector<sinc::Group> groups;
                                        sinc::Peer peer;
                                        try {
                                          if (text.starts_with('{')) {
                                            groups = sinc::detail::read_groups(text);
                                          } else {
                                            peer = sinc::parse_peer(text);
                                          }
                                        } catch (const innet::Error&) {
                                          return;
                                        }
                                        const sinc::IngressProxy proxy(groups);
                                        if (sinc::parse_peer(sinc::to_string(peer)) != peer)
                                          std::abort();
                                      });
