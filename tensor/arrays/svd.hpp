#pragma once

#include <credence/tensor/tensor.hpp>
#include <tuple>

namespace credence {

/// A matrix as u diag(values) vt, where k = min(m, n).
struct SingularSystem {
  Tensor u;       ///< [..., m, k] with orthonormal columns, each with its largest entry positive
  Tensor values;  ///< [..., k], in descending order
  Tensor vt;      ///< [..., k, n] with orthonormal rows
  auto fields() { return std::tie(u, values, vt); }
};

/// The thin singular value decomposition of matrices [..., m, n]. A derivative of the vectors, or a
/// second one of the values, is a `DomainError` unless the values are distinct and positive.
SingularSystem svd(const Tensor& matrix);

}  // namespace credence
