#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/classify/image/bits_pool.hpp>
#include <innet/classify/image/blocks.hpp>
#include <innet/classify/image/image.hpp>
#include <innet/classify/image/joined.hpp>
#include <innet/classify/image/run_table.hpp>

namespace innet::detail::classify {

/// Works out one layer's blocks, and then writes them.
class LayerBuilder {
 public:
  LayerBuilder(const Boxes& boxes, const std::vector<Dimension>& dimensions, const Share& share)
      : boxes_(boxes),
        dimensions_(dimensions),
        layer_{share.key, 0, 0, {}, {}},
        blocks_(pack_blocks(dimensions[share.key], share.boxes)) {
    Sweeper sweeper;
    for (const Block& block : blocks_) contents_.push_back(find_contents(block, sweeper));
    for (std::uint32_t d = 0; d < dimensions.size(); ++d) {
      layer_.rows_before_block[d] = place_before_block(&Contents::rows, d);
      layer_.guides_before_block[d] = place_before_block(&Contents::guides, d);
    }
  }

  /// False if a block has more vectors than its rows can tell apart.
  bool is_writable() const {
    return std::all_of(contents_.begin(), contents_.end(), [](const Contents& contents) {
      return contents.vectors.size() * sizeof(Vector) <= std::size_t{row_unit} << 16U;
    });
  }

  std::size_t bytes() const {
    const auto classes = dimensions_[layer_.key].classes;
    std::size_t bytes = whole_lines<Vector>(classes) + whole_lines<std::int32_t>(classes);
    for (const Contents& contents : contents_) {
      bytes += bytes_before_block_ + whole_lines<Vector>(contents.vectors.size());
    }
    return bytes;
  }

  /// It frees each block's memory as it goes.
  Layer write(Image& image) && {
    layer_.key_vectors = image.add<Vector>(dimensions_[layer_.key].classes);
    Sweeper sweeper;
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      const Offset offset = write_block(image, blocks_[b], std::exchange(contents_[b], {}));
      write_keys(image.at<Vector>(layer_.key_vectors), blocks_[b], offset, sweeper);
    }
    layer_.first_rules = write_first_rules(image);
    return layer_;
  }

 private:
  /// Longer rows are folded. They belong to single words, whose few runs fold to a 16-bit size.
  static constexpr std::uint32_t longest_plain_row = most_joined_classes;

  /// The tables are by dimension, and empty where there is none.
  struct Contents {
    std::vector<Bits> vectors;
    std::vector<RunTable> rows;
    std::vector<RunTable> guides;
  };

  template <class T>
  static std::size_t whole_lines(std::size_t count) {
    return round_up(count * sizeof(T), Image::line_bytes);
  }

  static Vector vector_of(const Bits& bits, std::uint32_t last_word) {
    Vector vector{};
    std::copy(bits.begin(), bits.end(), vector.words);
    vector.words[7] = last_word;
    return vector;
  }

  Contents find_contents(const Block& block, Sweeper& sweeper) const {
    Contents contents{
        {}, std::vector<RunTable>(dimensions_.size()), std::vector<RunTable>(dimensions_.size())};
    BitsPool<Bits> pool;
    for (std::size_t d = 0; d < dimensions_.size(); ++d) {
      if (d == layer_.key) continue;
      RunTable row{round_up(dimensions_[d].classes, fold_size)};
      sweeper.run(dimensions_[d], block.boxes, {0, dimensions_[d].classes},
                  [&](std::uint32_t first, const Bits& bits) {
                    row.runs.push_back({first, pool.id(bits)});
                  });
      if (row.size > longest_plain_row) {
        contents.guides[d] = fold(row, fold_size, contents.rows[d]);
      } else {
        contents.rows[d] = std::move(row);
      }
    }
    contents.vectors = pool.take();
    contents.vectors.shrink_to_fit();
    return contents;
  }

  /// Reserves room before every block for the largest of these tables. Returns 0 if all are empty.
  Offset place_before_block(std::vector<RunTable> Contents::*tables, std::uint32_t dimension) {
    std::uint64_t size = 0;
    for (const Contents& contents : contents_)
      size = std::max(size, (contents.*tables)[dimension].size);
    bytes_before_block_ += to_index(whole_lines<std::uint16_t>(size));
    return size == 0 ? 0 : bytes_before_block_;
  }

  Offset write_block(Image& image, const Block& block, const Contents& contents) const {
    image.add<std::byte>(bytes_before_block_);
    const Offset offset = image.add<Vector>(contents.vectors.size());
    std::transform(contents.vectors.begin(), contents.vectors.end(), image.at<Vector>(offset),
                   [](const Bits& bits) { return vector_of(bits, ~0U); });
    auto* const rules = image.at<std::int32_t>(offset - rules_before_block);
    std::fill_n(rules, 256, no_rule);
    std::transform(block.boxes.begin(), block.boxes.end(), rules,
                   [&](std::uint32_t box) { return boxes_.rule[box]; });
    for (std::size_t d = 0; d < dimensions_.size(); ++d) {
      contents.rows[d].fill(image.at<std::uint16_t>(offset - layer_.rows_before_block[d]),
                            sizeof(Vector) / row_unit);
      contents.guides[d].fill(image.at<std::uint16_t>(offset - layer_.guides_before_block[d]));
    }
    return offset;
  }

  void write_keys(Vector* keys, const Block& block, Offset offset, Sweeper& sweeper) const {
    auto last = block.classes.first;
    const auto repeat_until = [&](std::uint32_t end) {
      if (end > last) std::fill(keys + last + 1, keys + end, keys[last]);
      last = end;
    };
    sweeper.run(dimensions_[layer_.key], block.boxes, block.classes,
                [&](std::uint32_t first, const Bits& bits) {
                  repeat_until(first);
                  keys[first] = vector_of(bits, offset);
                });
    repeat_until(block.classes.end);
  }

  Offset write_first_rules(Image& image) const {
    const auto classes = dimensions_[layer_.key].classes;
    const Offset offset = image.add<std::int32_t>(classes);
    const Vector* const keys = image.at<Vector>(layer_.key_vectors);
    std::transform(keys, keys + classes, image.at<std::int32_t>(offset), [&](const Vector& key) {
      unsigned w = 0;
      while (key.words[w] == 0) ++w;
      const auto* const rules = image.at<std::int32_t>(key.words[7] - rules_before_block);
      return rules[32 * w + lowest_bit(key.words[w])];
    });
    return offset;
  }

  const Boxes& boxes_;
  const std::vector<Dimension>& dimensions_;
  Layer layer_;
  std::vector<Block> blocks_;
  std::vector<Contents> contents_;
  Offset bytes_before_block_ = rules_before_block;
};

}  // namespace innet::detail::classify
