#pragma once

#include <bit>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <innet/classify/image/image.hpp>
#include <innet/codegen/xdp/image.hpp>

namespace innet::detail::xdp {

/// docs/reference/xdp-rules.md lists these.
namespace limits {
inline constexpr Limit rule_bytes{std::size_t{256} << 20U, "bytes in an XDP program's rule tables"};
/// Each is a function, of which the kernel takes 256, and a large model needs some of those.
inline constexpr Limit rule_indexes{128, "indexes in an XDP program's rule tables"};
}  // namespace limits

// targets/xdp/lookup.h and rules.h have these as plain numbers.
static_assert(classify::row_unit == 8 && classify::fold_size == 16 && classify::most_axes == 64 &&
              classify::rules_before_block == 1024 && sizeof(classify::Vector) == 32);

/// The C array `rule_tables`.
class RuleTables {
 public:
  /// Gives the table and its mask, as arguments for targets/xdp/lookup.h. The kernel's verifier may
  /// think that a load goes `slack` bytes past the mask.
  std::string add(std::string_view table, std::size_t slack = 64) {
    const auto start = round_up(bytes_.size(), std::size_t{64});
    limits::rule_bytes.check(start + table.size());
    bytes_.resize(start);
    bytes_ += table;
    const auto mask = std::bit_ceil(table.size()) - 1;
    reach_ = std::max(reach_, start + mask + slack);
    return concat("t + ", start, ", ", mask);
  }

  std::size_t size() const { return reach_ + 1; }

  void write(Writer& out) const {
    out.line("static const u8 rule_tables[", size(), "] __attribute__((aligned(64), used)) =");
    write_bytes(out, bytes_);
  }

 private:
  std::string bytes_;
  std::size_t reach_ = 0;
};

template <class T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// Makes the statements that go through one index of a classifier's image, and leave the first rule
/// that matches in `first`. It copies out just the tables that they read.
class IndexLowering {
 public:
  /// `words` has a C expression for each word of a header.
  IndexLowering(const classify::Image& image, classify::Offset start,
                const std::vector<std::string>& words, RuleTables& tables)
      : image_{{image.data()}},
        index_(*image_.at<classify::Index>(start)),
        axes_(image_.at<Axis>(index_.axes), index_.axis_count),
        layers_(image_.at<classify::Layer>(index_.layers), index_.layer_count),
        words_(words),
        tables_(tables),
        starts_{index_.axes,           index_.layers, index_.shortcut.rows,
                index_.shortcut.rules, index_.next,   to_index(image.size())} {
    for (const Axis& axis : axes_) starts_.insert(std::begin(axis.tables), std::end(axis.tables));
    for (const auto& layer : layers_) starts_.insert({layer.key_vectors, layer.first_rules});
  }

  std::vector<std::string> run() && {
    for (std::uint32_t a = 0; a < axes_.size(); ++a) add(class_on(a), " = ", find_class(axes_[a]));
    if (const auto& [axes, width, rows, rules] = index_.shortcut; rows != 0) {
      const auto pair = concat(class_on(axes[0]), " * ", width, " + ", class_on(axes[1]));
      const auto cell = concat(read("wide", rows, pair), " + ", class_on(axes[2]));
      add("first = (u32)(short)", read("narrow", rules, cell));
    } else {
      for (const auto& layer : layers_) add_layer(layer);
    }
    return std::move(statements_);
  }

 private:
  using Axis = classify::Axis;

  template <class... Parts>
  void add(const Parts&... parts) {
    statements_.push_back(concat(parts..., ";"));
  }

  static std::string class_on(std::uint32_t axis) { return concat("h->class[", axis, "]"); }

  /// An image does not say how long a table is, but it ends before the next one starts.
  std::string_view table_at(classify::Offset start) const {
    return {image_.at<char>(start), *starts_.upper_bound(start) - start};
  }

  std::string read(std::string_view step, classify::Offset table, const std::string& arguments) {
    return concat(step, "(", tables_.add(table_at(table)), ", ", arguments, ")");
  }

  std::string find_class(const Axis& axis) {
    const auto direct = [&](unsigned w) {
      return read("narrow", axis.tables[w], words_[axis.words[w]]);
    };
    const auto& word = words_[axis.words[0]];
    switch (axis.kind) {
      case Axis::Kind::direct:
        return direct(0);
      case Axis::Kind::joined: {
        auto cell = direct(0);
        for (unsigned w = 1; w < 3 && axis.words[w] != axis.words[w - 1]; ++w)
          cell += " + " + direct(w);
        return read("narrow", axis.tables[3], cell);
      }
      case Axis::Kind::strides:
        add("run = ", read("wide", axis.tables[0], word + " >> 16"));
        add("run = ", read("wide", axis.tables[1], "run + (" + word + " >> 8 & 255)"));
        return read("narrow", axis.tables[2], "run + (" + word + " & 255)");
      case Axis::Kind::search:
        break;
    }
    add("run = ", read("wide", axis.tables[0], concat(word, " >> ", axis.shift)));
    for (auto level = axis.levels; level-- > 0;)
      add("run = ", level > 0 ? "8 * " : "",
          read("advance", axis.tables[2 + level], "run, " + word));
    return read("wide", axis.tables[1], "run");
  }

  void add_layer(const classify::Layer& layer) {
    // With one axis, as for a list of IPv4 prefixes, the class alone tells the rule.
    if (axes_.size() == 1)
      return add("first = earlier(first, ", read("wide", layer.first_rules, class_on(0)), ")");
    // The key's vectors and the blocks are one table. The first class is in the first block.
    const auto block = image_.at<classify::Vector>(layer.key_vectors)->words[7];
    const auto first = block - layer.key_vectors;
    const std::size_t last_vector = std::size_t{classify::row_unit} << 16U;
    add("start_layer(&left, ", tables_.add(table_at(layer.key_vectors), first + last_vector + 64),
        ", ", class_on(layer.key), ", ", first, ", ", block, ")");
    for (std::uint32_t a = 0; a < axes_.size(); ++a) {
      if (a == layer.key) continue;
      const auto guide = layer.guides_before_block[a];
      add("intersect(&left, ", layer.rows_before_block[a], ", ",
          guide == 0 ? class_on(a) : concat("unfold(&left, ", guide, ", ", class_on(a), ")"), ")");
    }
    add("first = earlier(first, first_left(&left))");
  }

  classify::ImageView image_;
  const classify::Index& index_;
  std::span<const Axis> axes_;
  std::span<const classify::Layer> layers_;
  const std::vector<std::string>& words_;
  RuleTables& tables_;
  std::set<classify::Offset> starts_;  ///< Of every table, and of what follows the last.
  std::vector<std::string> statements_;
};

}  // namespace innet::detail::xdp
