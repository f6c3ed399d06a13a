#pragma once

#include <deque>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>

#include <innet/core/watch.hpp>
#include <innet/driver/input.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/firewall.hpp>
#include <innet/io/model.hpp>
#include <innet/io/onnx/wire.hpp>
#include <innet/io/profile.hpp>
#include <innet/io/rows.hpp>
#include <innet/io/rows/frame_rows.hpp>
#include <innet/io/rules/rule_parser.hpp>
#include <innet/io/text/file.hpp>
#include <innet/io/text/pipe.hpp>
#include <innet/models/detail/wider_schema.hpp>

namespace innet {
namespace detail {

/// Reads a source a block at a time, so that its start can be looked at even if it is a pipe.
class BlockBuffer : public std::streambuf {
 public:
  /// `packing` names the compression that `source` undoes, if any.
  explicit BlockBuffer(std::streambuf& source, std::string_view packing = "")
      : source_(source), packing_(packing) {
    refill();
  }

  std::string_view block() const { return {eback(), egptr()}; }

 private:
  /// Fills the whole block unless the input ends, however little a pipe gives at a time.
  void refill() try {
    const auto size = source_.sgetn(block_.data(), std::ssize(block_));
    setg(block_.data(), block_.data(), block_.data() + size);
  } catch (const std::ios::failure& error) {
    if (packing_.empty()) fail("cannot be read: ", error.code().message());
    fail("the ", packing_, " data is damaged or cut short");
  }

  int_type underflow() override {
    Watch::poll();
    refill();
    return block().empty() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  std::streambuf& source_;
  std::string_view packing_;
  std::vector<char> block_ = std::vector<char>(65'536);
};

class UnpackedStream : public std::istream {
 public:
  /// With no path, it reads standard input.
  UnpackedStream(const std::string* path, Unpacker unpack)
      : std::istream(nullptr),
        file_(path ? open_buffer(*path) : nullptr),
        stored_(file_ ? *file_ : *std::cin.rdbuf()),
        filter_(unpack ? unpack(stored_.block(), stored_) : Unpacked()) {
    if (filter_.content) unpacked_.emplace(*filter_.content, filter_.packing);
    rdbuf(unpacked_ ? &*unpacked_ : &stored_);
    exceptions(badbit);  // Otherwise `read` would swallow an Error, and seem to be at the end.
  }

  /// The first bytes of the content, if nothing has been read yet.
  std::string_view start() const { return (unpacked_ ? *unpacked_ : stored_).block(); }

 private:
  static std::unique_ptr<std::streambuf> open_buffer(const std::string& path) {
    if (std::error_code absent; std::filesystem::is_fifo(path, absent))
      return std::make_unique<PipeBuffer>(path);
    return std::make_unique<std::filebuf>(std::move(*open_input(path).rdbuf()));
  }

  std::unique_ptr<std::streambuf> file_;
  BlockBuffer stored_;
  Unpacked filter_;
  std::optional<BlockBuffer> unpacked_;
};

INNET_API std::unique_ptr<std::istream> open_unpacked(const std::string& path, Unpacker unpack) {
  return std::make_unique<UnpackedStream>(&path, unpack);
}

INNET_API std::string read_unpacked(const std::string& path, Unpacker unpack) {
  return read_rest(*open_unpacked(path, unpack), path, limits::file_bytes);
}

INNET_API Source parse_rules(std::string bytes, const std::string& name,
                             const LoadOptions& options) {
  const auto read = [&]() -> Source {
    if (needs_firewall(bytes))
      return {parse_firewall(bytes, options.firewall, options.rules), name};
    std::istringstream in(std::move(bytes));
    return {read_rules(in, options.rules), name};
  };
  Source source = read();
  source.firewall_options = options.firewall;
  return source;
}

}  // namespace detail

INNET_API Input::Input(const std::string& path, Unpacker unpack)
    : name_(path == "-" ? "standard input" : path) {
  detail::at_place(name_, [&] {
    auto in = std::make_unique<detail::UnpackedStream>(path == "-" ? nullptr : &path, unpack);
    is_capture_ = detail::capture_format(in->start()) != detail::CaptureFormat::none;
    stream_ = std::move(in);
  });
}

INNET_API Source::Source(RuleSet own, std::string file)
    : rules(RuleFile{std::move(own)}), name(std::move(file)) {
  rules->lines.resize(rules->rules.size());
  std::iota(rules->lines.begin(), rules->lines.end(), 1);
}

INNET_API Source load_source(const std::string& path, const LoadOptions& options) {
  const auto read = [&] { return detail::read_unpacked(path, options.unpack); };
  return parse_source(detail::at_place(path, read), path, options);  // Read once: it may be a pipe.
}

INNET_API Source parse_source(std::string bytes, const std::string& name,
                              const LoadOptions& options) {
  return detail::at_place(name, [&]() -> Source {
    if (!detail::onnx::is_onnx(bytes) &&
        (detail::needs_firewall(bytes) || detail::classbench::looks_like_rules(bytes))) {
      return detail::parse_rules(std::move(bytes), name, options);
    }
    Model model = parse_model(std::move(bytes), options.schema);
    if (options.rules.priority || !options.rules.ignored.empty())
      detail::fail("--priority and --ignore are for rules, and this is a model");
    if (options.firewall != FirewallOptions())
      detail::fail("this is a model, and takes no option that is for a firewall's rules");
    return {std::move(model), name};
  });
}

INNET_API Source load_rules_source(const std::string& path, const LoadOptions& options) {
  return detail::at_place(path, [&] {
    const auto in = detail::open_unpacked(path, options.unpack);
    return detail::parse_rules(detail::read_bytes(*in, path, detail::limits::rule_bytes), path,
                               options);
  });
}

INNET_API Model with_state(const Model& model, const StateOptions& state) {
  detail::validate(state);
  Schema schema = model.schema();
  schema.state = state;
  if (detail::ModelAccess::is_outside(model))
    detail::fail("set an outside form's state in its schema");
  return detail::with_wider_schema(model, schema);
}

INNET_API std::vector<double> read_sample(const Input& input, const Schema& schema, Notes& notes) {
  std::deque<double> sample;  // A vector that doubles would pass 1 GB before the limit.
  const auto read_all = [&](auto reader) {
    for (std::vector<double> rows; reader.read(rows, 256);) {
      detail::limits::sample_values.check(sample.size() + rows.size());
      for (const double value : rows) sample.push_back(value);
    }
    if (sample.empty()) detail::fail("the sample has no rows");
    detail::add_notes(notes, input.name(), reader.notes());
  };
  detail::at_place(input.name(), [&] {
    input.is_capture() ? read_all(detail::CaptureRows(input.stream(), schema))
                       : read_all(RowReader(input.stream(), schema));
  });
  return {sample.begin(), sample.end()};
}

INNET_API std::vector<double> read_sample(const DataFrame& frame, const Schema& schema,
                                          Notes& notes) {
  if (frame.rows == 0) detail::fail("the sample has no rows");
  detail::limits::sample_values.check(frame.rows * schema.features.size());
  std::vector<double> sample;
  detail::at_place("the sample", [&] {
    const detail::FrameRows reader(frame, schema);
    reader.read(0, frame.rows, sample);
    reader.check(0, sample);
    detail::add_notes(notes, "the sample", reader.notes());
  });
  return sample;
}

INNET_API Profile find_profile(const std::string& name) {
  for (const auto& profile : {Profile::tofino1(), Profile::tofino2(), Profile::bmv2()}) {
    if (profile.name == name) return profile;
  }
  if (!std::filesystem::exists(name)) {
    detail::fail("--profile ", detail::quote(name), " is not tofino1, tofino2, bmv2 or a file");
  }
  return load_profile(name);
}

}  // namespace innet
