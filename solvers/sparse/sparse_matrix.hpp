#pragma once

#include <credence/tensor/tensor.hpp>

namespace credence {

/// A matrix that stores only some entries. Their places, the pattern, are fixed and must be known
/// when a function is traced. Their values are an ordinary tensor, and may have batch axes.
class SparseMatrix {
 public:
  /// The matrix of `shape` with `values[..., k]` at (`rows[k]`, `columns[k]`). Repeated places add
  /// up. Integer values become float64.
  SparseMatrix(const Tensor& rows, const Tensor& columns, const Tensor& values, const Shape& shape);

  /// The entries that are not 0 in some member of `matrix` [..., m, n], row by row.
  static SparseMatrix from_dense(const Tensor& matrix);
  /// The diagonal matrices of vectors [..., n].
  static SparseMatrix from_diagonal(const Tensor& vector);

  /// The same pattern with other values, in the order of `rows` and `columns`.
  SparseMatrix with_values(const Tensor& values) const;

  /// That of one matrix, without the batch.
  const Shape& shape() const { return shape_; }
  const Tensor& rows() const { return rows_; }
  const Tensor& columns() const { return columns_; }
  const Tensor& values() const { return values_; }

  Tensor to_dense() const;
  Tensor diagonal() const;

 private:
  Shape shape_;
  Tensor rows_;
  Tensor columns_;
  Tensor values_;
};

SparseMatrix transpose(const SparseMatrix& matrix);

SparseMatrix operator+(const SparseMatrix& a, const SparseMatrix& b);
SparseMatrix operator-(const SparseMatrix& a, const SparseMatrix& b);
/// `scale` has one number for each matrix of a batch.
SparseMatrix operator*(const Tensor& scale, const SparseMatrix& matrix);
SparseMatrix operator*(const SparseMatrix& matrix, const Tensor& scale);

// Products, with the shapes of their dense namesakes.
Tensor matvec(const SparseMatrix& matrix, const Tensor& vector);
Tensor matmul(const SparseMatrix& a, const Tensor& b);
Tensor matmul(const Tensor& a, const SparseMatrix& b);
SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b);
/// The Kronecker product of each pair of matrices.
SparseMatrix kron(const SparseMatrix& a, const SparseMatrix& b);

}  // namespace credence
