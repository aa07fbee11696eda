#pragma once

#include <credence/solvers/sparse/sparse_matrix.hpp>
#include <vector>

namespace credence::detail {

/// The symbolic analysis of a symmetric pattern: an order of its rows that keeps the Cholesky
/// factor sparse, and the pattern of that factor. A *slot* is a position in the factor's values.
struct FactorPattern {
  /// Throws `ValueError` unless the pattern is symmetric.
  explicit FactorPattern(const SparseMatrix& matrix);

  /// The slots of one column, from some row downwards.
  struct Tail {
    int first;
    int end;
    bool repeats_rows = false;  ///< of the tail before it, as within a supernode
  };

  int size;
  // Compressed columns, each with its diagonal first.
  std::vector<int> starts;
  std::vector<int> rows;
  /// For each row, the tails of the earlier columns that have an entry in it.
  std::vector<std::vector<Tail>> tails;

  Tensor order;   ///< the matrix's row for each of the factor's
  Tensor places;  ///< the reverse of that
  Tensor slot_rows;
  Tensor slot_columns;
  Tensor diagonal_slots;
  Tensor entry_rows;
  Tensor entry_columns;
  Tensor entry_slots;  ///< for each entry of the matrix, its own or its mirror image's
};

}  // namespace credence::detail
