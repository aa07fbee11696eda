// The primitives on a sparse Cholesky factor. Their operands are float64 vectors, whose batches
// broadcast. A lower triangle is the vector of its values in the slots of a `FactorPattern`.
#pragma once

#include <credence/solvers/sparse/factor_pattern.hpp>
#include <memory>

namespace credence::detail {

using SharedPattern = std::shared_ptr<const FactorPattern>;

/// The factor L of the matrix with these `values` for its entries. A `DomainError` unless that is
/// positive definite, and as nearly symmetric as `cholesky` requires.
Tensor sparse_factor(const SharedPattern& pattern, const Tensor& values);

/// L^-1 b, or L'^-1 b.
Tensor solve_with_factor(const SharedPattern& pattern, const Tensor& factor, const Tensor& b,
                         bool transposed);

/// The gradient in the lower triangle, of a function whose gradient in the factor is `slopes`. For
/// the log-determinant, this is Takahashi's recurrence for the selected inverse.
Tensor pull_back_factor(const SharedPattern& pattern, const Tensor& factor, const Tensor& slopes);

}  // namespace credence::detail
