#pragma once

#include <optional>
#include <span>
#include <sstream>

#include <innet/driver/files/staged_directory.hpp>
#include <innet/driver/output.hpp>

namespace innet::detail {

/// Takes a Product's files: into memory, or straight to a directory, so that none is held whole.
class Destination {
 public:
  Destination(Product& product, const std::optional<std::string>& directory) : product_(product) {
    if (directory) staged_.emplace(*directory, product.source, product.needs_empty_directory);
  }

  void add(const std::string& name, const WriteFile& write) {
    names_.push_back(name);
    if (staged_) return staged_->add(name, write);
    std::ostringstream out;
    out.exceptions(std::ios::badbit);  // Otherwise a lack of memory would only cut the text short.
    write(out);
    product_.files[name] = std::move(out).str();
  }

  void commit() {
    if (staged_) staged_->commit(product_.notes);
  }

  /// Such as "a, b and c".
  std::string names() const {
    return concat(join(std::span(names_).first(names_.size() - 1), ", "), " and ", names_.back());
  }

 private:
  Product& product_;
  std::optional<StagedDirectory> staged_;
  std::vector<std::string> names_;
};

}  // namespace innet::detail
