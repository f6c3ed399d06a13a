#pragma once

#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/driver/notes.hpp>
#include <innet/firewall/firewall.hpp>
#include <innet/io/rules.hpp>
#include <innet/models/any_model.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/schema/data_frame.hpp>

/// What the driver reads: models, rules, rows and captures.
namespace innet {

struct Unpacked {
  std::unique_ptr<std::streambuf> content;  ///< Null if the bytes are not packed.
  std::string_view packing;                 ///< Such as "gzip", for the message if it is damaged.
};

/// The library undoes no compression itself. An Unpacker does, for `stored`, whose first bytes are
/// `start`. Its content throws std::ios::failure if the data is damaged.
using Unpacker = Unpacked (*)(std::string_view start, std::streambuf& stored);

/// Rows, a trace or a capture, which is read once and so may be a pipe.
class Input {
 public:
  /// `-` is standard input.
  INNET_API explicit Input(const std::string& path, Unpacker unpack = nullptr);

  const std::string& name() const { return name_; }
  /// An Error from reading it does not name the input.
  std::istream& stream() const { return *stream_; }
  bool is_capture() const { return is_capture_; }

 private:
  std::string name_;
  std::unique_ptr<std::istream> stream_;
  bool is_capture_ = false;
};

/// A model or rules, with the name that messages, notes and reports give it.
struct Source {
  Source(Model own, std::string file = "model") : model(std::move(own)), name(std::move(file)) {}
  Source(RuleFile own, std::string file = "rules") : rules(std::move(own)), name(std::move(file)) {}
  Source(Firewall own, std::string file = "rules")
      : firewall(std::move(own)), name(std::move(file)) {}
  /// Each rule counts as a line.
  INNET_API Source(RuleSet own, std::string file = "rules");

  std::optional<Model> model;
  std::optional<RuleFile> rules;     ///< Rules of one IP version, in ClassBench's format.
  std::optional<Firewall> firewall;  ///< Any other rules. `firewall_of` takes either kind.
  FirewallOptions firewall_options;  ///< Those that it was read with.
  std::string name;
};

struct LoadOptions {
  std::optional<Schema> schema{};  ///< For a model, as in `load_model`.
  RuleOptions rules{};             ///< For rules. A model refuses them.
  Unpacker unpack = nullptr;
  FirewallOptions firewall{};  ///< For rules too.
};

/// Reads a model or rules, and tells which by the content. The Source is named `path`.
INNET_API Source load_source(const std::string& path, const LoadOptions& options = {});
/// The same for the bytes of such a file, which are not packed.
INNET_API Source parse_source(std::string bytes, const std::string& name,
                              const LoadOptions& options = {});

/// As `load_source`, for a file that must hold rules, and may be empty.
INNET_API Source load_rules_source(const std::string& path, const LoadOptions& options = {});

/// The source's rules with their actions, for packets that have the state and the interfaces of
/// its options. Throws Error for a model.
INNET_API Firewall firewall_of(const Source& source);

/// The same for a data plane, which must know the way in. If the options name no interface, it is
/// the `default_interface`, and `notes` may say so. Throws Error if there is none.
INNET_API Firewall arriving_firewall(const Source& source, Notes& notes);

/// Reads an allow list and a block list, of which either may be left out, and joins them as
/// `join_lists` does. A rule that names no action has its list's.
INNET_API Firewall load_lists(const std::optional<std::string>& allow,
                              const std::optional<std::string>& block, LoadOptions options,
                              Notes& notes);

/// The same model, whose flow and host fields come from state of another size.
INNET_API Model with_state(const Model& model, const StateOptions& state);

/// All the rows of CSV or a capture, one after another, for `MapOptions::sample`.
INNET_API std::vector<double> read_sample(const Input& input, const Schema& schema, Notes& notes);
INNET_API std::vector<double> read_sample(const DataFrame& frame, const Schema& schema,
                                          Notes& notes);

/// The built-in profile of that name, or else the one in that file.
INNET_API Profile find_profile(const std::string& name);

namespace detail {

/// No Error from these three names the file.
INNET_API Source parse_rules(std::string bytes, const std::string& name,
                             const LoadOptions& options);
INNET_API std::unique_ptr<std::istream> open_unpacked(const std::string& path, Unpacker unpack);
INNET_API std::string read_unpacked(const std::string& path, Unpacker unpack);

}  // namespace detail
}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/firewall_input.hpp>
#include <innet/driver/impl/input.hpp>
#endif
