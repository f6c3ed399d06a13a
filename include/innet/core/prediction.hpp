#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include <innet/core/device.hpp>

namespace innet {

/// What a model or a pipeline answers for one row.
struct Prediction {
  std::uint32_t label = 0;       ///< A classifier's answer: a position in its class list.
  std::vector<double> values{};  ///< A regressor's answer. Empty for a classifier.
  std::uint8_t confidence = 0;   ///< In whole percent, from a pipeline that has one.
};

/// The function from a regressor's score to its value. It runs on the host, after the tables.
enum class Link { identity, exp, sigmoid, softplus, signed_square, relu, tanh };

namespace detail {

INNET_DETAIL_HOST_DEVICE inline double apply_link(Link link, double score) {
  switch (link) {
    case Link::exp:
      return std::exp(score);
    case Link::sigmoid:
      return 1 / (1 + std::exp(-score));
    case Link::softplus:
      return std::log1p(std::exp(score));
    case Link::signed_square:
      return score * std::abs(score);
    case Link::relu:
      return score > 0 ? score : 0;
    case Link::tanh:
      return std::tanh(score);
    case Link::identity:
      break;
  }
  return score;
}

/// By the value of Link.
inline constexpr std::array<std::string_view, 7> link_names{
    "identity", "exp", "sigmoid", "softplus", "signed_square", "relu", "tanh"};

}  // namespace detail
}  // namespace innet
