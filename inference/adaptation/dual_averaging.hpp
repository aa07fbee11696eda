#pragma once

#include <cmath>
#include <credence/inference/adaptation/state_archive.hpp>

namespace credence::detail {

/// Keeps an improper posterior from driving the step size to infinity. Steps are in units of the
/// posterior's scale, so no proper one comes near e^20.
inline constexpr double largest_log_step = 20;

/// Step-size adaptation by Nesterov's dual averaging (Hoffman and Gelman 2014), which steers the
/// acceptance statistic to a target.
class DualAveraging {
 public:
  DualAveraging(double first_step, double target);

  void update(double accept_stat);
  /// The step size to try next, and the one to keep when adaptation ends.
  double current() const { return std::exp(log_step_); }
  double averaged() const { return std::exp(log_mean_step_); }
  void pass(const StateArchive& archive);

 private:
  double target_;
  double centre_;
  double log_step_;
  double log_mean_step_;
  double mean_shortfall_ = 0;
  double count_ = 0;
};

}  // namespace credence::detail
