#pragma once

#include <cstdint>

#include <innet/classify/image/boxes.hpp>
#include <innet/classify/image/layout.hpp>

/// The image of the paper's classifier, and the way through it, on the host and on a GPU alike.
namespace innet::detail::classify {

struct TrieNode {
  std::uint32_t children[2];  ///< 0 for none.
  Offset vectors;             ///< Of the longest prefix so far: its aggregate, then its bit vector.
};

struct Trie {
  Offset nodes;
  std::uint32_t last_word;  ///< Of its field, in a header.
  std::uint32_t width;
};

/// At the start of the image.
struct AbvTables {
  Trie tries[2];
  std::uint32_t aggregation;
  std::uint32_t aggregate_words;
  std::uint32_t boxes;
  std::uint32_t other_words;  ///< Those after the tries' two fields.
  Offset spans;               ///< For each box, on the other words.
  Offset masks;               ///< For each of the other words.
  Offset rules;               ///< For each box.
};

struct AbvView : BytesView {
  /// The aggregate of the header's longest prefix in one trie. Its bit vector follows.
  INNET_DETAIL_HOST_DEVICE const std::uint64_t* vectors(const Trie& trie,
                                                        const std::uint32_t* header) const {
    const auto* const nodes = at<TrieNode>(trie.nodes);
    const TrieNode* node = nodes;
    for (auto bit = trie.width; bit-- > 0;) {
      const auto child = node->children[header[trie.last_word - bit / 32] >> (bit % 32) & 1U];
      if (child == 0) break;
      node = nodes + child;
    }
    return at<std::uint64_t>(node->vectors);
  }

  /// The number of the first rule that matches, or -1.
  INNET_DETAIL_HOST_DEVICE std::int32_t classify(const std::uint32_t* header) const {
    const AbvTables& tables = *at<AbvTables>(0);
    const auto* const source = vectors(tables.tries[0], header);
    const auto* const destination = vectors(tables.tries[1], header);
    const auto words = tables.aggregate_words;
    for (std::uint32_t word = 0; word < words; ++word) {
      for (auto parts = source[word] & destination[word]; parts != 0; parts &= parts - 1) {
        const auto first = (64 * word + lowest_bit(parts)) * tables.aggregation;
        const auto rule = search_part(first, source + words, destination + words, header);
        if (rule >= 0) return rule;
      }
    }
    return -1;
  }

 private:
  /// Intersects the bits that one bit of an aggregate stands for.
  INNET_DETAIL_HOST_DEVICE std::int32_t search_part(std::uint32_t first,
                                                    const std::uint64_t* source,
                                                    const std::uint64_t* destination,
                                                    const std::uint32_t* header) const {
    const AbvTables& tables = *at<AbvTables>(0);
    const auto left = tables.boxes - first;
    const auto end = first + (left < tables.aggregation ? left : tables.aggregation);
    for (; first < end; first = (first / 64 + 1) * 64) {
      auto both = (source[first / 64] & destination[first / 64]) >> (first % 64);
      for (; both != 0 && first + lowest_bit(both) < end; both &= both - 1) {
        const auto box = first + lowest_bit(both);
        if (others_match(box, header)) return at<std::int32_t>(tables.rules)[box];
      }
    }
    return -1;
  }

  INNET_DETAIL_HOST_DEVICE bool others_match(std::size_t box, const std::uint32_t* header) const {
    const AbvTables& tables = *at<AbvTables>(0);
    const auto* const spans = at<Span>(tables.spans) + box * tables.other_words;
    for (std::uint32_t w = 0; w < tables.other_words; ++w) {
      const auto word = header[tables.tries[1].last_word + 1 + w];
      const auto value = word & at<std::uint32_t>(tables.masks)[w];
      if (value < spans[w].low || value > spans[w].high) return false;
    }
    return true;
  }
};

}  // namespace innet::detail::classify
