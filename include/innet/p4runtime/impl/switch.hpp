#pragma once

#include <innet/io/text/file.hpp>
#include <innet/p4runtime/detail/entities.hpp>
#include <innet/p4runtime/detail/p4info_wire.hpp>
#include <innet/p4runtime/switch.hpp>

namespace innet::control {

INNET_API P4Program load_p4_program(const std::filesystem::path& device_config,
                                    const std::filesystem::path& p4info) {
  using namespace detail;
  return {at_place(p4info.string(), [&] { return p4info::to_wire(read_file(p4info)); }),
          at_place(device_config.string(), [&] { return read_file(device_config); })};
}

INNET_API P4RuntimeSwitch::P4RuntimeSwitch(const Endpoint& endpoint, const Connector& connect)
    : session_(std::make_shared<detail::p4runtime::Session>(endpoint, connect)) {}

INNET_API void P4RuntimeSwitch::take_mastership(bool takes_over) {
  session_->take_mastership(takes_over);
}

INNET_API std::optional<P4Program> P4RuntimeSwitch::program(bool with_device_config) {
  using namespace detail::p4runtime;
  auto request = session_->request();
  if (!with_device_config) request.word("response_type", 2, "P4INFO_AND_COOKIE", 2);
  std::vector<std::string> replies;
  const auto status = session_->call("GetForwardingPipelineConfig", request.data(), &replies);
  // The specification has a switch with no program leave the field out. p4lang/PI fails the call.
  if (status.code == failed_precondition) return std::nullopt;
  if (status.code == not_found)
    detail::fail("it has no device ", session_->endpoint().device_id.value());
  session_->check(status, "to name its program");
  const Fields config(replies.empty() ? "" : Fields(replies[0]).bytes(1));
  if (config.all().empty()) return std::nullopt;
  return P4Program{std::string(config.bytes(1)), std::string(config.bytes(2)), config[3].number(1)};
}

INNET_API void P4RuntimeSwitch::stage(const P4Program& program) {
  auto request = session_->request(3);
  request.word("action", 4, "VERIFY_AND_SAVE", 2);
  request.message("config", 5, [&] {
    request.bytes("p4info", 1, program.p4info);
    request.bytes("p4_device_config", 2, program.device_config);
    request.message("cookie", 3, [&] { request.number("cookie", 1, program.cookie); });
  });
  // p4lang/PI forgets these with the old program, but BMv2 keeps them. One that was then inserted
  // again would send each copy twice.
  detail::p4runtime::Replication replication;
  if (this->program()) replication.read(*session_);
  replication.write(*session_, Write::Kind::remove);
  const auto status = session_->call("SetForwardingPipelineConfig", request.data());
  replication.write(*session_, Write::Kind::insert);
  const auto says = [&](const char* part) {
    return status.message.find(part) != std::string::npos;
  };
  // Only a commit would get that one out of the way, and give packets its unfinished tables.
  if (says("first phase of device update")) {
    detail::fail(
        "it refused the program, as BMv2 does while an earlier run has left another staged; "
        "deploy that one first, or restart the switch");
  }
  // p4lang/PI looks at the device id only now.
  if (says("assign device"))
    detail::fail("it has no device ", session_->endpoint().device_id.value());
  session_->check(status, "the program");
}

INNET_API bool P4RuntimeSwitch::commit() {
  auto request = session_->request(3);
  request.word("action", 4, "COMMIT", 4);
  const auto status = session_->call("SetForwardingPipelineConfig", request.data());
  // The first is the specification's answer if nothing is staged, and the second is p4lang/PI's.
  if (status.code == detail::p4runtime::not_found ||
      status.message.find("second phase of device update") != std::string::npos)
    return false;
  session_->check(status, "to commit the program");
  return true;
}

}  // namespace innet::control
