#pragma once

#include <memory>
#include <optional>
#include <ostream>
#include <span>

#include <innet/driver/predict.hpp>
#include <innet/policy/enforcer.hpp>

namespace innet {

/// Does on the host what a generated program does with packets: it keeps the state, labels each
/// packet, and follows a policy. See docs/reference/policy.md.
class DataPlane {
 public:
  struct Result {
    FlowState flow;
    std::optional<Answer> answer{};      ///< None if the packet gets no label.
    std::span<const double> features{};  ///< What the model was given, if it gave the answer.
    /// None for a frame that is not IP, if the model labels only IP. That always passes.
    std::optional<Decision> decision{};
  };

  /// `mapped` must outlive this. Throws Error if the policy does not suit it. With `lists`, from
  /// `load_lists`, the labels go on with the two of `list_classes`.
  INNET_API explicit DataPlane(const Mapped& mapped, const Policy& policy = {},
                               const PredictOptions& options = {},
                               std::optional<Firewall> lists = {});
  explicit DataPlane(const Mapped&&, const Policy& = {}, const PredictOptions& = {},
                     std::optional<Firewall> = {}) = delete;
  INNET_API ~DataPlane();

  /// Takes the next packet, whose bytes are not needed afterwards.
  INNET_API void add(const Packet& packet);

  /// The results of the packets that were added since the last call. They are valid until the next
  /// `add`. Some hundreds at a time are the fastest.
  INNET_API std::span<const Result> run();

  /// It applies from the next `run`. If it throws Error, the old policy stays.
  INNET_API void set_policy(const Policy& policy);
  INNET_API const PolicyTable& policy() const;

  /// Counts the packets that got no label, or found no slot.
  INNET_API std::vector<std::string> notes() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Writes the CSV of `innet predict --policy`: each packet's label, outcome and action.
INNET_API Notes write_decisions(std::ostream& out, const Mapped& mapped, const Policy& policy,
                                const Input& input, const PredictOptions& options = {},
                                std::optional<Firewall> lists = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/data_plane.hpp>
#endif
