#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/schema/detail/domain.hpp>

/// The UDP payloads of ML-NIC's requests and replies, as a generated data plane speaks them.
/// Decoding takes any bytes, and gives nothing for those that it could only misread.
/// See docs/reference/requests.md.
namespace innet::wire {

/// Bytes that are owned, and bytes that are not.
using Bytes = std::vector<std::uint8_t>;
using View = std::span<const std::uint8_t>;

/// `rest` is whatever follows the features, such as a sequence number. The reply carries it back.
/// It points into the payload.
struct Request {
  std::vector<double> row;
  View rest;
};

/// `rest` is whatever follows the result. It points into the payload.
struct Reply {
  Prediction prediction;
  View rest;
};

}  // namespace innet::wire

namespace innet::detail {

inline void append_big_endian(wire::Bytes& out, std::uint64_t value, std::size_t bytes) {
  while (bytes-- > 0) out.push_back(static_cast<std::uint8_t>(value >> (8 * bytes)));
}

/// Removes a number from the front of `in`, if it is long enough.
inline std::optional<std::uint64_t> take_big_endian(wire::View& in, std::size_t bytes) {
  if (in.size() < bytes) return std::nullopt;
  const auto value = big_endian(in.first(bytes));
  in = in.subspan(bytes);
  return value;
}

/// A key as it travels, in the low bytes of the result.
inline std::uint64_t wire_bits(const FeatureType& type, std::uint64_t key) {
  if (!type.is_float()) return type.is_signed() ? key - type.key(0).value() : key;
  const double value = type.value(key);
  return type.width() == 64 ? std::bit_cast<std::uint64_t>(value)
                            : std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

/// The inverse. Bits that no value of the type has give a result past its last key.
inline std::uint64_t wire_key(const FeatureType& type, std::uint64_t bits) {
  if (type.width() == 64) return type.key(std::bit_cast<double>(bits)).value();
  if (type.is_float())
    return type.key(std::bit_cast<float>(static_cast<std::uint32_t>(bits))).value();
  return type.is_signed() ? (bits + type.key(0).value()) & low_bits(8 * to_index(wire_bytes(type)))
                          : bits;
}

}  // namespace innet::detail

namespace innet::wire {

/// Throws Error for a value outside its feature's type or range.
inline Bytes encode_request(const Schema& schema, std::span<const double> row, View rest = {}) {
  detail::check_row_size(schema, row.size());
  Bytes payload;
  for (std::size_t f = 0; f < row.size(); ++f) {
    const FeatureType& type = schema.features[f].type;
    const auto key = detail::checked_key(schema.features[f], row[f]);
    detail::append_big_endian(payload, detail::wire_bits(type, key), detail::wire_bytes(type));
  }
  payload.insert(payload.end(), rest.begin(), rest.end());
  return payload;
}

/// Nothing if the payload is short, or a value is outside its feature's type or range.
inline std::optional<Request> decode_request(const Schema& schema, View payload) {
  Request request{{}, payload};
  request.row.reserve(schema.features.size());
  for (const Feature& feature : schema.features) {
    const auto bits = detail::take_big_endian(request.rest, detail::wire_bytes(feature.type));
    if (!bits) return std::nullopt;
    const auto key = detail::wire_key(feature.type, *bits);
    if (!detail::takes_key(feature, key)) return std::nullopt;
    request.row.push_back(feature.type.value(key));
  }
  return request;
}

/// A classifier's reply.
inline Bytes encode_reply(std::uint32_t label, View rest = {}) {
  Bytes payload;
  detail::append_big_endian(payload, label, 4);
  payload.insert(payload.end(), rest.begin(), rest.end());
  return payload;
}

/// A classifier's reply. Nothing if it is short.
inline std::optional<Reply> decode_reply(View payload) {
  const auto label = detail::take_big_endian(payload, 4);
  if (!label) return std::nullopt;
  return Reply{{static_cast<std::uint32_t>(*label)}, payload};
}

/// The reply of any pipeline, a regressor's too. Nothing if it is short, or is no class or score.
inline std::optional<Reply> decode_reply(const Pipeline& pipeline, View payload) {
  if (!pipeline.classes.empty()) {
    auto reply = decode_reply(payload);
    if (reply && reply->prediction.label >= pipeline.classes.size()) reply.reset();
    return reply;
  }
  Reply reply{{}, payload};
  for (const Output& output : pipeline.outputs) {
    const auto field = detail::take_big_endian(reply.rest, 8);
    if (!field || *field > detail::low_bits(pipeline.fields[output.field].width))
      return std::nullopt;
    reply.prediction.values.push_back(
        detail::apply_link(pipeline.link, detail::score_of(output, *field)));
  }
  return reply;
}

}  // namespace innet::wire
