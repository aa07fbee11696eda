// One bin of a rational-quadratic spline (Durkan et al., 2019).
#pragma once

#include <credence/bijectors/bijector.hpp>

namespace credence::detail {

/// A monotone map of a bin's share on one axis to its share on the other. Both directions take the
/// share `passed` and the share `left`, whose sum is 1, so that neither end loses digits. Their
/// `log_det` is that of the whole spline.
struct RationalQuadratic {
  Mapped evaluate(const Tensor& passed, const Tensor& left) const;
  Mapped solve(const Tensor& passed, const Tensor& left) const;

  Tensor mean_slope, first_slope, last_slope;
};

}  // namespace credence::detail
