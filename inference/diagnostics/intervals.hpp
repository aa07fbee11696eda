// Intervals and quantiles of draws. Each pools `axes`, by default the chains and draws, keeps the
// others, and adds a last one. An entry with a draw that is not finite gives NaN.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <vector>

namespace credence {

/// The highest-density interval, as [..., 2]: the shortest one that holds `mass` of the draws.
Tensor hdi(const Tensor& draws, double mass = 0.9, const Axes& axes = {0, 1});

/// Quantiles, as [..., probabilities], interpolating linearly.
Tensor quantiles(const Tensor& draws, const std::vector<double>& probabilities,
                 const Axes& axes = {0, 1});

}  // namespace credence
