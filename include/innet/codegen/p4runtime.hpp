#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <innet/codegen/p4/requests.hpp>

namespace innet {

/// Whom requests are from and for, and how large they are.
struct P4RuntimeOptions {
  std::optional<std::uint64_t> device_id{};  ///< Without one, the client must set it.
  std::uint64_t election_id = 1;             ///< Its low half. The high half is 0.
  /// The most updates in one request. If one fails, the answer has a status of about 100 bytes for
  /// each, and a gRPC client takes only 8 kB of those by default.
  std::size_t batch = 50;
};

namespace detail::p4runtime {

inline std::string request_head(const P4RuntimeOptions& options) {
  return concat("# proto-file: p4/v1/p4runtime.proto\n# proto-message: p4.v1.WriteRequest\n\n",
                options.device_id ? concat("device_id: ", options.device_id.value(), '\n') : "",
                "election_id { low: ", options.election_id, " }\n");
}

}  // namespace detail::p4runtime

/// The writes as `p4.v1.WriteRequest` messages in text format. Send each once the one before it
/// has been answered. A server may reorder the updates of a request, so each has only one kind.
inline std::vector<std::string> p4runtime_requests(std::span<const control::Write> writes,
                                                   const control::P4Info& info,
                                                   const P4RuntimeOptions& options = {}) {
  using namespace detail::p4runtime;
  const auto spell = [&](const control::Write& write) {
    TextMessage out;
    add_write(out, write, info);
    return out.line();
  };
  std::vector<std::string> requests;
  for_each_batch(writes, options.batch, spell, [&](auto /*run*/, const std::string& updates) {
    requests.push_back(request_head(options) + updates);
  });
  return requests;
}

/// The same for a policy. Each clone session has a request of its own, which a switch that has the
/// session already answers with ALREADY_EXISTS. A first policy also turns the digest on.
inline std::vector<std::string> p4runtime_requests(const control::PolicyWrites& writes,
                                                   const control::P4Info& info,
                                                   const P4RuntimeOptions& options = {}) {
  using namespace detail::p4runtime;
  std::vector<std::string> requests;
  for (const auto& [session, port] : writes.sessions) {
    TextMessage out;
    add_clone_session(out, session, port);
    requests.push_back(request_head(options) + out.line());
  }
  if (is_first_policy(writes)) {
    TextMessage out;
    add_digest(out, info);
    requests.push_back(request_head(options) + out.line());
  }
  for (const auto& step : writes.steps) {
    const auto own = p4runtime_requests(step, info, options);
    requests.insert(requests.end(), own.begin(), own.end());
  }
  return requests;
}

}  // namespace innet
