// Any text is refused with an Error, or gives rows, training data and devices that can be used.
#include <algorithm>
#include <sstream>

#include <innet/io/dataset.hpp>
#include <innet/io/devices.hpp>
#include <innet/io/rows.hpp>

#include "readers.hpp"
#include "support/short_cuts.hpp"
#include "support/streamed.hpp"
#include "target.hpp"

namespace rows_fuzzer {

using namespace innet;
using fuzz::accepts;
using fuzz::require;

/// Nothing if the text is refused.
std::optional<std::vector<double>> rows_in(const std::string& text, const Schema& schema,
                                           const std::optional<std::string>& label) {
  std::istringstream in(text);
  std::vector<double> all;
  const auto width = schema.features.size();
  const bool accepted = accepts([&] {
    RowReader reader(in, schema, label);
    for (std::vector<double> some; reader.read(some, 3);) {
      require(some.size() % width == 0 && some.size() <= 3 * width);
      require(reader.labels().size() == (label ? some.size() / width : 0));
      all.insert(all.end(), some.begin(), some.end());
    }
    for (const auto& note : reader.notes()) require(note.find('\n') == std::string::npos);
  });
  if (!accepted) return std::nullopt;
  for (std::size_t i = 0; i < all.size(); ++i) {
    require(schema.features[i % width].type.key(all[i]).has_value());
  }
  return all;
}

/// The same text as Windows saves it.
std::string with_crlf(const std::string& text) {
  std::string saved(text.starts_with(detail::byte_order_mark) ? "" : detail::byte_order_mark);
  for (const char c : text) saved += c == '\n' ? std::string("\r\n") : std::string(1, c);
  return saved;
}

void try_rows(const std::string& text) {
  static const Schema numbers{{{"a", FeatureType("i16")}, {"b"}}};
  static const Schema unnamed{{{"f0"}, {"f1"}}, false};
  static const Schema packets{
      {{"port", FeatureType("u16"), "l4.srcport"}, {"flags", FeatureType("u8"), "tcp.flags"}}};
  static const Schema words = [] {
    Schema schema{{{"a"}, {"b"}, {"a.1"}}};
    schema.features[0].categories = {"tcp", "NA", "-"};
    schema.features[1].categories = {"443", "443.0", "other"};
    schema.features[1].unseen = Unseen::other;
    return schema;
  }();
  rows_in(text, words, std::nullopt);
  const Schema& some = text.size() % 3 == 0 ? words : text.size() % 3 == 1 ? packets : numbers;
  require(support::streamed_rows(text, some, {2, 1 + text.size() / 8}).outcome ==
          support::streamed_rows(text, some, {}).outcome);
  for (const auto cell : detail::split(text, ','))
    require(support::short_cuts_on(std::string(cell), text[0]).is_right);
  rows_in(text, unnamed, "label");
  rows_in(text, packets, std::nullopt);
  const auto rows = rows_in(text, numbers, std::nullopt);
  if (!rows || text.find('\r') != std::string::npos) return;
  const auto again = rows_in(with_crlf(text), numbers, std::nullopt);
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  require(again && std::equal(rows->begin(), rows->end(), again->begin(), again->end(), same));
}

void try_dataset(const std::string& text, bool labelled) {
  std::istringstream in(text);
  accepts([&] {
    const Dataset data = read_dataset(in, {.labelled = labelled, .integers = labelled});
    require(data.size() > 0 && data.features() == data.schema().features.size());
    require(data.labels().size() == (labelled ? data.size() : 0));
    for (const auto label : data.labels()) require(!data.classes().at(label).empty());
  });
}

void try_devices(const std::string& text) {
  std::istringstream in(text);
  accepts([&] {
    const auto devices = read_devices(in);
    require(!devices.empty());
    for (const Device& device : devices) require(device.mac || !device.file.empty());
  });
}

}  // namespace rows_fuzzer

const fuzz::Target rows_target("rows", [](const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  rows_fuzzer::try_rows(text);
  rows_fuzzer::try_dataset(text, true);
  rows_fuzzer::try_dataset(text, false);
  rows_fuzzer::try_devices(text);
});
