// Other noise than the standard normal, for vectors of `features` numbers. A flow trains its base
// with its layers, and these are saved and loaded with it.
#pragma once

#include <credence/distributions/any_distribution.hpp>
#include <cstdint>

namespace credence::flows {

/// Independent Student's t, for heavy tails. Each feature learns its degrees of freedom, which
/// start at 8 and stay above 1.
AnyDistribution student_t_base(std::int64_t features, DType dtype = DType::float64);

/// A mixture of normals with diagonal covariances, for separate clusters. Draws have no derivative
/// in its weights, so it suits maximum likelihood, and not variational inference.
AnyDistribution mixture_base(const Key& key, std::int64_t features, std::int64_t components,
                             DType dtype = DType::float64);

/// Uniform angles from -pi to pi.
AnyDistribution circular_base(std::int64_t features, DType dtype = DType::float64);

}  // namespace credence::flows
