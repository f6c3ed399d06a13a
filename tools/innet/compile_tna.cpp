#include <innet/codegen/tna.hpp>
#include <innet/codegen/tna/lowered.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace innet::cli {

Pipeline add_tna(StagedDirectory& directory, const Pipeline& pipeline, const std::string& source,
                 const std::string& name, const Profile& profile) {
  const TnaOptions options{name, profile};
  directory.add("main.p4", [&](std::ostream& out) {
    detail::at_place(source, [&] { emit_tna(out, pipeline, options); });
  });
  directory.add("entries.py",
                [&](std::ostream& out) { emit_bfrt_entries(out, pipeline, options); });
  return detail::tna::lowered(pipeline, options.name, options.profile);
}

}  // namespace innet::cli
