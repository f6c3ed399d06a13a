#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <innet/io/text/file.hpp>
#include <innet/p4runtime/channel.hpp>

/// The one header that needs gRPC. Include it in one source file, and link `grpc++`.
namespace innet {
namespace detail::p4runtime {

inline auto time_after(double seconds) {
  using namespace std::chrono;
  return system_clock::now() + duration_cast<system_clock::duration>(duration<double>(seconds));
}

/// It always reads, since a server that cannot send its events may stop answering writes.
class GrpcCall final : public control::Call,
                       private grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  GrpcCall(grpc::GenericStub& stub, std::string method, std::optional<double> deadline_seconds)
      : method_(std::move(method)), may_drop_(!deadline_seconds) {
    if (deadline_seconds) context_.set_deadline(time_after(deadline_seconds.value()));
    stub.PrepareBidiStreamingCall(&context_, method_, {}, this);
    AddHold();  // Until the last read, so that `send` may start a write.
    StartRead(&incoming_);
    StartCall();
  }
  GrpcCall(const GrpcCall&) = delete;
  GrpcCall& operator=(const GrpcCall&) = delete;

  ~GrpcCall() override {
    context_.TryCancel();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return status_.has_value(); });
  }

  void send(const std::string& message, bool is_last) override {
    grpc::Slice slice(message);
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    outgoing_.emplace_back(grpc::ByteBuffer(&slice, 1), is_last);
    if (outgoing_.size() == 1) write_first();
  }

  std::optional<std::string> receive(double seconds) override {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                      [&] { return !received_.empty() || status_; });
    if (received_.empty()) return std::nullopt;
    auto message = std::move(received_.front());
    received_.pop_front();
    return message;
  }

  std::optional<control::CallStatus> status() override {
    const std::lock_guard lock(mutex_);
    return received_.empty() ? status_ : std::nullopt;
  }

 private:
  static constexpr std::size_t most_waiting = 65'536;

  void write_first() {
    const auto& [buffer, is_last] = outgoing_.front();
    StartWrite(&buffer, is_last ? grpc::WriteOptions().set_last_message() : grpc::WriteOptions());
  }

  void OnWriteDone(bool is_sent) override {
    const std::lock_guard lock(mutex_);
    outgoing_.pop_front();
    if (!is_sent) is_closed_ = true;
    if (!is_closed_ && !outgoing_.empty()) write_first();
  }

  void OnReadDone(bool has_message) override {
    std::unique_lock lock(mutex_);
    if (!has_message) {
      is_closed_ = true;
      lock.unlock();
      RemoveHold();
      return;
    }
    std::vector<grpc::Slice> slices;
    static_cast<void>(incoming_.Dump(&slices));  // An empty message may have no buffer.
    if (may_drop_ && received_.size() == most_waiting) received_.pop_front();
    auto& message = received_.emplace_back();
    for (const auto& slice : slices)
      message.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    changed_.notify_all();
    lock.unlock();
    StartRead(&incoming_);
  }

  void OnDone(const grpc::Status& status) override {
    const std::lock_guard lock(mutex_);
    status_ = {status.error_code(), status.error_message(), status.error_details()};
    changed_.notify_all();
  }

  std::string method_;
  bool may_drop_;
  grpc::ClientContext context_;
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;  ///< For all below.
  std::condition_variable changed_;
  std::deque<std::pair<grpc::ByteBuffer, bool>> outgoing_;  ///< The first is being written.
  std::deque<std::string> received_;
  bool is_closed_ = false;
  std::optional<control::CallStatus> status_;
};

class GrpcChannel final : public control::Channel {
 public:
  explicit GrpcChannel(const std::shared_ptr<grpc::Channel>& channel) : stub_(channel) {}

  std::unique_ptr<control::Call> start(const std::string& method,
                                       std::optional<double> deadline_seconds) override {
    return std::make_unique<GrpcCall>(stub_, method, deadline_seconds);
  }

 private:
  grpc::GenericStub stub_;
};

/// Empty for no path. gRPC would say of a wrong file only that the connection failed.
inline std::string read_pem(const std::string& path, std::string_view label) {
  if (path.empty()) return "";
  return at_place(path, [&] {
    auto text = read_file(path, limits::settings_bytes);
    if (text.find(concat(label, "-----")) == std::string::npos)
      fail("it is not a PEM file with a ", label);
    if (text.find("ENCRYPTED") != std::string::npos) fail("gRPC takes no key with a passphrase");
    return text;
  });
}

}  // namespace detail::p4runtime

namespace control {

/// A Connector. It sends nothing until the first call. Throws Error for a PEM file that it cannot
/// use.
inline std::unique_ptr<Channel> connect_grpc(const Endpoint& endpoint) {
  using detail::p4runtime::read_pem;
  grpc::ChannelArguments arguments;
  // A switch may answer a read in one message, and a failed write with a status for each update.
  arguments.SetMaxReceiveMessageSize(1 << 30);
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 16 << 20);
  // Only the switch is spoken to: no proxy from the environment, and no connection shared with a
  // channel that is waiting to try again.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  auto credentials = grpc::InsecureChannelCredentials();
  if (!endpoint.plaintext) {
    credentials = grpc::SslCredentials({read_pem(endpoint.ca, "CERTIFICATE"),
                                        read_pem(endpoint.key, "PRIVATE KEY"),
                                        read_pem(endpoint.certificate, "CERTIFICATE")});
    if (!endpoint.server_name.empty()) arguments.SetSslTargetNameOverride(endpoint.server_name);
  }
  return std::make_unique<detail::p4runtime::GrpcChannel>(
      grpc::CreateCustomChannel("dns:///" + endpoint.address, credentials, arguments));
}

}  // namespace control
}  // namespace innet
