// Elementwise special functions. Integers give float64, and NaN marks a value off the domain.
#pragma once

#include <credence/tensor/tensor.hpp>

namespace credence {

/// log |Gamma(x)|.
Tensor lgamma(const Tensor& x);
/// The derivative of `lgamma`.
Tensor digamma(const Tensor& x);
/// The derivative of `digamma` of the given order, which is at least 0.
Tensor polygamma(int order, const Tensor& x);

Tensor erf(const Tensor& x);
/// 1 - erf(x), accurate for large x.
Tensor erfc(const Tensor& x);
/// exp(x^2) erfc(x), which does not underflow for large x.
Tensor erfcx(const Tensor& x);

/// The standard normal distribution function.
Tensor ndtr(const Tensor& x);
/// log(ndtr(x)), accurate in both tails.
Tensor log_ndtr(const Tensor& x);
/// The inverse of `ndtr`.
Tensor ndtri(const Tensor& p);

}  // namespace credence
