#pragma once

#include <cstddef>
#include <vector>

namespace credence::detail {

/// LU factors with partial pivoting. Zeros are skipped, so a banded or block matrix costs far less
/// than a full one.
class NewtonMatrix {
 public:
  NewtonMatrix(std::size_t size, std::size_t columns)
      : size_(size), columns_(columns), pivots_(size), reciprocals_(size) {}

  /// Overwrites the row-major `a`, and tells whether it is regular.
  bool factor(double* a);
  /// In place, for a row-major matrix of right-hand sides.
  void solve(double* x) const;

 private:
  struct Entry {
    std::size_t row;
    std::size_t column;
    double value;
  };

  std::size_t size_;
  std::size_t columns_;
  std::vector<std::size_t> pivots_;
  std::vector<double> reciprocals_;
  std::vector<Entry> lower_;
  std::vector<Entry> upper_;  // divided by the diagonal, from the last row up
};

}  // namespace credence::detail
