#pragma once

#include <memory>
#include <span>

#include <innet/classify/abv/build.hpp>
#include <innet/classify/rules.hpp>

/// The aggregated bit vector algorithm, as its GPU paper gives it. innet::Classifier is faster and
/// far smaller. See docs/reference/classifier.md.
namespace innet::abv {

struct Options {
  std::uint32_t aggregation = 10;  ///< A: how many rules one bit of an aggregate stands for.
  /// Rules that would need more bytes than this are refused. The need grows with their square.
  std::size_t memory = std::size_t{1} << 30U;
};

/// A trie for each of the first two fields. The others are checked rule by rule.
/// It copies cheaply, and many threads may classify at once.
class Classifier {
 public:
  explicit Classifier(const RuleSet& rules, const Options& options = {})
      : header_words_(rules.header_words()) {
    if (rules.fields().size() < 2) detail::fail("the paper's classifier needs two fields");
    if (options.aggregation == 0) detail::fail("the aggregation size must be at least 1");
    const detail::classify::AbvBuilder builder(rules, options.aggregation);
    if (builder.bytes() > options.memory) {
      detail::fail("the paper's classifier needs ", builder.bytes(), " bytes for these rules, and ",
                   options.memory, " are allowed; the tuned one needs far fewer");
    }
    image_ = std::make_shared<const detail::classify::Image>(builder.write());
  }

  /// The 32-bit words in a header.
  std::size_t header_words() const { return header_words_; }
  /// The bytes of its tables.
  std::size_t memory() const { return image_->size(); }

  /// The position of the first rule that matches, or `no_rule`.
  std::int32_t classify(std::span<const std::uint32_t> header) const {
    detail::check_batch(header.size(), header_words_, 1);
    return view().classify(header.data());
  }

  /// The same for headers that lie one after another.
  void classify(std::span<const std::uint32_t> headers, std::span<std::int32_t> rules) const {
    detail::check_batch(headers.size(), header_words_, rules.size());
    for (std::size_t i = 0; i < rules.size(); ++i) {
      rules[i] = view().classify(headers.data() + i * header_words_);
    }
  }

 private:
  friend struct detail::classify::Exported<Classifier>;
  using View = detail::classify::AbvView;

  View view() const { return {{image_->data()}}; }
  auto image() const { return image_; }

  std::size_t header_words_;
  std::shared_ptr<const detail::classify::Image> image_;
};

}  // namespace innet::abv
