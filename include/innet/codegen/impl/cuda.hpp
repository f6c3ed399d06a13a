#pragma once

#include <memory>
#include <optional>

#include <innet/codegen/cuda.hpp>
#include <innet/codegen/cuda/classifier.hpp>
#include <innet/codegen/cuda/pipeline.hpp>

namespace innet {

INNET_API void emit_cuda(std::ostream& out, const Classifier& classifier,
                         const CudaOptions& options) {
  detail::check_name_prefix(options.name);
  auto image = detail::classify::Exported<Classifier>::image(classifier);
  std::optional<detail::classify::Offset> positions;
  if (!options.positions.empty()) {
    std::size_t placed = 0;
    for (std::int32_t number = 0; number < std::ssize(options.positions); ++number) {
      if (classifier.contains(number)) ++placed;
    }
    if (placed != classifier.size()) detail::fail("a rule's number is past the positions");
    auto longer = std::make_shared<detail::classify::Image>(*image);
    positions = longer->add(options.positions);
    image = std::move(longer);
  }
  detail::Writer writer(out);
  detail::cuda::ClassifierWriter(writer, *image, classifier.header_words(), positions)
      .run(options.name);
  detail::finish_output(out);
}

INNET_API void emit_cuda(std::ostream& out, const Pipeline& pipeline, const CudaOptions& options) {
  detail::check_name_prefix(options.name);
  detail::check_no_confidence(has_confidence(pipeline), "cuda");
  detail::Writer writer(out);
  detail::cuda::PipelineWriter(writer, pipeline).run(options.name);
  detail::finish_output(out);
}

}  // namespace innet
