#pragma once

#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/matrix.hpp>

namespace credence::detail {

/// The Kronecker products of vectors [..., m] and [..., n], whose batches broadcast.
inline Tensor kron_vectors(const Tensor& a, const Tensor& b) {
  const Tensor pairs = outer(a, b);
  return reshape(pairs, pairs.shape().first(pairs.ndim() - 2) + Shape{a.shape(-1) * b.shape(-1)});
}

}  // namespace credence::detail
