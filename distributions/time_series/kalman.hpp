// Kalman's filter and smoother in square-root form. They work in float64, and invert no covariance
// of the state, which may be singular.
#pragma once

#include <credence/distributions/time_series/linear_gaussian_state_space.hpp>
#include <credence/distributions/time_series/linear_system.hpp>

namespace credence::detail {

class KalmanFilter {
 public:
  /// `observations` [..., steps, m] have the whole batch, and no offset.
  KalmanFilter(const LinearSystem& system, const Tensor& observations);

  /// -2 times the log density, less log(2 pi) for each element.
  Tensor deviance() const;
  StateEstimates filtered(DType dtype) const;
  StateEstimates smoothed(DType dtype) const;
  /// The mean and spread of the state that follows the first `lengths` steps, or else all.
  std::pair<Tensor, CovarianceRoot> next_state(const std::optional<Tensor>& lengths) const;

 private:
  // Before a step, the error of the state is `prior.factor` w + z, where w is standard normal and z
  // has the covariance `prior.rest`. Matrices "by source" have columns for w, the noise of the
  // observation, and z.
  struct Gains {
    CovarianceRoot prior;
    Tensor innovations;  // by source, and independent
    Tensor variances;    // of those
    Tensor separation;   // from the residual to those
    Tensor gain;         // from the residual to the change in the mean
    Tensor errors;       // of the state afterwards, by source
    Tensor onwards;      // the next w and z, by source and then by the noise of the move
    Tensor next_factor;
    auto fields() {
      return std::tie(prior, innovations, variances, separation, gain, errors, onwards,
                      next_factor);
    }
  };

  static Gains observe(const CovarianceRoot& prior, const Tensor& view, const Tensor& view_scale);
  /// `now` holds the move, its scale, the view and its scale.
  static std::pair<CovarianceRoot, Gains> step(const CovarianceRoot& prior,
                                               const std::array<Tensor, 4>& now);

  std::int64_t n_, view_noises_, move_noises_;
  Tensor last_mean_;
  CovarianceRoot last_spread_;
  // These have the step as their first axis.
  Gains gains_;
  Tensor predicted_, updated_, innovations_;
};

}  // namespace credence::detail
