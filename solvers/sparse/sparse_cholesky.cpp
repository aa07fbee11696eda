#include <credence/solvers/sparse/factorization.hpp>
#include <credence/solvers/sparse/pattern_cache.hpp>
#include <credence/solvers/sparse/sparse_cholesky.hpp>
#include <credence/tensor/arrays/elements.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {
namespace {

detail::SharedPattern factor_pattern_of(const SparseMatrix& matrix) {
  detail::require_square(matrix.shape(), "SparseCholesky");
  return detail::analysis_of<detail::FactorPattern>(matrix);
}

}  // namespace

SparseCholesky::SparseCholesky(const SparseMatrix& matrix)
    : pattern_(factor_pattern_of(matrix)),
      dtype_(matrix.values().dtype()),
      factor_(detail::sparse_factor(pattern_, astype(matrix.values(), DType::float64))) {}

Tensor SparseCholesky::pivots() const { return take(factor_, pattern_->diagonal_slots, -1); }

Tensor SparseCholesky::operand(const Tensor& x, int axis, const char* method) const {
  if (x.ndim() < -axis || x.shape(axis) != pattern_->size) {
    detail::fail<ShapeError>(
        "SparseCholesky::{}: the argument has shape {}, but the matrix has {} rows.", method,
        x.shape(), pattern_->size);
  }
  return moveaxis(astype(x, DType::float64), axis, -1);
}

Tensor SparseCholesky::in_dtype_with(const Tensor& operand, const Tensor& result) const {
  return astype(result, detail::common_dtype(std::array{zeros({}, dtype_), operand},
                                             detail::AtLeast::floating));
}

Tensor SparseCholesky::solve(const Tensor& b) const {
  const bool is_vector = b.ndim() == 1;
  const Tensor factor = is_vector ? factor_ : expand_dims(factor_, -2);
  Tensor x = take(operand(b, is_vector ? -1 : -2, "solve"), pattern_->order, -1);
  for (const bool transposed : {false, true}) {
    x = detail::solve_with_factor(pattern_, factor, x, transposed);
  }
  x = take(x, pattern_->places, -1);
  return in_dtype_with(b, is_vector ? x : matrix_transpose(x));
}

Tensor SparseCholesky::logdet() const { return astype(2 * sum(log(pivots()), -1), dtype_); }

Tensor SparseCholesky::inverse_diagonal() const {
  const Tensor slopes = segment_sum(2 / pivots(), pattern_->diagonal_slots, factor_.shape(-1), -1);
  const Tensor selected = detail::pull_back_factor(pattern_, factor_, slopes);
  return astype(take(selected, take(pattern_->diagonal_slots, pattern_->places), -1), dtype_);
}

Tensor SparseCholesky::correlate(const Tensor& noise) const {
  const Tensor x =
      detail::solve_with_factor(pattern_, factor_, operand(noise, -1, "correlate"), true);
  return in_dtype_with(noise, take(x, pattern_->places, -1));
}

Tensor solve(const SparseMatrix& matrix, const Tensor& b) {
  return SparseCholesky(matrix).solve(b);
}

}  // namespace credence
