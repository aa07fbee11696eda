#pragma once

#include <array>
#include <credence/distributions/spatial/regions.hpp>
#include <memory>
#include <mutex>

namespace credence::detail {

/// log det(D - rho W) for one map, as a function of rho that costs the same for any number of
/// regions.
///
/// Each component adds a term log(1 - rho), and a bipartite one log(1 + rho) too. What remains is
/// analytic in s = log((1 + rho) / (1 - rho)) within pi of the real line, for every map. So on a
/// piece of width 4, the terms of its Chebyshev series shrink by 3.4 each, and 28 reach rounding
/// error. A piece is interpolated from sparse factorisations when it is first used.
class CarDeterminant : public std::enable_shared_from_this<CarDeterminant> {
 public:
  static constexpr int terms = 28;

  explicit CarDeterminant(const SparseMatrix& adjacency) : regions_(adjacency) {}

  const Regions& regions() const { return regions_; }
  /// In float64.
  Tensor log_determinant(const Tensor& correlation) const;
  /// Those of the piece around s = 4 `number`.
  const std::array<double, terms>& coefficients(int number) const;

 private:
  static constexpr int last_piece = 10;  // beyond it, rho rounds to 1

  struct Piece {
    std::mutex mutex;
    std::optional<std::array<double, terms>> coefficients;
  };

  double smooth_part(double correlation) const;

  Regions regions_;
  mutable std::array<Piece, (2 * last_piece) + 1> pieces_;
};

}  // namespace credence::detail
