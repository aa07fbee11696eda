// Tuning the step size and a diagonal metric from draws and their gradients, as nuts-rs does.
#pragma once

#include <credence/inference/detail/hamiltonian.hpp>
#include <credence/inference/detail/trajectory.hpp>

namespace credence::detail {

/// Nesterov's dual averaging, which steers the acceptance statistic to a target.
class StepSizeTuner {
 public:
  StepSizeTuner(double first_step, double target);

  void update(double accept_stat);
  double current() const { return std::exp(log_step_); }
  double settled() const { return std::exp(log_mean_step_); }

 private:
  double target_;
  double centre_;
  double log_step_;
  double log_mean_step_;
  double mean_shortfall_ = 0;
  double count_ = 0;
};

/// Welford's running variances of positions and of gradients.
class ScaleEstimator {
 public:
  explicit ScaleEstimator(Eigen::Index dimension);

  void add(const Point& point);
  void clear();
  int count() const { return count_; }
  /// Sets each entry to sqrt(Var position / Var gradient), where that is a usable number.
  void fit(Vector& inverse_mass) const;

 private:
  Eigen::ArrayX2d means_;
  Eigen::ArrayX2d squares_;
  int count_ = 0;
};

class Warmup {
 public:
  /// Sets the first metric, from the gradient at `start`.
  Warmup(Hamiltonian& system, RandomStream& random, const Point& start, int iterations,
         double target_accept);

  double step_size() const;
  /// Learns from one iteration, which ended at `point`.
  void update(const Point& point, const Transition& transition);

 private:
  double search_step_size(const Point& point, double guess);
  /// Whether there is no time left to fill another window.
  bool update_metric(const Point& point, bool moved);

  Hamiltonian& system_;
  RandomStream& random_;
  int iterations_;
  double target_accept_;
  int done_ = 0;
  double window_ = 80;
  bool has_fitted_ = false;
  ScaleEstimator foreground_;
  ScaleEstimator background_;
  StepSizeTuner tuner_;
};

}  // namespace credence::detail
