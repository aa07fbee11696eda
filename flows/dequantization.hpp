// Flows of discrete data. A value x stands for the cell from x up to x + width, and its probability
// is the flow's mass in that cell (Theis et al. 2016). A width of 0 marks a continuous feature.
#pragma once

#include <credence/distributions/kl_divergence.hpp>
#include <credence/flows/flow.hpp>

namespace credence::flows {

/// A uniform point in the cell of each element. `width` broadcasts to `x`.
Tensor dequantize(const Tensor& x, const Key& key, const Tensor& width = 1);

/// The reverse, for draws of the flow: each element rounded down to `origin` plus a multiple of its
/// width. `origin` is any value that the data takes, and broadcasts too.
Tensor quantize(const Tensor& x, const Tensor& width = 1, const Tensor& origin = 0);

struct LogMassOptions {
  Tensor width = 1;
  std::int64_t draws = 100;  ///< in each cell
};

/// The log probability of each event of `x`. On average the estimate is low, by less as the draws
/// grow.
MonteCarloEstimate log_mass(const Flow& flow, const Tensor& x, const Key& key,
                            const LogMassOptions& options = {});

}  // namespace credence::flows
