#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <algorithm>
#include <credence/solvers/sparse/factor_pattern.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t most_factor_entries = std::int64_t{1} << 28;

// The pattern with its whole diagonal, which Eigen's ordering needs.
Eigen::SparseMatrix<double> symmetric_structure(const SparseMatrix& matrix) {
  const std::span<const std::int64_t> rows = matrix.rows().data<std::int64_t>();
  const std::span<const std::int64_t> columns = matrix.columns().data<std::int64_t>();
  const std::int64_t size = matrix.shape()[0];
  std::vector<Eigen::Triplet<double>> entries;
  for (std::size_t k = 0; k < rows.size(); ++k) entries.emplace_back(rows[k], columns[k], 1);
  for (int i = 0; i < size; ++i) entries.emplace_back(i, i, 1);
  Eigen::SparseMatrix<double> structure(size, size);
  structure.setFromTriplets(entries.begin(), entries.end());
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (structure.coeff(columns[k], rows[k]) != 0) continue;
    fail<ValueError>(
        "SparseCholesky: the pattern is not symmetric, since it has the entry [{0}, {1}] but not "
        "[{1}, {0}]. Give both triangles.",
        rows[k], columns[k]);
  }
  return structure;
}

Tensor wide_indices(const std::vector<int>& indices) {
  return astype(tensor(indices), DType::int64);
}

}  // namespace

FactorPattern::FactorPattern(const SparseMatrix& matrix)
    : size(static_cast<int>(matrix.shape()[0])), starts{0}, tails(size) {
  const Eigen::SparseMatrix<double> structure = symmetric_structure(matrix);
  Eigen::AMDOrdering<int>::PermutationType permutation;
  if (size > 0) Eigen::AMDOrdering<int>()(structure, permutation);
  const std::vector<int> old_row(permutation.indices().begin(), permutation.indices().end());
  std::vector<int> new_row(size);
  for (int j = 0; j < size; ++j) new_row[old_row[j]] = j;

  // A column has its own entries, and those of its children in the elimination tree.
  std::vector<std::vector<Tail>> children(size);
  std::vector<int> last_seen_in(size, -1);
  std::vector<int> columns;
  for (int j = 0; j < size; ++j) {
    const auto add = [&](int row) {
      if (row >= j && std::exchange(last_seen_in[row], j) != j) rows.push_back(row);
    };
    for (Eigen::SparseMatrix<double>::InnerIterator entry(structure, old_row[j]); entry; ++entry) {
      add(new_row[entry.row()]);
    }
    for (const Tail& child : children[j]) {
      for (int slot = child.first; slot < child.end; ++slot) add(rows[slot]);
    }
    if (std::ssize(rows) > most_factor_entries) {
      fail<ValueError>("SparseCholesky: the factor of this {} pattern has over 2^28 entries.",
                       matrix.shape());
    }
    std::sort(rows.begin() + starts[j], rows.end());
    const int end = starts.emplace_back(static_cast<int>(rows.size()));
    if (const int below = starts[j] + 1; below < end) children[rows[below]].push_back({below, end});
  }
  for (int j = 0; j < size; ++j) {
    columns.resize(starts[j + 1], j);
    for (int slot = starts[j] + 1; slot < starts[j + 1]; ++slot) {
      // Below its first row, a column's rows are among its parent's, so equal counts are equal
      // sets.
      std::vector<Tail>& earlier = tails[rows[slot]];
      const bool repeats = !earlier.empty() && earlier.back().end == starts[j] &&
                           rows[starts[j - 1] + 1] == j &&
                           earlier.back().end - earlier.back().first == starts[j + 1] - slot;
      earlier.push_back({slot, starts[j + 1], repeats});
    }
  }

  std::vector<int> slots;
  const std::span<const std::int64_t> given_rows = matrix.rows().data<std::int64_t>();
  for (const std::int64_t given : matrix.columns().data<std::int64_t>()) {
    const auto [column, row] = std::minmax(new_row[given], new_row[given_rows[slots.size()]]);
    const auto found =
        std::lower_bound(rows.begin() + starts[column], rows.begin() + starts[column + 1], row);
    slots.push_back(static_cast<int>(found - rows.begin()));
  }
  order = wide_indices(old_row);
  places = wide_indices(new_row);
  slot_rows = wide_indices(rows);
  slot_columns = wide_indices(columns);
  diagonal_slots = slice(wide_indices(starts), 0, size);
  entry_rows = matrix.rows();
  entry_columns = matrix.columns();
  entry_slots = wide_indices(slots);
}

}  // namespace credence::detail
