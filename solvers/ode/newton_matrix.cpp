#include <algorithm>
#include <cmath>
#include <credence/solvers/ode/newton_matrix.hpp>

namespace credence::detail {

bool NewtonMatrix::factor(double* a) {
  lower_.clear();
  upper_.clear();
  for (std::size_t k = 0; k < size_; ++k) {
    std::size_t best = k;
    for (std::size_t i = k + 1; i < size_; ++i) {
      if (std::abs(a[(i * size_) + k]) > std::abs(a[(best * size_) + k])) best = i;
    }
    double* row = a + (k * size_);
    if (best != k) std::swap_ranges(row, row + size_, a + (best * size_));
    pivots_[k] = best;
    reciprocals_[k] = 1 / row[k];
    if (!std::isfinite(reciprocals_[k])) return false;
    std::size_t end = k + 1;
    for (std::size_t j = k + 1; j < size_; ++j) {
      if (row[j] == 0) continue;
      upper_.push_back({k, j, row[j] * reciprocals_[k]});
      end = j + 1;
    }
    for (std::size_t j = 0; j < k; ++j) {
      if (row[j] != 0) lower_.push_back({k, j, row[j]});
    }
    for (double* other = row + size_; other < a + (size_ * size_); other += size_) {
      if (other[k] == 0) continue;
      const double multiple = other[k] *= reciprocals_[k];
      for (std::size_t j = k + 1; j < end; ++j) other[j] -= multiple * row[j];
    }
  }
  std::ranges::reverse(upper_);
  return true;
}

void NewtonMatrix::solve(double* x) const {
  const auto row = [&](std::size_t i) { return x + (i * columns_); };
  const auto eliminate = [&](const std::vector<Entry>& entries) {
    for (const auto& [i, j, value] : entries) {
      for (std::size_t c = 0; c < columns_; ++c) row(i)[c] -= value * row(j)[c];
    }
  };
  for (std::size_t k = 0; k < size_; ++k) {
    if (pivots_[k] != k) std::swap_ranges(row(k), row(k + 1), row(pivots_[k]));
  }
  eliminate(lower_);
  for (std::size_t k = 0; k < size_; ++k) {
    for (std::size_t c = 0; c < columns_; ++c) row(k)[c] *= reciprocals_[k];
  }
  eliminate(upper_);
}

}  // namespace credence::detail
