#pragma once

#include <optional>

#include <innet/core/api.hpp>
#include <innet/mapping/headroom/tree_program.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/pipeline.hpp>

/// A program that outlives its model. See docs/reference/updates.md.
namespace innet {

/// The encode-based tables of `model`, as entries of `program`. All pipelines of one program differ
/// only in their entries. Throws Error, with each reason, if the model does not fit.
INNET_API Pipeline map_into(const TreeProgram& program, const Model& model);

/// A program for tree models like `model`, with the room that is asked for. The rest is chosen from
/// what `model` needs. `match` and `epsilon` are as in EncodeOptions. `spare`, from 0 to 1, is
/// how much to take of the room that it would add for leaves, intervals and code bits.
INNET_API TreeProgram reserve_program(const Model& model, Headroom room = {},
                                      MatchKind match = MatchKind::range,
                                      std::optional<double> epsilon = {}, double spare = 1);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/mapping/impl/headroom.hpp>
#endif
