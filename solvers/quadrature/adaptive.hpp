// Adaptive Gauss-Kronrod quadrature of a vector of functions, in plain numbers. Each half of a
// segment is integrated in the logarithm of the distance from its end. A singularity or a narrow
// peak at an end is then a smooth function, and so is a slow tail.
#pragma once

#include <credence/solvers/integrate.hpp>
#include <span>

namespace credence::detail {

inline constexpr std::int64_t quadrature_points = 21;

/// Takes `quadrature_points` points, and fills in a row of values for each.
using PointValues = std::function<void(const double* points, double* values)>;

/// The integrals from the first of `edges` to the last. They rise strictly, and no segment between
/// two is infinite at both ends.
void integrate_segments(const PointValues& f, std::span<const double> edges,
                        const IntegrateOptions& options, std::span<double> integrals);

}  // namespace credence::detail
