#pragma once

#include <array>
#include <optional>
#include <string_view>

#include <innet/core/api.hpp>
#include <innet/firewall/firewall.hpp>

/// An allow list and a block list, which go before a model.
namespace innet {

/// The classes that follow the model's in a program with lists, in the order of Access.
inline constexpr std::array<std::string_view, 2> list_classes{"allow-listed", "block-listed"};

/// Both lists as one. A packet is on the allow list if a rule of `allow` allows it. Otherwise it is
/// on the block list if a rule of `block` denies it. No policy of either counts: the entries with
/// `no_rule` are of the packets that are on neither list.
///
/// The block list's rules have the positions after the allow list's. Throws Error if a list tests
/// the state or an interface.
INNET_API Firewall join_lists(const std::optional<Firewall>& allow,
                              const std::optional<Firewall>& block);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/firewall/impl/lists.hpp>
#endif
