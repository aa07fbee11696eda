// The parameters of a linear state space model, as its filters take them.
#pragma once

#include <credence/distributions/time_series/covariance_root.hpp>
#include <credence/distributions/time_series/stepped.hpp>

namespace credence::detail {

/// In float64, with a row for each step in those that vary.
struct LinearSystem {
  Stepped move, move_scale, move_offset;
  Stepped view, view_scale;
  Tensor start, start_scale;
  std::optional<Tensor> move_pattern;  ///< outside which the move is 0
  /// The `CovarianceRoot::rest` of the first state, if an earlier filter found that state.
  std::optional<Tensor> start_rest;

  /// The batch axes of the covariances, which do not depend on the means or the observations.
  Shape covariance_batch() const;
  /// Of the first state, with those axes.
  CovarianceRoot first_spread() const;
  /// A factor of that covariance with which to draw.
  Tensor first_root() const;

  /// With standard normal noise in place of each observation where `observed` [..., steps, m] is
  /// false. Such an observation says nothing of the state.
  LinearSystem hiding(const Tensor& observed) const;
};

}  // namespace credence::detail
