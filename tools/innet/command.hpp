#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include <innet/core/error.hpp>

/// What the command's sources share. Only main.cpp compiles CLI11.
namespace innet::cli {

/// Runs `work`, and has any Error from it name the flag or the file that it is about.
template <class Work>
auto about(const std::string& subject, const Work& work) try {
  return work();
} catch (const Error& error) {
  throw Error(subject + ": " + error.what());
}

/// The number that is the whole of `text`, if there is one.
template <class Number>
std::optional<Number> whole_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

struct SincArguments {
  std::string groups;
  std::string listen = "127.0.0.1:4790";
  std::optional<std::string> next;
  std::optional<std::string> receiver;
  std::vector<std::string> routes;
  std::string directory;
};

void run_sinc_serve(const SincArguments& arguments);
void run_sinc_forward(const SincArguments& arguments);
void run_sinc_ingress(const SincArguments& arguments);
void run_sinc_egress(const SincArguments& arguments);
void run_sinc_p4(const SincArguments& arguments);
void run_sinc_dissector(const SincArguments& arguments);

struct XdpArguments {
  std::string object;
  std::vector<std::string> interfaces;
  std::optional<std::string> policy;
  std::optional<std::string> metrics;
  std::vector<std::string> drop;
  bool drop_unlabelled = false;
  bool every_packet = false;
  unsigned interval = 1;
};

/// Keeps the object on the interfaces until a signal says to stop.
void serve_xdp(const XdpArguments& arguments);

}  // namespace innet::cli
