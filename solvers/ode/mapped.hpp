#pragma once

#include <credence/tensor/program/primitive.hpp>

namespace credence::detail {

/// A batching rule for a solver's node. Like `batch_in_turn`, it takes the examples one after
/// another. But it stays one node, which keeps the solver's residuals, where the gradient of a scan
/// would solve every example a second time.
Tensors batch_keeping_residuals(const BatchCall& call);

}  // namespace credence::detail
