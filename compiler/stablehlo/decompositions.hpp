// Primitives for which StableHLO has no op, written in tensor operations for which it has. Each
// states with `check` what its kernel would refuse.
#pragma once

#include <credence/tensor/program/program.hpp>

namespace credence::detail::hlo {

/// `widest` is the floating dtype in which to work, as the kernels do in float64.
using Decomposition = Tensors (*)(const Node& node, const Tensors& operands, DType widest);

/// Null unless `node` is one of these.
Decomposition matrix_decomposition(const Node& node);
Decomposition special_decomposition(const Node& node);

inline Decomposition decomposition_of(const Node& node) {
  const Decomposition found = matrix_decomposition(node);
  return found != nullptr ? found : special_decomposition(node);
}

/// The program that stands for `node`, which must have a decomposition.
Program decomposed(const Node& node, const std::vector<Type>& operands, DType widest);

/// Checks, a little more strictly than the kernels do, that `matrices` are finite and symmetric.
/// Entries may differ by `noise` times the largest.
void check_symmetric(const Tensor& matrices, double noise = 0);

}  // namespace credence::detail::hlo
