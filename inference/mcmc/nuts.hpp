#pragma once

#include <credence/inference/mcmc/mcmc.hpp>

namespace credence {

/// As `McmcOptions`, with `max_depth`.
struct NutsOptions {
  int chains = 4;
  int warmup = 1000;
  int draws = 1000;
  std::uint64_t seed = 0;
  int threads = 0;
  double target_accept = 0.8;
  int max_depth = 10;  ///< a trajectory has at most 2^max_depth points
  Metric metric = Metric::automatic;
  TensorMap init{};
  std::vector<TensorMap> chain_inits{};
  double init_radius = 2;
  int max_restarts = 5;
  bool progress = true;
  int thin = 1;
  DrawCallback on_draw{};
  std::stop_token stop{};
  Strategy strategy{};
  bool reparameterize = true;
  double target_ess = 0;
  int max_draws = 20'000;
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

/// Draws from a density of your own, as the vector "x".
Fit nuts(const CustomDensity& density, const NutsOptions& options = {});

}  // namespace credence
