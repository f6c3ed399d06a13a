#pragma once

#include <ostream>
#include <string>
#include <vector>

#include <innet/classify/classifier.hpp>
#include <innet/core/api.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet {

/// For `emit_cuda`.
struct CudaOptions {
  /// Begins the name of every function, so that one program can link two sources.
  std::string name = "innet";
  /// For a classifier: the answer for each rule's number, such as a `RuleFile`'s. If empty, the
  /// number itself.
  std::vector<std::int32_t> positions{};
};

/// One CUDA source that holds the classifier's tables, a kernel and its launcher, and needs nothing
/// of innet. See docs/reference/gpu.md.
INNET_API void emit_cuda(std::ostream& out, const Classifier& classifier,
                         const CudaOptions& options = {});

/// The same for any pipeline.
INNET_API void emit_cuda(std::ostream& out, const Pipeline& pipeline,
                         const CudaOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/cuda.hpp>
#endif
