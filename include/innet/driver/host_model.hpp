#pragma once

#include <memory>
#include <span>
#include <vector>

#include <innet/driver/predict.hpp>
#include <innet/schema/data_frame.hpp>

namespace innet {

/// The results for the rows or packets of a file.
template <class Result>
struct Answers {
  std::vector<Result> results;  ///< Those of a packet that has none are 0.
  std::vector<bool> answered;   ///< For each row or packet.
  Notes notes;
};

/// A model that answers whole tables and files, as `innet predict` does.
/// Many threads may call it at once.
class HostModel {
 public:
  /// `options.threads` is the most that one call uses.
  INNET_API explicit HostModel(Mapped mapped, const PredictOptions& options = {});
  INNET_API ~HostModel();

  INNET_API const Mapped& mapped() const;
  /// The results of one row: a label, or a regressor's values.
  INNET_API std::size_t outputs() const;

  /// These fill `results`, row after row. An Error names the row, from 0.
  INNET_API Notes classify(const DataFrame& frame, std::span<std::uint32_t> results) const;
  INNET_API Notes regress(const DataFrame& frame, std::span<double> results) const;
  INNET_API Notes probabilities(const DataFrame& frame, std::span<double> results) const;

  INNET_API Answers<std::uint32_t> classify(const Input& input) const;
  INNET_API Answers<double> regress(const Input& input) const;
  INNET_API Answers<double> probabilities(const Input& input) const;

  /// Scores a frame, whose column `label` has the classes.
  INNET_API Scored score(const DataFrame& frame, const std::string& label = "label") const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/host_model.hpp>
#endif
