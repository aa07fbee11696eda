// Whether the credible regions of an amortised posterior hold the truth as often as they claim
// (Hermans et al. 2022). It needs no likelihood. A posterior that ignores its data passes too.
#pragma once

#include <credence/flows/flow.hpp>
#include <cstdint>
#include <iosfwd>
#include <vector>

namespace credence {

struct Coverage {
  /// For each simulation, the mass of the smallest region of highest density that holds its
  /// parameters. They are uniform if the posterior is right.
  std::vector<double> levels;
  /// Of the Kolmogorov-Smirnov test that they are.
  double p_value = 1;
  /// Whether the regions of 50%, 80% or 95% miss the truth clearly more often than they claim: by
  /// 5 points, and by 3 standard errors.
  bool is_overconfident = false;

  /// The share of the simulations whose parameters lie in the region of this mass.
  double at(double mass) const;
};

struct CoverageOptions {
  std::int64_t draws = 500;  ///< from the posterior of each simulation
};

/// `parameters` [n] + event are draws from the prior, and `data` [n, ...] what each led to. The
/// conditional flow must not have been trained on them.
Coverage expected_coverage(const Flow& posterior, const Tensor& parameters, const Tensor& data,
                           const Key& key, const CoverageOptions& options = {});

std::ostream& operator<<(std::ostream& out, const Coverage& coverage);

}  // namespace credence
