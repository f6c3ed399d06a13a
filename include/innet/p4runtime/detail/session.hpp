#pragma once

#include <array>
#include <chrono>
#include <thread>

#include <innet/p4runtime/channel.hpp>
#include <innet/p4runtime/detail/endpoint.hpp>
#include <innet/p4runtime/detail/wire.hpp>

namespace innet::detail::p4runtime {

/// The gRPC codes that change what a client does.
enum Code : int {
  unknown = 2,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  already_exists = 6,
  permission_denied = 7,
  failed_precondition = 9,
  unavailable = 14,
};

inline std::string describe(const control::CallStatus& status) {
  constexpr std::array names{"OK",
                             "CANCELLED",
                             "UNKNOWN",
                             "INVALID_ARGUMENT",
                             "DEADLINE_EXCEEDED",
                             "NOT_FOUND",
                             "ALREADY_EXISTS",
                             "PERMISSION_DENIED",
                             "RESOURCE_EXHAUSTED",
                             "FAILED_PRECONDITION",
                             "ABORTED",
                             "OUT_OF_RANGE",
                             "UNIMPLEMENTED",
                             "INTERNAL",
                             "UNAVAILABLE",
                             "DATA_LOSS",
                             "UNAUTHENTICATED"};
  const auto code = static_cast<std::size_t>(status.code);
  return concat(code < names.size() ? names.at(code) : concat("code ", status.code),
                status.message.empty() ? "" : " " + quote(status.message));
}

/// The status of each update of a failed write, or none if the whole request failed.
inline std::vector<control::CallStatus> statuses_of_updates(const control::CallStatus& status) {
  std::vector<control::CallStatus> statuses;
  for (const auto any : Fields(status.details).each(3)) {
    const Fields error = Fields(any)[2];
    statuses.push_back({static_cast<int>(error.number(1)), std::string(error.bytes(2))});
  }
  return statuses;
}

/// The seconds that are left of a wait.
class Countdown {
 public:
  explicit Countdown(double seconds) : seconds_(seconds) {}

  double left() const {
    return std::max(0.0, seconds_ - std::chrono::duration<double>(Clock::now() - start_).count());
  }

 private:
  using Clock = std::chrono::steady_clock;
  double seconds_;
  Clock::time_point start_ = Clock::now();
};

inline void pause(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

/// The calls to one device, and the stream on which its primary controller is elected.
class Session {
 public:
  using ElectionId = std::array<std::uint64_t, 2>;  ///< The high half, and the low.

  Session(const control::Endpoint& endpoint, const control::Connector& connect)
      : endpoint_(endpoint), bid_{0, endpoint.election_id} {
    validate(endpoint);
    channel_ = connect(endpoint);
  }

  const control::Endpoint& endpoint() const { return endpoint_; }
  ElectionId election_id() const { return bid_; }

  /// A request that has its device and, with a tag for that, its election id.
  WireMessage request(std::uint32_t election_tag = 0) const {
    WireMessage out;
    out.number("device_id", 1, endpoint_.device_id.value());
    if (election_tag == 0) return out;
    out.message("election_id", election_tag, [&] {
      if (bid_[0] != 0) out.number("high", 1, bid_[0]);
      out.number("low", 2, bid_[1]);
    });
    return out;
  }

  /// Throws Error only if the switch gave no answer.
  control::CallStatus call(std::string_view method, const std::string& request,
                           std::vector<std::string>* replies = nullptr) {
    const auto own = channel_->start(concat(service, method), endpoint_.timeout_seconds);
    own->send(request, true);
    while (!own->status()) {
      auto reply = own->receive(endpoint_.timeout_seconds);
      if (reply && replies != nullptr) replies->push_back(*std::move(reply));
    }
    auto status = own->status().value();
    check_answered(status);
    return status;
  }

  /// Throws Error unless it is a success. `what` is such as "the program".
  void check(const control::CallStatus& status, std::string_view what) const {
    if (status.code == 0) return;
    if (status.code == permission_denied) {
      fail("it refused ", what,
           ", as it does once another controller is primary: ", describe(status));
    }
    fail("it refused ", what, ": ", describe(status));
  }

  void take_mastership(bool takes_over) {
    // A controller that has just been killed may hold its id for a moment yet.
    const Countdown patience(std::min(1.0, endpoint_.timeout_seconds));
    constexpr int most_bids = 64;
    for (int bids = 0; bids < most_bids; ++bids) {
      const int code = bid();
      if (code == 0) return;
      if (code == not_found) {  // There is no primary, but there was one with a higher id.
        bid_ = std::max(bid_, highest_);
      } else if (takes_over) {
        bid_ = std::max(bid_, highest_);
        if (++bid_[1] == 0) ++bid_[0];
      } else if (patience.left() > 0) {
        stream_.reset();
        pause(0.1);
      } else {
        break;
      }
    }
    stream_.reset();
    fail("another controller is its primary; stop that one, or give --take-over");
  }

  /// Both are as of the messages that `next_digests` has come to. Another controller can have
  /// written to the switch only if the count of elections has changed.
  bool is_primary() const { return is_primary_; }
  std::size_t elections() const { return elections_; }

  /// The next `DigestList`, which it acknowledges, if one comes within `seconds`. Meanwhile it
  /// becomes primary again if a controller that took over has left. Throws Error if the stream
  /// ends.
  std::optional<std::string> next_digests(double seconds) {
    if (stream_ == nullptr) fail("events go only to a controller that has taken mastership");
    const Countdown wait(seconds);
    while (const auto message = stream_->receive(wait.left())) {
      const Fields response(*message);
      if (response.has(1) && take_result(response[1]) == not_found && highest_ >= bid_) {
        bid_ = highest_;
        send_bid();
      }
      if (!response.has(3)) continue;
      WireMessage out;
      out.message("digest_ack", 3, [&] {
        out.number("digest_id", 1, response[3].number(1));
        out.number("list_id", 2, response[3].number(2));
      });
      stream_->send(out.data(), false);
      return std::string(response.bytes(3));
    }
    if (const auto status = stream_->status()) {
      stream_.reset();
      fail("the connection has ended: ", describe(*status));
    }
    return std::nullopt;
  }

 private:
  static constexpr std::string_view service = "/p4.v1.P4Runtime/";

  void check_answered(const control::CallStatus& status) const {
    if (status.code == deadline_exceeded)
      fail("it did not answer within ", endpoint_.timeout_seconds, " seconds");
    if (status.code != unavailable) return;
    // gRPC's text is a chain of causes, and the last says most.
    const auto causes = split(status.message, ':');
    const auto has = [&](const char* part) {
      return status.message.find(part) != std::string::npos;
    };
    constexpr std::array of_the_network{"refused", "route", "unreachable", "DNS", "timed out"};
    const char* advice = endpoint_.plaintext
                             ? "; if it is running, it may want TLS"
                             : "; if it is running, check the ca, the server_name, the certificate "
                               "and its key, or whether it is plaintext";
    fail("it cannot be reached", endpoint_.name.empty() ? "" : " at " + endpoint_.address, ": ",
         quote(causes.empty() ? "" : causes.back()),
         std::any_of(of_the_network.begin(), of_the_network.end(), has) ? "" : advice);
  }

  void send_bid() {
    WireMessage out;
    out.bytes("arbitration", 1, request(3).data());
    stream_->send(out.data(), false);
  }

  int take_result(const Fields& arbitration) {
    highest_ = {arbitration[3].number(1), arbitration[3].number(2)};
    const auto code = static_cast<int>(arbitration[4].number(1));
    is_primary_ = code == 0;
    ++elections_;
    return code;
  }

  /// 0 if this is now the primary, and otherwise the code that says why not.
  int bid() {
    if (stream_ == nullptr) stream_ = channel_->start(concat(service, "StreamChannel"), {});
    send_bid();
    const Countdown wait(endpoint_.timeout_seconds);
    while (const auto message = stream_->receive(wait.left())) {
      if (const Fields response(*message); response.has(1)) return take_result(response[1]);
      if (wait.left() == 0) break;
    }
    const auto status = stream_->status().value_or(control::CallStatus{deadline_exceeded});
    stream_.reset();
    check_answered(status);
    if (status.code == invalid_argument) return status.code;  // Another has this election id.
    if (status.code == not_found) fail("it has no device ", endpoint_.device_id.value());
    fail("it refused the bid for mastership: ", describe(status));
  }

  control::Endpoint endpoint_;
  std::unique_ptr<control::Channel> channel_;
  std::unique_ptr<control::Call> stream_;
  ElectionId bid_;
  ElectionId highest_{};  ///< That the switch has told of.
  bool is_primary_ = false;
  std::size_t elections_ = 0;
};

}  // namespace innet::detail::p4runtime
