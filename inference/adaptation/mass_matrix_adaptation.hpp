// Adapting the mass matrix from windows of draws and their gradients.
#pragma once

#include <credence/inference/adaptation/low_rank_update.hpp>
#include <credence/inference/adaptation/metric.hpp>
#include <credence/inference/adaptation/state_archive.hpp>
#include <credence/inference/samplers/hamiltonian.hpp>
#include <vector>

namespace credence::detail {

/// Roughly the nanoseconds of a leapfrog step under a diagonal metric.
double step_cost(double gradient_cost, Eigen::Index dimension);

/// Welford's running variances of positions and of gradients.
class DiagonalEstimator {
 public:
  explicit DiagonalEstimator(Eigen::Index size);

  void add(const Hamiltonian::View& position, const Hamiltonian::View& gradient);
  void clear();
  int count() const { return count_; }
  /// Sets each entry to (Var position / Var gradient)^(1/4), where that is a usable number.
  void fit(Vector& scales);
  Eigen::ArrayXd stiffnesses() const;
  void pass(const StateArchive& archive);

 private:
  Eigen::ArrayX2d means_;
  Eigen::ArrayX2d squares_;
  Eigen::ArrayXd products_;
  Eigen::ArrayXd estimates_;
  int count_ = 0;
};

/// Every draw enters a foreground window, which the metric is fitted to, and a background one that
/// will take its place.
class MassMatrixAdaptation {
 public:
  /// `gradient_cost` is in nanoseconds.
  MassMatrixAdaptation(Hamiltonian& system, Metric kind, double gradient_cost);

  void add(const Hamiltonian::View& position, const Hamiltonian::View& gradient);
  void count_steps(int steps) { steps_since_fit_ += steps; }
  /// Forgets all but `draws`, and fits a diagonal metric to them.
  void restart(const ScaledDraws& draws);
  int background_count() const { return background_.count(); }
  void promote_background();

  /// Refits the metric, and tells whether it may now be on quite another scale. `is_last` says that
  /// it will then stay fixed.
  bool refit(bool is_last);
  void pass(const StateArchive& archive);

 private:
  Eigen::Index stored_count() const;
  Eigen::Index most_kept() const;
  void keep_latest(Eigen::Index count);
  void widen();
  bool is_low_rank_due(bool is_last) const;
  Eigen::Index search_width() const;
  void refit_low_rank();
  Vector scales_for_low_rank(const Vector& diagonal) const;
  ScaledDraws scaled_window(const Vector& scales) const;
  /// Fits to the older draws, and keeps those directions that the newer ones show to save time.
  std::optional<LowRankUpdate> fit_if_quicker(const ScaledDraws& draws);

  Hamiltonian& system_;
  Metric kind_;
  double step_cost_;
  DiagonalEstimator foreground_;
  DiagonalEstimator background_;
  std::vector<double> window_;  // the position and gradient of the foreground's latest draws
  Eigen::Index promising_rank_ = 0;
  bool has_scales_ = false;
  int draws_since_fit_ = 0;
  std::int64_t steps_since_fit_ = 0;
};

}  // namespace credence::detail
