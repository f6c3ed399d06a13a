#pragma once

#include <optional>
#include <vector>

#include <innet/pipeline/analysis/layers.hpp>
#include <innet/pipeline/graph/survivors.hpp>
#include <innet/verify/common/dataflow.hpp>

/// Reads the path mapping's searches from the steps themselves, since the verifier trusts no graph.
namespace innet::detail {

/// Nothing unless `id` is `a & b & ...`, where each is an output of a feature's table.
inline std::optional<passes::PathWord> read_word(const Dataflow& flow, Dataflow::Id id) {
  passes::PathWord word;
  for (bool more = true; more; id = flow[id].a) {
    more = flow[id].is(Alu::Op::bit_and);
    const auto vector = more ? flow[id].b : id;
    if (flow[vector].kind != Dataflow::Kind::output) return std::nullopt;
    if (!flow.reads_feature(flow.lookup(flow[vector].a))) return std::nullopt;
    word.vectors.insert(flow[vector].field);
    word.width = std::min({word.width, flow.width(id), flow.width(vector)});
  }
  return word;
}

/// The words, if `id` is `w0 ? first_set(w0) : w1 ? first_set(w1) + 64 : ...` and every step of
/// that has one width. Otherwise none.
inline std::vector<passes::PathWord> read_search(const Dataflow& flow, Dataflow::Id id) {
  const auto width = flow.width(id);
  const auto is = [&](Dataflow::Id x, Alu::Op op) {
    return flow[x].is(op) && flow.width(x) == width;
  };
  std::vector<passes::PathWord> words;
  for (bool more = true; more; id = flow[id].c) {
    more = is(id, Alu::Op::select);
    auto found = more ? flow[id].b : id;
    if (!words.empty()) {
      const auto& offset = flow[flow[found].b];
      if (!is(found, Alu::Op::add) || offset.kind != Dataflow::Kind::constant ||
          offset.largest != 64 * words.size()) {
        return {};
      }
      found = flow[found].a;
    }
    if (!is(found, Alu::Op::first_set) || (more && flow[id].a != flow[found].a)) return {};
    const auto word = read_word(flow, flow[found].a);
    if (!word) return {};
    words.push_back(*word);
  }
  return words;
}

/// A pipeline in layers with the same outputs on every input, whose tables are keyed on the path
/// vectors. Nothing if it has none.
inline std::optional<Pipeline> restate_searches(const Dataflow& flow) {
  std::optional<Pipeline> out;
  std::map<FieldId, std::uint64_t> always_set;
  const auto steps = steps_of(flow.pipeline());
  for (std::uint32_t n = 0, lookup = 0; n < steps.size(); ++n) {
    if (!std::holds_alternative<Table>(*steps[n])) continue;
    const auto& keys = flow.lookup(lookup++).keys;
    const auto words =
        keys.size() == 1 ? read_search(flow, keys[0]) : std::vector<passes::PathWord>();
    if (words.empty()) continue;
    if (!out) always_set = passes::bits_always_set(tables_of(out.emplace(flow.pipeline())));
    Step& step = n < out->ingress.size() ? out->ingress[n] : out->egress[n - out->ingress.size()];
    passes::key_on_vectors(std::get<Table>(step), flow.width(keys[0]), words, always_set);
  }
  if (out) passes::drop_unread(*out, out->fields.size());
  // In layers, a vector has one writer, so the table reads what the search did.
  return out && find_layers(*out, out->fields.size()) ? std::move(out) : std::nullopt;
}

}  // namespace innet::detail
