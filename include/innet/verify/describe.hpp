#pragma once

#include <string>

#include <innet/core/api.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/verify/verdict.hpp>

namespace innet {

/// The verdict on `pipeline` in words: a line, one each for any narrowed features and sample, and a
/// few for any counterexample.
INNET_API std::string describe(const Verdict& verdict, const Pipeline& pipeline);

namespace detail {
INNET_API std::string describe(const Share& share, std::string_view inputs);
INNET_API std::string sample_line(const Share& sample);
INNET_API std::string headline(const Verdict& verdict, const Pipeline& pipeline);
}  // namespace detail

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/verify/impl/describe.hpp>
#endif
