#pragma once

#include <credence/inference/samplers/packed.hpp>

namespace credence::detail {

using Vector = Eigen::VectorXd;

/// Orthonormal directions, with the factor by which each is longer than a diagonal metric has it.
/// Those are the eigenvectors and the roots of the eigenvalues of the covariance that is left.
struct LowRankUpdate {
  Eigen::MatrixXd directions;  ///< a column for each
  Vector sqrt_eigenvalues;
};

/// A metric, as the map A from coordinates in which the posterior is nearly round: the inverse mass
/// is A A'. A is diagonal, times a symmetric low-rank update, times any diagonal widening. Vectors
/// are padded.
class MassMatrix {
 public:
  explicit MassMatrix(Eigen::Index dimension);

  const Vector& scales() const { return scales_; }
  Vector& scales() { return scales_; }
  void set_low_rank(const LowRankUpdate& low_rank);
  const LowRankUpdate& low_rank() const { return low_rank_; }
  int rank() const { return rank_; }
  /// Lengthens each adapted coordinate by a factor, until the next `set_low_rank`.
  void widen(const Vector& factors);
  /// Empty if there is none, or it has gone into the scales.
  const Vector& widening() const { return widening_; }
  /// The diagonal of the inverse mass.
  Vector inverse_mass() const;

  /// to = from + step A momentum.
  void drift(double step, const double* momentum, const double* from, double* to);
  /// force = A' gradient.
  void whiten_gradient(const double* gradient, double* force);

  /// Roughly the nanoseconds that a low-rank update adds to each leapfrog step.
  static double cost(Eigen::Index dimension, Eigen::Index rank);

 private:
  void apply_low_rank(const double* x, double* out) const;

  Eigen::Index dimension_;
  Vector scales_;
  Vector scratch_;
  Vector widening_;
  Vector widened_;  // work space
  LowRankUpdate low_rank_;
  int rank_ = 0;
  Eigen::MatrixXd directions_;
  Vector gains_;
  Eigen::MatrixXd dense_;  // the whole low-rank update, where that is quicker
};

}  // namespace credence::detail
