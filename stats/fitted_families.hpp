// Tests of whether a sample comes from some member of a family, whose parameters are fitted to it.
#pragma once

#include <credence/stats/fitting.hpp>
#include <credence/stats/test_result.hpp>

namespace credence::stats {

/// A measure of the gap between the empirical cdf and the fitted one.
enum class FitStatistic : std::uint8_t { anderson_darling, cramer_von_mises, kolmogorov_smirnov };

struct GoodnessOfFitOptions {
  FitStatistic statistic = FitStatistic::anderson_darling;
  std::int64_t resamples = 999;  ///< the p-value is at least 1 / (resamples + 1)
  TensorMap fixed{};             ///< as for `fit_distribution`
  bool compile = true;
};

/// The parametric bootstrap: it fits the family to `x`, and again to each of many samples from that
/// fit. The family must be of scalars, continuous or whole, and have a cdf.
TestResult goodness_of_fit(const Tensor& x, const ParametricFamily& family, const Key& key,
                           const GoodnessOfFitOptions& options = {});

/// Pearson's test of whole numbers against a discrete distribution, in bins of about equal
/// probability that each expect at least 5 values. An impossible value gives a p-value of 0.
TestResult chi_square_fit(const Tensor& x, DistributionRef distribution);

/// The same against the fitted member of a family. The statistic is Dzhaparidze and Nikulin's,
/// which loses one degree of freedom for each fitted parameter.
TestResult chi_square_fit(const Tensor& x, const ParametricFamily& family,
                          const FittingOptions& options = {});

}  // namespace credence::stats
