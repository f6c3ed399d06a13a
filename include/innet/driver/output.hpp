#pragma once

#include <map>
#include <string>

#include <innet/core/api.hpp>
#include <innet/driver/notes.hpp>

namespace innet {

/// What a call of the driver made. (`Output` is a pipeline's result.)
struct Product {
  /// The content of each file, by name. Empty if the call was given a directory to write them to.
  std::map<std::string, std::string> files{};
  std::string summary{};  ///< The lines that the command prints.
  Notes notes{};
  /// The file that it was made from, which stays even if an earlier run wrote it.
  std::string source{};
  /// True of writes for a switch, since an earlier run's may be half sent.
  bool needs_empty_directory = false;
};

/// Puts the files in the place of the last run's, whole or not at all. It touches no file but those
/// that innet wrote and nobody has changed. See docs/reference/output.md.
INNET_API Notes write_files(const Product& product, const std::string& directory);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/output.hpp>
#endif
