// Sends rows as requests, and reports throughput, latency and lost replies.
#include <poll.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>

#include <innet/io/rows.hpp>
#include <innet/io/schema.hpp>
#include <innet/io/wire.hpp>

#include "loopback.hpp"

namespace udp_client {

using Clock = std::chrono::steady_clock;
using Sequence = std::uint64_t;  // Follows the features, and comes back after the label.
using innet::wire::Bytes;

constexpr std::chrono::seconds patience(1);  // A later reply counts as lost.

/// A request for each row, with room for its sequence number.
std::vector<Bytes> read_requests(const innet::Schema& schema, const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::invalid_argument(path + ": cannot be read");
  innet::RowReader reader(file, schema);
  std::vector<Bytes> requests;
  for (std::vector<double> row; reader.read(row, 1);) {
    requests.push_back(innet::wire::encode_request(schema, row, Bytes(sizeof(Sequence))));
  }
  if (requests.empty()) throw std::invalid_argument(path + ": there are no rows");
  return requests;
}

class Run {
 public:
  explicit Run(std::uint16_t port) { socket_.talk_to(port); }

  /// Sends `count` requests, going round `requests`, with up to `window` of them unanswered.
  void exchange(std::vector<Bytes> requests, std::size_t count, std::size_t window) {
    microseconds_.reserve(count);
    const auto start = Clock::now();
    while (sent_ < count || !waiting_.empty()) {
      if (sent_ < count && waiting_.size() < window) {
        send_next(requests[sent_ % requests.size()]);
      } else {
        receive_or_give_up();
      }
    }
    seconds_ = std::chrono::duration<double>(Clock::now() - start).count();
  }

  void report() {
    const auto answered = microseconds_.size();
    std::cout << sent_ << " requests, " << answered << " answered, " << sent_ - answered
              << " lost\n";
    if (answered == 0) return;
    std::sort(microseconds_.begin(), microseconds_.end());
    const auto rank = [&](std::size_t thousandths) {
      return microseconds_[(answered * thousandths + 999) / 1000 - 1];
    };
    std::cout << std::fixed << std::setprecision(0)
              << "throughput: " << static_cast<double>(answered) / seconds_ << " replies/s\n"
              << std::setprecision(1) << "latency in microseconds: p50 " << rank(500) << ", p99 "
              << rank(990) << ", p99.9 " << rank(999) << '\n';
    for (const auto& [label, count] : labels_)
      std::cout << "label " << label << ": " << count << '\n';
  }

 private:
  void send_next(Bytes& request) {
    std::memcpy(&request[request.size() - sizeof sent_], &sent_, sizeof sent_);
    waiting_[sent_++] = Clock::now();
    loopback::checked(send(socket_.descriptor(), request.data(), request.size(), 0), "send");
  }

  void receive_or_give_up() {
    using std::chrono::milliseconds;
    const auto left =
        std::chrono::ceil<milliseconds>(waiting_.begin()->second + patience - Clock::now());
    pollfd wanted{socket_.descriptor(), POLLIN, 0};
    if (left.count() <= 0 ||
        loopback::checked(poll(&wanted, 1, static_cast<int>(left.count())), "poll") == 0) {
      waiting_.erase(waiting_.begin());
      return;
    }
    const auto size = loopback::checked(recv(wanted.fd, buffer_.data(), buffer_.size(), 0), "recv");
    const auto now = Clock::now();
    const auto reply = innet::wire::decode_reply({buffer_.data(), size});
    Sequence sequence = 0;
    if (!reply || reply->rest.size() != sizeof sequence) return;
    std::memcpy(&sequence, reply->rest.data(), sizeof sequence);
    if (const auto request = waiting_.extract(sequence)) {
      microseconds_.push_back(
          std::chrono::duration<double, std::micro>(now - request.mapped()).count());
      ++labels_[reply->prediction.label];
    }
  }

  loopback::Socket socket_;
  Bytes buffer_ = Bytes(loopback::largest_datagram);
  Sequence sent_ = 0;
  std::map<Sequence, Clock::time_point> waiting_;
  std::vector<double> microseconds_;
  std::map<std::uint32_t, std::size_t> labels_;
  double seconds_ = 0;
};

}  // namespace udp_client

int main(int argc, char** argv) try {
  if (argc < 4 || argc > 6) {
    throw std::invalid_argument("usage: udp_client SCHEMA ROWS PORT [REQUESTS [IN_FLIGHT]]");
  }
  const auto count = argc > 4 ? loopback::number_in<std::size_t>(argv[4], 1) : 100'000;
  const auto window = argc > 5 ? loopback::number_in<std::size_t>(argv[5], 1) : 1;
  udp_client::Run run(loopback::number_in<std::uint16_t>(argv[3], 1));
  run.exchange(udp_client::read_requests(innet::load_schema(argv[1]), argv[2]), count, window);
  run.report();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
