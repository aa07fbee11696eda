// Factorisations, solves and products as loops. Each takes a panel of columns at a time, and keeps
// a few rows of it in registers while multiples of other rows are added.
#pragma once

#include <credence/compiler/native/ir.hpp>

namespace credence::detail::ir {

/// A row-major float64 matrix in memory, or its transpose.
struct Matrix {
  Builder& builder;
  Pointer start;
  int stored_rows;
  int stored_columns;
  bool transposed = false;

  int rows() const { return transposed ? stored_columns : stored_rows; }
  int columns() const { return transposed ? stored_rows : stored_columns; }
  Matrix flipped(bool flip) const { return {builder, start, stored_rows, stored_columns, flip}; }

  Pointer address(const Value& i, const Value& j) const;
  Pointer address(int i, int j) const { return address(builder.index(i), builder.index(j)); }
  template <class Index>
  Value at(const Index& i, const Index& j) const {
    return builder.load(address(i, j), {});
  }
};

/// These tell whether the result is free of NaN.
Value emit_product_loops(const Matrix& a, const Matrix& b, const Matrix& result, int vector_bytes);
Value emit_solve_loops(const Matrix& a, bool lower, const Matrix& b, const Matrix& result,
                       int vector_bytes);

/// Tells whether `a` is symmetric and positive definite.
Value emit_cholesky_loops(const Matrix& a, const Matrix& factor, int vector_bytes);

/// The square of the 1e-3 by which the Cholesky kernel lets mirrored entries differ, relative to
/// the root of their two diagonal entries. A matrix that fails here is left to the kernel.
inline constexpr double squared_symmetry_tolerance = 1e-6;

}  // namespace credence::detail::ir
