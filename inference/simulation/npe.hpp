// Neural posterior estimation (Papamakarios and Murray 2016): a conditional flow that learns the
// posterior for any data, from simulations alone.
#pragma once

#include <credence/flows/fit.hpp>
#include <credence/inference/simulation/coverage.hpp>
#include <functional>

namespace credence {

/// From one draw of the prior to the data that it leads to. It may be any C++ code. A result that
/// is not finite marks a simulation that failed.
using Simulator = std::function<Tensor(const Key& key, const Tensor& parameters)>;

struct NpeOptions {
  std::int64_t simulations = 10'000;  ///< in all, if there is a simulator
  std::uint64_t seed = 0;
  /// A conditional flow of the unconstrained parameters, which is trained in place. Data that is no
  /// vector needs one with an embedding. By default a spline flow, in float32 if the prior is.
  std::optional<Flow> flow{};
  flows::FitOptions training{.epochs = 150, .batch_size = 128};
  /// The share of the simulations that is kept for the check of coverage, up to 500 of them.
  double coverage_fraction = 0.03;
};

struct AmortizedPosterior {
  /// `flow.given(data)` is the posterior of the parameters, as a vector, on the prior's support.
  Flow flow;
  flows::History history;
  std::optional<Coverage> coverage;  ///< none if fewer than 20 simulations were kept for it
  std::int64_t failed_simulations = 0;
};

/// The prior is of a number or a vector; a batch counts as independent parameters. Failed
/// simulations are left out, which leaves the posterior right for all data that is finite. It warns
/// of those, and of a posterior that is overconfident.
AmortizedPosterior npe(const AnyDistribution& prior, const Simulator& simulator,
                       const NpeOptions& options = {});
/// The same for `parameters` [n, ...] that were drawn from the prior, and their `data` [n, ...].
AmortizedPosterior npe(const AnyDistribution& prior, const Tensor& parameters, const Tensor& data,
                       const NpeOptions& options = {});

}  // namespace credence
