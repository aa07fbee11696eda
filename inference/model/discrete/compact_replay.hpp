// In each case of a sum over a discrete site, all its elements have one value. Work on that is then
// done once for the case, as a mixture does it once for each component.
#pragma once

#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// Replays a node of `program` on `operands` that only broadcast to the shapes that it had. Its
/// results may in turn be smaller than they were.
Tensors replay_compactly(const Program& program, const Node& node, Tensors operands);

}  // namespace credence::detail
