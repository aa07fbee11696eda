#pragma once

#include <credence/inference/mcmc/mcmc.hpp>

namespace credence {

/// As `McmcOptions`, with `steps`.
struct HmcOptions {
  int chains = 4;
  int warmup = 1000;
  int draws = 1000;
  std::uint64_t seed = 0;
  int threads = 0;
  double target_accept = 0.8;
  int steps = 16;  ///< of each trajectory, whose step is from 0.5 to 1.5 times the adapted one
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

/// Draws from the posterior by Hamiltonian Monte Carlo with a fixed number of steps.
Fit hmc(const CompiledModel& model, const HmcOptions& options = {});

template <ClosedModel F>
Fit hmc(F model, const HmcOptions& options = {}) {
  return hmc(compile(std::move(model)), options);
}

template <DataModel F>
Fit hmc(F model, const TensorMap& data, const HmcOptions& options = {}) {
  return hmc(compile(std::move(model), data), options);
}

Fit hmc(const CustomDensity& density, const HmcOptions& options = {});

}  // namespace credence
