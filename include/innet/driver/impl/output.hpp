#pragma once

#include <innet/driver/files/staged_directory.hpp>
#include <innet/driver/output.hpp>

namespace innet {

INNET_API Notes write_files(const Product& product, const std::string& directory) {
  if (product.files.empty()) detail::fail(directory, ": there are no files to write");
  detail::StagedDirectory staged(directory, product.source, product.needs_empty_directory);
  for (const auto& file : product.files) {
    staged.add(file.first, [&](std::ostream& out) { out << file.second; });
  }
  Notes notes;
  staged.commit(notes);
  return notes;
}

}  // namespace innet
