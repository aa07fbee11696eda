// Records the work of a pack, once its operands are arrays.
#pragma once

#include <credence/compiler/rolling/operands.hpp>
#include <vector>

namespace credence::detail::rolling {

/// An elementwise primitive, in each lane.
Batch map_lanes(const Primitive& primitive, const std::vector<Batch>& operands,
                const Attributes& attributes = no_attributes);

/// What a block adds to its sums, or to its concatenations. Its `axis` has `count` positions.
Batch merge_block(const Statement& statement, const Batch& block, int axis, std::int64_t count);

/// The results of `pack`, from one merged value for each of its `operands`.
std::vector<Batch> run_lanes(const Dataflow& flow, const Pack& pack,
                             const std::vector<Operand>& operands,
                             const std::vector<Batch>& values);

}  // namespace credence::detail::rolling
