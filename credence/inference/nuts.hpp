#pragma once

#include <credence/inference/compiled_model.hpp>
#include <credence/inference/fit.hpp>
#include <credence/inference/metric.hpp>
#include <credence/inference/model.hpp>
#include <cstdint>
#include <vector>

namespace credence {

struct NutsOptions {
  int chains = 4;
  int warmup = 1000;           ///< iterations of each chain that tune the sampler, and are not kept
  int draws = 1000;            ///< of each chain
  std::uint64_t seed = 0;      ///< decides the draws, whatever the number of threads
  int threads = 0;             ///< in all, for chains and their gradients; 0 means the cores
  double target_accept = 0.8;  ///< higher gives smaller steps, and fewer divergences
  int max_depth = 10;          ///< a trajectory has fewer than 2^max_depth steps
  Metric metric = Metric::automatic;
  TensorMap init;  ///< constrained values of some latent sites, where all chains start
  std::vector<TensorMap> chain_inits;  ///< the same, with one entry for each chain
  double init_radius = 2;              ///< other sites start within this of 0, unconstrained
  /// How often a chain with a random start may start again, early in warmup, for lying in a region
  /// of far less probability than another chain.
  int max_restarts = 5;
  bool progress = true;
};

/// Draws from the posterior with the no-U-turn sampler.
Fit nuts(const CompiledModel& model, const NutsOptions& options = {});

template <ClosedModel F>
Fit nuts(F model, const NutsOptions& options = {}) {
  return nuts(compile(std::move(model)), options);
}

template <DataModel F>
Fit nuts(F model, const TensorMap& data, const NutsOptions& options = {}) {
  return nuts(compile(std::move(model), data), options);
}

}  // namespace credence
