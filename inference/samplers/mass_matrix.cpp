#include <credence/inference/samplers/mass_matrix.hpp>

namespace credence::detail {
namespace {

Eigen::Index even(Eigen::Index count) { return count + (count % 2); }

// A factored update passes over each direction twice, and a dense one over each column once. The
// margin stands for the factored form's sums across a vector, which the dense form does without.
bool is_dense(Eigen::Index dimension, Eigen::Index rank) {
  constexpr Eigen::Index margin = 6;
  return rank > 0 && dimension <= (2 * rank) + margin;
}

}  // namespace

MassMatrix::MassMatrix(Eigen::Index dimension)
    : dimension_(dimension),
      scales_(Vector::Ones(packed::padded(dimension))),
      scratch_(Vector::Zero(scales_.size())) {}

void MassMatrix::set_low_rank(const LowRankUpdate& low_rank) {
  low_rank_ = low_rank;
  rank_ = static_cast<int>(low_rank.sqrt_eigenvalues.size());
  directions_.setZero(scales_.size(), even(rank_));
  gains_.setZero(even(rank_));
  dense_.resize(0, 0);
  widening_.resize(0);
  if (rank_ == 0) return;
  directions_.topLeftCorner(dimension_, rank_) = low_rank.directions;
  gains_.head(rank_) = low_rank.sqrt_eigenvalues.array() - 1;
  if (!is_dense(dimension_, rank_)) return;
  dense_ = directions_ * gains_.asDiagonal() * directions_.topRows(even(dimension_)).transpose();
  dense_.diagonal().array() += 1;
}

void MassMatrix::widen(const Vector& factors) {
  if (rank_ == 0) {
    scales_.head(dimension_).array() *= factors.array();
    return;
  }
  widening_ = widened_ = Vector::Ones(scales_.size());
  widening_.head(dimension_) = factors;
}

Vector MassMatrix::inverse_mass() const {
  Vector diagonal = scales_.array().square();
  if (rank_ == 0) return diagonal.head(dimension_);
  // With the update I + V U' and the widening W, these are the squares of the rows of W + V U' W.
  const Vector squares =
      widening_.size() > 0 ? widening_.cwiseAbs2().eval() : Vector::Ones(scales_.size());
  const Eigen::MatrixXd v = directions_ * gains_.asDiagonal();
  const Eigen::MatrixXd weighted = squares.asDiagonal() * directions_;
  const Eigen::MatrixXd sums = (2 * weighted) + (v * (directions_.transpose() * weighted));
  diagonal.array() *= (squares + sums.cwiseProduct(v).rowwise().sum()).array();
  return diagonal.head(dimension_);
}

void MassMatrix::apply_low_rank(const double* x, double* out) const {
  if (dense_.size() > 0) return packed::apply_dense(dense_, x, out);
  packed::apply_low_rank(directions_, gains_.data(), x, out);
}

void MassMatrix::drift(double step, const double* momentum, const double* from, double* to) {
  if (widening_.size() > 0) {
    packed::multiply(scales_.size(), widening_.data(), momentum, widened_.data());
    momentum = widened_.data();
  }
  if (rank_ > 0) apply_low_rank(momentum, scratch_.data());
  packed::add_product(scales_.size(), from, step, scales_.data(),
                      rank_ > 0 ? scratch_.data() : momentum, to);
}

void MassMatrix::whiten_gradient(const double* gradient, double* force) {
  packed::multiply(scales_.size(), scales_.data(), gradient, rank_ > 0 ? scratch_.data() : force);
  if (rank_ > 0) apply_low_rank(scratch_.data(), force);
  if (widening_.size() > 0) packed::multiply(scales_.size(), widening_.data(), force, force);
}

double MassMatrix::cost(Eigen::Index dimension, Eigen::Index rank) {
  const Eigen::Index columns = is_dense(dimension, rank) ? dimension : 2 * rank;
  // Two products for each step. It is fixed, since a measurement would let the clock decide draws.
  constexpr double in_cache = 0.13;
  constexpr double beyond_cache = 0.25;
  constexpr Eigen::Index cached_elements = 1 << 15;
  const bool is_cached = dimension * (columns == dimension ? columns : rank) <= cached_elements;
  return (is_cached ? in_cache : beyond_cache) * static_cast<double>(dimension * columns);
}

}  // namespace credence::detail
