#pragma once

#include <ostream>
#include <string>

#include <innet/classify/classifier.hpp>
#include <innet/codegen/detail/cuda_classifier.hpp>
#include <innet/codegen/detail/cuda_pipeline.hpp>
#include <innet/pipeline/detail/validate.hpp>

namespace innet {

/// For `emit_cuda`.
struct CudaOptions {
  /// Begins the name of every function, so that one program can link two sources.
  std::string name = "innet";
};

/// One CUDA source that holds the classifier's tables, a kernel and its launcher, and needs nothing
/// of innet. See docs/gpu.md.
inline void emit_cuda(std::ostream& out, const Classifier& classifier,
                      const CudaOptions& options = {}) {
  detail::check_name_prefix(options.name);
  const auto image = detail::classify::Exported<Classifier>::image(classifier);
  detail::Writer writer(out);
  detail::cuda::ClassifierWriter(writer, *image, classifier.header_words()).run(options.name);
  detail::finish_output(out);
}

/// The same for any pipeline.
inline void emit_cuda(std::ostream& out, const Pipeline& pipeline,
                      const CudaOptions& options = {}) {
  detail::check_name_prefix(options.name);
  detail::validate(pipeline);
  detail::Writer writer(out);
  detail::cuda::PipelineWriter(writer, pipeline).run(options.name);
  detail::finish_output(out);
}

}  // namespace innet
