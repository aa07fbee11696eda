// The physics that Hamiltonian samplers share.
#pragma once

#include <Eigen/Core>
#include <credence/inference/compiled_model.hpp>
#include <credence/inference/detail/random_stream.hpp>
#include <cstdint>

namespace credence::detail {

using Vector = Eigen::VectorXd;

/// A position, with the log density and its gradient there.
struct Point {
  explicit Point(Eigen::Index dimension) : position(dimension), gradient(dimension) {}

  void swap(Point& other) noexcept {
    position.swap(other.position);
    gradient.swap(other.gradient);
    std::swap(log_density, other.log_density);
  }

  Vector position;
  Vector gradient;
  double log_density = 0;
};

/// A momentum, and the velocity that the metric makes of it.
struct Motion {
  explicit Motion(Eigen::Index dimension) : momentum(dimension), velocity(dimension) {}

  void swap(Motion& other) noexcept {
    momentum.swap(other.momentum);
    velocity.swap(other.velocity);
  }

  Vector momentum;
  Vector velocity;
};

/// A log density with a diagonal metric.
class Hamiltonian {
 public:
  Hamiltonian(LogDensity log_density, Eigen::Index dimension)
      : log_density_(std::move(log_density)), inverse_mass_(Vector::Ones(dimension)) {}

  Vector& inverse_mass() { return inverse_mass_; }
  std::int64_t evaluations() const { return evaluations_; }

  /// Fills in the log density and gradient at `point.position`.
  void evaluate(Point& point) {
    ++evaluations_;
    point.log_density = log_density_(span_of(point.position), span_of(point.gradient));
  }

  void draw_motion(RandomStream& random, Motion& motion) const {
    random.fill_normal(span_of(motion.momentum));
    motion.momentum.array() /= inverse_mass_.array().sqrt();
    motion.velocity = inverse_mass_.cwiseProduct(motion.momentum);
  }

  void leapfrog(double step, Point& point, Motion& motion) {
    motion.momentum += 0.5 * step * point.gradient;
    point.position += step * inverse_mass_.cwiseProduct(motion.momentum);
    evaluate(point);
    motion.momentum += 0.5 * step * point.gradient;
    motion.velocity = inverse_mass_.cwiseProduct(motion.momentum);
  }

  /// Infinite wherever the log density or its gradient is not finite.
  static double energy(const Point& point, const Motion& motion) {
    const double total = (0.5 * motion.momentum.dot(motion.velocity)) - point.log_density;
    return std::isfinite(total) ? total : std::numeric_limits<double>::infinity();
  }

 private:
  static std::span<double> span_of(Vector& x) {
    return {x.data(), static_cast<std::size_t>(x.size())};
  }

  LogDensity log_density_;
  Vector inverse_mass_;
  std::int64_t evaluations_ = 0;
};

}  // namespace credence::detail
