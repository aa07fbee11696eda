// Pareto smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
#pragma once

#include <credence/tensor/types/shape.hpp>
#include <optional>
#include <span>
#include <vector>

namespace credence::detail {

double log_sum_exp(std::span<const double> values);
double log_mean_exp(std::span<const double> values);

/// Replaces the largest log ratios by the quantiles of a generalised Pareto distribution fitted to
/// them, and gives its shape k. That is infinite where there are too few to fit, and 0 where they
/// are all equal. `r_eff` is the draws' effective sample size over their number.
double smooth_log_ratios(std::span<double> log_ratios, double r_eff = 1);

/// The k above which that many draws give no reliable estimate.
double pareto_k_limit(std::int64_t draws);

struct SmoothedWeights {
  std::vector<double> log_weights;  ///< normalised
  double pareto_k;
};

/// Those that take an observation out of a posterior, from its log likelihood at draws of shape
/// `leading`. By default `r_eff` is estimated.
SmoothedWeights leave_one_out_weights(const std::vector<double>& log_likelihood,
                                      const Shape& leading,
                                      std::optional<double> r_eff = std::nullopt);

}  // namespace credence::detail
