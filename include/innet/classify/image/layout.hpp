#pragma once

#include <cstddef>
#include <cstdint>

#include <innet/core/device.hpp>

/// The tuned classifier's tables are one image, with offsets in place of pointers, so that a copy
/// works anywhere. This is its layout, and the plain way through it, which a GPU takes too.
/// docs/reference/classifier.md explains the method.
namespace innet::detail::classify {

using Offset = std::uint32_t;  ///< In bytes, from the start of the image.

inline constexpr std::uint32_t most_axes = 64;
inline constexpr std::uint32_t most_layers = 8;
inline constexpr std::uint32_t block_boxes = 224;

/// A bit for each box of a block, by priority. The last word holds the block's offset in the key
/// axis's vectors, and all ones in the others. So an intersection keeps it, and is never empty.
struct alignas(32) Vector {
  std::uint32_t words[8];
};

/// A block's offset points at its vectors. Just before them is a table from bit to rule number.
inline constexpr Offset rules_before_block = 256 * sizeof(std::int32_t);
/// A row gives a vector's offset within its block in units of 8 bytes, which x86 scales for free.
inline constexpr Offset row_unit = 8;

inline constexpr std::uint32_t fold_size = 16;

/// Stands for an answer that is yet to be found. No rule has this number.
inline constexpr std::uint32_t undecided = 1U << 31U;

/// How much time building may take, for the sake of classifying faster.
enum class Effort {
  least,  ///< The class of a word of over 16 bits is found by a search.
  usual,  ///< Such a word gets direct tables instead, if they are small.
  most,   ///< As `usual`, and a Shortcut is built if it fits.
};

/// How the class of a header in one dimension is found.
struct Axis {
  enum class Kind : std::uint32_t {
    direct,   ///< tables[0], by a word of up to 16 bits.
    joined,   ///< tables[3], by the sum of tables[0..2], each by such a word. Of two words,
              ///< the second is named twice, and tables[2] is all zeros.
    strides,  ///< tables[0..2], by 16, 8 and 8 bits of a word. Each gives the row of the next.
    search,  ///< tables[0], by `word >> shift`, gives a run no later than the word's. tables[1] has
             ///< the class of each run, and tables[2 + k] the value before every 8^k-th.
  };
  static constexpr std::uint32_t most_levels = 6;

  Kind kind;
  std::uint32_t words[3];
  std::uint32_t mask;  ///< `mask`, `shift` and `levels` are for Kind::search only.
  std::uint32_t shift;
  std::uint32_t levels;
  Offset tables[2 + most_levels];
};

/// A subset of the boxes, so chosen that those in any one class of the key axis fit in one block.
struct Layer {
  std::uint32_t key;
  Offset key_vectors;  ///< One for each class.
  Offset first_rules;  ///< For each class, the first rule that it is in, or -1.
  /// For each other axis, how far before a block its row starts. A row maps a class to a vector.
  Offset rows_before_block[most_axes];
  /// For each other axis, how far before a block its guide starts, or 0 if it has none. A long row
  /// is stored as pieces of `fold_size` classes, without repeats. The guide locates each piece.
  Offset guides_before_block[most_axes];
};

/// The first rule for every class on each of three axes, so that no layer need be searched.
struct Shortcut {
  std::uint32_t axes[3];
  std::uint32_t width;  ///< The classes on the second axis.
  Offset rows;   ///< For each pair of classes on the first two, where a row of `rules` starts.
  Offset rules;  ///< In each row, one for each class on the third.
};

/// The tables for some of the boxes. An image is a chain of these, by priority, from offset 0.
struct Index {
  Offset next;  ///< 0 for none.
  std::uint32_t axis_count;
  std::uint32_t layer_count;
  std::uint32_t layer_bytes;
  Offset axes;
  Offset layers;
  Shortcut shortcut;  ///< All zeros for none. Only the sole index of an image has one.
};

/// A trivially copyable reference to an image.
struct BytesView {
  const std::byte* bytes;

  template <class T>
  INNET_DETAIL_HOST_DEVICE const T* at(Offset offset) const {
    return reinterpret_cast<const T*>(bytes + offset);
  }
};

struct ImageView : BytesView {
  INNET_DETAIL_HOST_DEVICE std::uint32_t class_of(const Axis& axis,
                                                  const std::uint32_t* header) const {
    const auto word = header[axis.words[0]];
    const auto narrow = [&](unsigned table, std::uint32_t i) -> std::uint32_t {
      return at<std::uint16_t>(axis.tables[table])[i];
    };
    const auto wide = [&](unsigned table, std::uint32_t i) {
      return at<std::uint32_t>(axis.tables[table])[i];
    };
    const auto direct = [&](unsigned w) { return narrow(w, header[axis.words[w]] & 0xffffU); };
    switch (axis.kind) {
      case Axis::Kind::direct:
        return direct(0);
      case Axis::Kind::joined:
        return narrow(3, direct(0) + direct(1) + direct(2));
      case Axis::Kind::strides:
        return narrow(2, wide(1, wide(0, word >> 16U) + (word >> 8U & 255U)) + (word & 255U));
      case Axis::Kind::search:
        break;
    }
    const auto value = word & axis.mask;
    auto run = wide(0, value >> axis.shift);
    for (auto level = axis.levels; level-- > 0;) {
      const auto* const after = at<std::uint32_t>(axis.tables[2 + level]) + run + 1;
      for (unsigned i = 0; i < 8; ++i) run += after[i] < value ? 1U : 0U;
      if (level > 0) run *= 8;
    }
    return wide(1, run);
  }

  /// Calls `visit` with the rules that match, in ascending order within each layer. When it
  /// returns true, the rest of that layer is passed over, and so are later indexes.
  template <class Visit>
  INNET_DETAIL_HOST_DEVICE void visit_matches(const std::uint32_t* header, Visit visit) const {
    bool satisfied = false;
    Offset next = 0;
    do {
      const Index& index = *at<Index>(next);
      const auto axes = index.axis_count;
      std::uint32_t classes[most_axes];
      for (std::uint32_t a = 0; a < axes; ++a) {
        classes[a] = class_of(at<Axis>(index.axes)[a], header);
      }
      for (std::uint32_t l = 0; l < index.layer_count; ++l) {
        const Layer& layer = at<Layer>(index.layers)[l];
        satisfied = visit_block(intersect(layer, classes, axes), visit) || satisfied;
      }
      next = index.next;
    } while (next != 0 && !satisfied);
  }

  /// The first rule that matches, or -1.
  INNET_DETAIL_HOST_DEVICE std::int32_t classify(const std::uint32_t* header) const {
    const Index& index = *at<Index>(0);
    if (const Shortcut& shortcut = index.shortcut; shortcut.rows != 0) {
      const auto on = [&](unsigned i) {
        return class_of(at<Axis>(index.axes)[shortcut.axes[i]], header);
      };
      const auto row = at<std::uint32_t>(shortcut.rows)[on(0) * shortcut.width + on(1)];
      return at<std::int16_t>(shortcut.rules)[row + on(2)];
    }
    auto first = ~0U;
    visit_matches(header, [&](std::uint32_t rule) {
      first = rule < first ? rule : first;
      return true;
    });
    return static_cast<std::int32_t>(first);
  }

 private:
  INNET_DETAIL_HOST_DEVICE Vector intersect(const Layer& layer, const std::uint32_t* classes,
                                            std::uint32_t axes) const {
    Vector left = at<Vector>(layer.key_vectors)[classes[layer.key]];
    const Offset block = left.words[7];
    for (std::uint32_t a = 0; a < axes; ++a) {
      if (a == layer.key) continue;
      auto in_row = classes[a];
      if (const Offset guide = layer.guides_before_block[a]; guide != 0) {
        in_row = at<std::uint16_t>(block - guide)[in_row / fold_size] + in_row % fold_size;
      }
      const auto place = at<std::uint16_t>(block - layer.rows_before_block[a])[in_row];
      const Vector other = *at<Vector>(block + place * row_unit);
      for (unsigned w = 0; w < 8; ++w) left.words[w] &= other.words[w];
    }
    return left;
  }

  INNET_DETAIL_CALLS_EITHER
  template <class Visit>
  INNET_DETAIL_HOST_DEVICE bool visit_block(const Vector& left, Visit& visit) const {
    const auto* const rules = at<std::uint32_t>(left.words[7] - rules_before_block);
    for (unsigned w = 0; w < 7; ++w) {
      for (auto bits = left.words[w]; bits != 0; bits &= bits - 1) {
        if (visit(rules[32 * w + lowest_bit(bits)])) return true;
      }
    }
    return false;
  }
};

}  // namespace innet::detail::classify
