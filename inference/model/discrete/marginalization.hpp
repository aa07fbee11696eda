// Marginalising a model's discrete sites out of its density, while it is being traced.
#pragma once

#include <credence/inference/model/model_run.hpp>
#include <credence/tensor/program/trace.hpp>
#include <vector>

namespace credence::detail {

/// A discrete site, whose value in the trace is an input that stands for any of `values`.
struct DiscreteSite {
  std::string name;
  Tensor placeholder;
  std::vector<double> values;
};

/// Whether all elements of a site with this support have the same bounds.
bool has_common_bounds(const Support& support);

/// The values that the discrete site `name` can take, or if its bounds are not common, their
/// distances from the lower bound. Throws `TypeError` if they cannot be listed.
std::vector<double> values_to_sum_over(const std::string& name, const Shape& shape,
                                       const Support& support);

/// How discrete sites get their values back: by the highest conditional log probability plus
/// `noise` times a Gumbel draw. So 1 draws them, and 0 gives the likeliest.
struct Recovery {
  Key key;
  Tensor noise;
};

/// Tensors of the trace that depend on no placeholder. Neither density has the log-Jacobians.
struct Marginal {
  Tensor log_joint;
  Tensor log_prior;
  /// For each likelihood, that of each element given the continuous sites and all other data.
  Tensors pointwise;
};

/// Also replaces whatever depends on a placeholder in `sites`: a value by that at the recovered
/// choices, and a log density by its highest. The trace's first inputs are bound to `data`.
Marginal marginalize(Trace& trace, const Tensors& data, const std::vector<DiscreteSite>& choices,
                     const Recovery& recovery, std::vector<Site>& sites);

}  // namespace credence::detail
