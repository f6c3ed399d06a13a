#pragma once

#include <memory>
#include <vector>

#include <innet/driver/packets.hpp>
#include <innet/schema/data_frame.hpp>

namespace innet {

struct Matches {
  /// For each header, the position in the file of the first rule that matches, or -1.
  std::vector<std::int32_t> rules;
  Notes notes;
};

struct Accesses {
  std::vector<Access> actions;  ///< For each header.
  Notes notes;
};

/// Rules that answer whole tables and files, as `innet classify` does.
/// It builds its classifier once, and many threads may call it at once.
class RuleMatcher {
 public:
  /// Throws Error for a model.
  INNET_API explicit RuleMatcher(Source source);
  INNET_API ~RuleMatcher();

  /// A trace or a capture.
  INNET_API Matches first_matches(const Input& input) const;
  /// A frame has the columns of a trace. An Error names the row, from 0.
  INNET_API Matches first_matches(const DataFrame& frame) const;

  /// The same for what `--actions` prints.
  INNET_API Accesses actions(const Input& input) const;
  INNET_API Accesses actions(const DataFrame& frame) const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/rule_matcher.hpp>
#endif
