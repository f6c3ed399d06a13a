#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

/// Seeded pipelines that come from no model. scripts/gpu uses them, so they need no other library.
namespace support {

/// Makes well-formed regressors of every ALU step and match kind. Fields are written again, read by
/// their own writers, and left unread. An odd seed keeps everything to 32 bits.
class PipelineMaker {
 public:
  explicit PipelineMaker(unsigned seed) : random_(seed), widest_(seed % 2 == 0 ? 64 : 32) {}

  innet::Pipeline run(unsigned steps = 30) {
    innet::Schema schema;
    for (const char* type : {"u8", "i5", "f32", "u1", "u20"}) {
      schema.features.push_back({type, innet::FeatureType(type)});
    }
    out_ = innet::detail::start_pipeline(schema);
    for (unsigned i = 0; i < steps; ++i) {
      auto& section = 3 * i < 2 * steps ? out_.ingress : out_.egress;
      section.push_back(below(3) == 0 ? innet::Step(table(i)) : innet::Step(alu()));
    }
    // A double shows only 53 bits, so a wide field also goes out cut to its lowest.
    for (innet::FieldId field = 0, end = fields(); field < end; ++field) {
      if (below(3) == 0 && field > 0) continue;
      out_.outputs.push_back({field, 0.5, -3});
      if (out_.fields[field].width <= 52) continue;
      out_.outputs.push_back({add_field(16)});
      out_.egress.emplace_back(
          innet::Alu{innet::Alu::Op::add, fields() - 1, innet::Operand::field(field)});
    }
    return out_;
  }

 private:
  std::uint32_t below(std::size_t size) { return static_cast<std::uint32_t>(random_() % size); }
  innet::FieldId fields() const { return innet::detail::to_index(out_.fields.size()); }

  /// Often at or near an end of the range.
  std::uint64_t value(unsigned width) {
    const auto all = innet::detail::low_bits(width);
    const auto bits = below(2) == 0 ? random_() : below(4);
    return (below(4) == 0 ? ~bits : bits) & all;
  }

  innet::FieldId add_field(unsigned width) {
    return innet::detail::add_field(out_, innet::detail::concat("f", fields()), width);
  }

  innet::FieldId target() {
    const auto old = below(fields());
    if (old >= out_.schema.features.size() && below(3) == 0) return old;
    return add_field(below(4) == 0 ? widest_ : 1 + below(below(2) == 0 ? 10 : widest_));
  }

  innet::Alu alu() {
    using innet::Operand;
    const auto operand = [&] {
      return below(4) == 0 ? Operand::constant(value(widest_)) : Operand::field(below(fields()));
    };
    innet::Alu step{static_cast<innet::Alu::Op>(below(9)), 0, operand(), operand(), operand()};
    if (step.op >= innet::Alu::Op::shift_left) {
      step.b = Operand::constant(below(below(8) == 0 ? 64 : widest_));
    }
    step.target = target();
    return step;
  }

  innet::Match match(std::uint32_t position, innet::Key key) {
    const unsigned width = out_.fields[key.field].width;
    auto mask = innet::detail::low_bits(width);
    if (key.kind == innet::MatchKind::prefix) mask ^= innet::detail::low_bits(below(width + 1));
    if (key.kind == innet::MatchKind::ternary) mask &= value(width) & random_();
    const auto one = value(width) & mask;
    const auto other = key.kind == innet::MatchKind::range ? value(width) : one;
    return {position, mask, std::min(one, other), std::max(one, other)};
  }

  innet::Table table(unsigned number) {
    innet::Table out{innet::detail::concat("t", number)};
    for (auto keys = below(2) == 0 ? 1 : below(5); keys > 0; --keys) {
      out.keys.push_back({below(fields()), static_cast<innet::MatchKind>(below(4))});
    }
    for (auto outputs = below(5); outputs > 0; --outputs) {
      const auto field = target();
      if (std::count(out.outputs.begin(), out.outputs.end(), field) == 0) {
        out.outputs.push_back(field);
      }
    }
    out.actions.resize(1 + below(20));
    for (auto& action : out.actions) {
      for (const auto field : out.outputs) action.push_back(value(out_.fields[field].width));
    }
    out.default_action = below(out.actions.size());
    out.entries.resize(out.keys.empty() ? 0 : below(40));
    for (auto& [matches, action] : out.entries) {
      action = below(out.actions.size());
      for (std::uint32_t k = 0; k < out.keys.size(); ++k) {
        if (out.keys[k].kind == innet::MatchKind::exact || below(8 * out.keys.size()) > 0) {
          matches.push_back(match(k, out.keys[k]));
        }
      }
    }
    return out;
  }

  std::mt19937_64 random_;
  unsigned widest_;
  innet::Pipeline out_;
};

/// A classifier of one ternary table on u16 features. Its entries are nodes of a binary trie.
inline innet::Pipeline trie_pipeline(unsigned features, std::size_t entries) {
  using namespace innet;
  Schema schema;
  Table table{"trie"};
  for (FieldId f = 0; f < features; ++f) {
    schema.features.push_back({detail::concat("x", f), FeatureType("u16")});
    table.keys.push_back({f, MatchKind::ternary});
  }
  auto pipeline = detail::start_pipeline(schema);
  table.outputs = {detail::add_field(pipeline, "label", 8)};
  pipeline.outputs = {{features}};
  for (std::uint64_t label = 0; label < 200; ++label) {
    pipeline.classes.push_back(detail::concat(label));
    table.actions.push_back({label});
  }
  std::mt19937 random(1);
  std::vector<std::vector<Match>> leaves(1);
  while (table.entries.size() < entries) {
    std::swap(leaves[random() % leaves.size()], leaves.back());
    auto node = leaves.back();
    const auto key = detail::to_index(random() % features);
    auto match = std::find_if(node.begin(), node.end(), [&](auto& m) { return m.key >= key; });
    if (match == node.end() || match->key != key) match = node.insert(match, {key, 0, 0, 0});
    if (match->mask == 0xffff) continue;
    leaves.pop_back();
    const auto bit = std::bit_floor(match->mask ^ 0xffff);
    match->mask |= bit;
    for (int side = 0; side < 2; ++side, match->low = match->high |= bit) {
      leaves.push_back(node);
      if (random() % 2 == 0) table.entries.push_back({node, detail::to_index(random() % 200)});
    }
  }
  std::reverse(table.entries.begin(), table.entries.end());  // Children go before parents.
  pipeline.ingress.emplace_back(std::move(table));
  return pipeline;
}

/// Random rows. Most lie on or beside a corner of some entry, as far as it is keyed on features.
inline std::vector<std::vector<double>> probing_rows(const innet::Pipeline& pipeline,
                                                     std::size_t count, unsigned seed) {
  const auto& features = pipeline.schema.features;
  const auto tables = innet::detail::tables_of(pipeline);
  std::mt19937_64 random(seed);
  std::vector<std::vector<double>> rows(count);
  for (auto& row : rows) {
    std::vector<std::uint64_t> keys(features.size());
    for (auto& key : keys) key = random() % 8 == 0 ? random() % 4 - 2 : random();
    const auto* table = tables.empty() ? nullptr : tables[random() % tables.size()];
    if (table != nullptr && !table->entries.empty()) {
      for (const auto& match : table->entries[random() % table->entries.size()].matches) {
        const auto field = table->keys[match.key].field;
        if (field >= keys.size()) continue;
        keys[field] = (keys[field] & ~match.mask) | (random() % 2 == 0 ? match.low : match.high);
        if (random() % 4 == 0) keys[field] += random() % 3 - 1;
      }
    }
    for (std::size_t f = 0; f < keys.size(); ++f) {
      const auto& type = features[f].type;
      row.push_back(type.value(static_cast<std::uint32_t>(keys[f]) & type.last_key()));
    }
  }
  return rows;
}

}  // namespace support
