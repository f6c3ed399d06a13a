#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include <innet/classify/abv/layout.hpp>
#include <innet/classify/image/image.hpp>

namespace innet::detail::classify {

/// Makes the image of the paper's classifier, from rules of at least two fields.
class AbvBuilder {
 public:
  AbvBuilder(const RuleSet& rules, std::uint32_t aggregation)
      : rules_(rules),
        boxes_(boxes_of(rules)),
        aggregation_(aggregation),
        aggregate_words_(((boxes_.size() + aggregation - 1) / aggregation + 63) / 64),
        words_(aggregate_words_ + (boxes_.size() + 63) / 64),
        tries_{plan_trie(0), plan_trie(1)} {}

  /// No less than the image will take.
  std::size_t bytes() const {
    std::size_t bytes = 16 * Image::line_bytes + boxes_.widths.size() * sizeof(std::uint32_t) +
                        boxes_.spans.size() * sizeof(Span) + boxes_.size() * sizeof(std::int32_t);
    for (const auto& nodes : tries_) {
      bytes += nodes.size() * sizeof(TrieNode) + vector_count(nodes) * words_ * 8;
    }
    return bytes;
  }

  Image write() const {
    Image image;
    image.expect(bytes());
    image.add<AbvTables>(1);
    const Trie source = write_trie(image, 0, 0);
    const Trie destination = write_trie(image, 1, source.last_word + 1);
    const auto first_other = destination.last_word + 1;
    std::vector<Span> spans;
    for (std::size_t box = 0; box < boxes_.size(); ++box) {
      spans.insert(spans.end(), boxes_[box].begin() + first_other, boxes_[box].end());
    }
    std::vector<std::uint32_t> masks;
    for (auto word = first_other; word < boxes_.widths.size(); ++word) {
      masks.push_back(to_index(low_bits(boxes_.widths[word])));
    }
    const AbvTables tables{{source, destination},      aggregation_,
                           to_index(aggregate_words_), to_index(boxes_.size()),
                           to_index(masks.size()),     image.add(spans),
                           image.add(masks),           image.add(boxes_.rule)};
    *image.at<AbvTables>(0) = tables;
    return image;
  }

 private:
  /// A node comes after its parent.
  struct Node {
    std::uint32_t parent = 0;
    std::array<std::uint32_t, 2> children{};
    std::vector<std::uint32_t> boxes{};  ///< Those with exactly this prefix.
  };

  static std::size_t vector_count(const std::vector<Node>& nodes) {
    const auto is_prefix = [](const Node& node) { return !node.boxes.empty(); };
    return 1 + static_cast<std::size_t>(std::count_if(nodes.begin() + 1, nodes.end(), is_prefix));
  }

  std::vector<Node> plan_trie(std::size_t field) const {
    const unsigned width = rules_.fields()[field].width;
    std::vector<Node> nodes(1);
    for (std::uint32_t box = 0; box < boxes_.size(); ++box) {
      const auto range = rules_[static_cast<std::size_t>(boxes_.rule[box])][field];
      for_each_prefix(range, width, [&](Uint128 value, unsigned length) {
        std::uint32_t node = 0;
        for (unsigned bit = width; bit-- > width - length;) {
          const auto side = static_cast<std::size_t>(value >> bit & 1U);
          if (nodes[node].children[side] == 0) {
            nodes[node].children[side] = to_index(nodes.size());
            nodes.push_back({node});
          }
          node = nodes[node].children[side];
        }
        nodes[node].boxes.push_back(box);
      });
    }
    return nodes;
  }

  Trie write_trie(Image& image, std::size_t field, std::uint32_t first_word) const {
    const auto& nodes = tries_[field];
    Offset next = image.add<std::uint64_t>(vector_count(nodes) * words_);
    std::vector<TrieNode> written;
    for (const auto& [parent, children, boxes] : nodes) {
      const bool is_root = written.empty();
      written.push_back({{children[0], children[1]}, is_root ? next : written[parent].vectors});
      if (!is_root && boxes.empty()) continue;
      auto* const aggregate = image.at<std::uint64_t>(next);
      if (!is_root) std::copy_n(image.at<std::uint64_t>(written.back().vectors), words_, aggregate);
      for (const auto box : boxes) {
        aggregate[box / aggregation_ / 64] |= std::uint64_t{1} << (box / aggregation_ % 64);
        aggregate[aggregate_words_ + box / 64] |= std::uint64_t{1} << (box % 64);
      }
      written.back().vectors = next;
      next += to_index(words_ * 8);
    }
    const RuleField& own = rules_.fields()[field];
    return {image.add(written), first_word + words_in(own) - 1, own.width};
  }

  const RuleSet& rules_;
  Boxes boxes_;
  std::uint32_t aggregation_;
  std::size_t aggregate_words_;
  std::size_t words_;  ///< Of an aggregate and a bit vector together.
  std::array<std::vector<Node>, 2> tries_;
};

}  // namespace innet::detail::classify
