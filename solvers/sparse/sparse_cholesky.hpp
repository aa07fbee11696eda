#pragma once

#include <credence/solvers/sparse/sparse_matrix.hpp>
#include <memory>

namespace credence {

namespace detail {
struct FactorPattern;
}  // namespace detail

/// The Cholesky factorisation of a sparse symmetric positive definite matrix, computed in float64.
/// The order of elimination is found once for each pattern.
class SparseCholesky {
 public:
  /// A pattern that is not symmetric is a `ValueError`. Values that are plainly not symmetric, or
  /// not positive definite beyond rounding, are a `DomainError`.
  explicit SparseCholesky(const SparseMatrix& matrix);

  /// The x with `matrix` x = `b`, where `b` is one vector or is made of matrices.
  Tensor solve(const Tensor& b) const;
  Tensor logdet() const;
  /// The diagonal of the inverse, for about the cost of two factorisations.
  Tensor inverse_diagonal() const;
  /// From standard normal vectors [..., n], vectors whose precision is the matrix.
  Tensor correlate(const Tensor& noise) const;

 private:
  Tensor pivots() const;
  Tensor operand(const Tensor& x, int axis, const char* method) const;
  Tensor in_dtype_with(const Tensor& operand, const Tensor& result) const;

  std::shared_ptr<const detail::FactorPattern> pattern_;
  DType dtype_;
  Tensor factor_;
};

/// `SparseCholesky(matrix).solve(b)`.
Tensor solve(const SparseMatrix& matrix, const Tensor& b);

}  // namespace credence
