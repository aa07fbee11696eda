// The likelihood of a state space model by Kalman's filter on covariances, which takes a fraction
// of the time of the filter on their square roots, but can cancel.
#pragma once

#include <credence/distributions/time_series/linear_system.hpp>

namespace credence::detail {

struct Deviance {
  Tensor value;        ///< -2 times the log density, less log(2 pi) for each element
  Tensor is_accurate;  ///< one truth value: whether no cancellation in the batch was severe
};

/// `observations` [..., steps, m] have the whole batch, and no offset.
Deviance covariance_filter(const LinearSystem& system, const Tensor& observations);

}  // namespace credence::detail
