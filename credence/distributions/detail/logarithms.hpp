// Logarithms that several distributions need in forms that neither overflow nor cancel.
#pragma once

#include <credence/tensor/operations.hpp>

namespace credence::detail {

/// log(1 + z^2).
inline Tensor log1p_square(const Tensor& z) {
  const Tensor huge = abs(z) > 1e15;
  return where(huge, 2, 1) * log1p(where(huge, abs(z), square(z)));
}

/// log(tail), where `other` is 1 - tail, and the smaller of the two is accurate.
inline Tensor log_of_tail(const Tensor& tail, const Tensor& other) {
  return where(tail < 0.5, log(tail), log1p(-other));
}

}  // namespace credence::detail
