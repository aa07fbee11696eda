#pragma once

#include <credence/distributions/any_distribution.hpp>

namespace credence::detail {

/// If `distribution` is a series, and `mask` tells not of the events of `value` but of their steps,
/// the series that is observed where the mask is true.
std::optional<AnyDistribution> series_with_gaps(const Distribution& distribution,
                                                const Tensor& value, const Tensor& mask);

}  // namespace credence::detail
