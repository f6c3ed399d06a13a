#pragma once

#include <innet/io/p4info.hpp>
#include <innet/io/text/file.hpp>
#include <innet/io/text/p4info_document.hpp>

namespace innet::detail::p4info {

INNET_API control::P4Info read(const std::string& text, const control::SwitchTables& tables,
                               const std::string& name) {
  return find_tables(parse(text), tables.layouts(), name);
}

}  // namespace innet::detail::p4info

namespace innet {

INNET_API control::P4Info load_p4info(const std::filesystem::path& path,
                                      const control::SwitchTables& tables,
                                      const std::string& name) {
  return load_p4info(path, tables.layouts(), name);
}

INNET_API control::P4Info load_p4info(
    const std::filesystem::path& path,
    const std::vector<std::shared_ptr<const control::TableLayout>>& layouts,
    const std::string& name) {
  return detail::at_place(path.string(), [&] {
    return detail::p4info::find_tables(detail::p4info::parse(detail::read_file(path)), layouts,
                                       name);
  });
}

}  // namespace innet
