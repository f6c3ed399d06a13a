#include <innet/io/capture.hpp>

#include "commands.hpp"
#include "input.hpp"
#include "output.hpp"

namespace innet::cli {

int features(const FeaturesArguments& arguments) {
  const auto names =
      arguments.fields ? detail::split(*arguments.fields, ',') : detail::packet_field_names();
  const auto fields = detail::at_place("--fields", [&] {
    if (names.empty()) detail::fail("no field is named; leave it out to get them all");
    return std::vector<HeaderField>(names.begin(), names.end());
  });

  Input input(arguments.capture);
  HeldOutput out;
  out.write(detail::concat(detail::join(names, ","), '\n'));
  const auto notes = detail::at_place(input.name(), [&] {
    CaptureReader reader(input.stream());
    std::string line;
    while (const auto packet = reader.next()) {
      line.clear();
      for (const HeaderField field : fields) {
        detail::append(line, packet->read(field));
        line += ',';
      }
      line.back() = '\n';
      out.write(line);
    }
    return reader.notes();
  });
  print_notes(input.name(), notes);
  out.release();
  return 0;
}

}  // namespace innet::cli
