// Pieces from which densities are built without subtracting large log-gammas (Loader 2000).
#pragma once

#include <credence/tensor/tensor.hpp>

namespace credence::detail {

/// log(a / b) for positive numbers, accurate when they are close and when they are far apart.
Tensor log_ratio(const Tensor& a, const Tensor& b);

/// lgamma(x) less Stirling's (x - 1/2) log(x) - x + log(2 pi) / 2.
Tensor stirling_error(const Tensor& x);

/// x log(x / mean) + mean - x, which is at least 0.
Tensor deviance(const Tensor& x, const Tensor& mean);

/// log(rate^x exp(-rate) / Gamma(x + 1)), for any real x of at least 0.
Tensor log_poisson(const Tensor& x, const Tensor& rate);

}  // namespace credence::detail
