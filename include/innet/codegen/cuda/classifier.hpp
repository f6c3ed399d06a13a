#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <innet/classify/image/image.hpp>
#include <innet/codegen/common/writer.hpp>
#include <innet/codegen/generated/cuda.hpp>

namespace innet::detail::cuda {

// targets/cuda/classifier.cu has these as plain numbers.
static_assert(classify::row_unit == 8 && classify::fold_size == 16 &&
              classify::rules_before_block == 1024 && sizeof(classify::Vector) == 32);

/// Writes an image, and the way through it with every offset as a constant.
class ClassifierWriter {
 public:
  /// `positions` is where the image has the answer for each rule's number, if that is another.
  ClassifierWriter(Writer& out, const classify::Image& image, std::size_t header_words,
                   std::optional<classify::Offset> positions)
      : out_(out),
        image_{{image.data()}},
        size_(image.size()),
        header_words_(header_words),
        positions_(positions) {}

  void run(const std::string& name) {
    out_.fill(generated::cuda_classifier_cu, {{"NAME", name},
                                              {"HEADER_WORDS", header_words_},
                                              {"TABLE_WORDS", size_ / 4},
                                              {"LOOK_UP", [&] { write_look_up(); }},
                                              {"PACKED_TABLES", [&] { write_packed_tables(); }}});
  }

 private:
  using Axis = classify::Axis;

  static std::string read(std::string_view table, std::uint32_t offset, const std::string& index) {
    return concat(table, "(tables + ", offset, "u, ", index, ")");
  }

  static std::string class_of(const Axis& axis) {
    const auto word = concat("header[", axis.words[0], "]");
    const auto direct = [&](unsigned w) {
      return read("narrow", axis.tables[w], concat("header[", axis.words[w], "] & 0xffff"));
    };
    switch (axis.kind) {
      case Axis::Kind::direct:
        return direct(0);
      case Axis::Kind::joined:
        return read("narrow", axis.tables[3],
                    concat(direct(0), " + ", direct(1), " + ", direct(2)));
      case Axis::Kind::strides: {
        const auto first = read("wide", axis.tables[0], concat(word, " >> 16"));
        const auto middle =
            read("wide", axis.tables[1], concat(first, " + (", word, " >> 8 & 255)"));
        return read("narrow", axis.tables[2], concat(middle, " + (", word, " & 255)"));
      }
      case Axis::Kind::search:
        break;
    }
    const auto value = concat("(", word, " & ", axis.mask, "u)");
    auto run = read("wide", axis.tables[0], concat(value, " >> ", axis.shift));
    for (auto level = axis.levels; level-- > 0;) {
      run = concat(level > 0 ? "8 * " : "",
                   read("advance", axis.tables[2 + level], concat(run, ", ", value)));
    }
    return read("wide", axis.tables[1], run);
  }

  void write_look_up() {
    classify::Offset next = 0;
    do {
      const auto& index = *image_.at<classify::Index>(next);
      out_.open("if (first == ~0u)");
      write_index(index);
      out_.close();
      next = index.next;
    } while (next != 0);
    if (positions_)
      out_.line("if (first != ~0u) first = ", read("wide", *positions_, "first"), ";");
  }

  void write_index(const classify::Index& index) {
    for (std::uint32_t a = 0; a < index.axis_count; ++a) {
      out_.line("const uint32_t class", a, " = ", class_of(image_.at<Axis>(index.axes)[a]), ";");
    }
    if (const auto& [axes, width, rows, rules] = index.shortcut; rows != 0) {
      const auto row =
          read("wide", rows, concat("class", axes[0], " * ", width, " + class", axes[1]));
      out_.line("first = static_cast<uint32_t>(static_cast<int16_t>(",
                read("narrow", rules, concat(row, " + class", axes[2])), "));");
      return;
    }
    out_.line("Vector left;");
    for (const auto& layer :
         std::span(image_.at<classify::Layer>(index.layers), index.layer_count)) {
      out_.line("left = vector_at(tables + ", layer.key_vectors, "u + sizeof(Vector) * class",
                layer.key, ");");
      for (std::uint32_t a = 0; a < index.axis_count; ++a) {
        if (a == layer.key) continue;
        const auto guide = layer.guides_before_block[a];
        out_.line("intersect(left, tables, ", layer.rows_before_block[a], "u, ",
                  guide == 0 ? concat("class", a)
                             : concat("unfold(left, tables, ", guide, "u, class", a, ")"),
                  ");");
      }
      out_.line("keep_first(first, left, tables);");
    }
  }

  void write_packed_tables() {
    constexpr std::size_t shortest_repeat = 3;
    const std::span words(image_.at<std::uint32_t>(0), size_ / 4);
    const auto repeats_at = [&](std::size_t first) {
      auto end = first;
      while (end < words.size() && words[end] == words[first]) ++end;
      return end - first;
    };
    std::string line;
    const auto put = [&](std::size_t number) {
      append(line, number);
      line += ',';
      if (line.size() > 84) out_.line(std::exchange(line, {}));
    };
    for (std::size_t first = 0, end = 0; first < words.size(); first = end) {
      while (end < words.size() && repeats_at(end) < shortest_repeat) ++end;
      const bool repeats = end == first;
      if (repeats) end += repeats_at(first);
      put(2 * (end - first) + (repeats ? 1 : 0));
      for (const auto word : words.subspan(first, repeats ? 1 : end - first)) put(word);
    }
    if (!line.empty()) out_.line(line);
  }

  Writer& out_;
  classify::ImageView image_;
  std::size_t size_;
  std::size_t header_words_;
  std::optional<classify::Offset> positions_;
};

}  // namespace innet::detail::cuda
