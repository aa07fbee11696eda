// Running any sampler: warmup, the search for modes, threads, stopping and resuming.
#pragma once

#include <credence/inference/adaptation/metric.hpp>
#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/compiled_model.hpp>
#include <credence/inference/model/model.hpp>
#include <credence/inference/samplers/sampler.hpp>
#include <credence/replicas/strategy.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

namespace credence {

/// A draw, as soon as it is made.
struct Draw {
  int chain = 0;
  std::int64_t index = 0;  ///< in its chain
  TensorMap values;
  double log_density = 0;
  bool divergent = false;
};

/// Called for each draw that is kept, one call at a time, from any thread.
using DrawCallback = std::function<void(const Draw&)>;

struct McmcOptions {
  int chains = 4;
  int warmup = 1000;       ///< iterations of each chain that adapt the sampler, and are not kept
  int draws = 1000;        ///< of each chain
  std::uint64_t seed = 0;  ///< decides the draws, whatever the number of threads
  int threads = 0;         ///< in all, for chains and their gradients; 0 means the cores
  /// By default the sampler's own. Higher gives smaller steps, and fewer divergences.
  std::optional<double> target_accept{};
  Metric metric = Metric::automatic;
  TensorMap init{};  ///< constrained values of some latent sites, where all chains start
  std::vector<TensorMap> chain_inits{};  ///< the same, with one entry for each chain
  /// The search for modes starts within this of 0, unconstrained, as well as further out and at
  /// draws from the prior. With 0, chains start at 0.
  double init_radius = 2;
  /// How often a chain may start again, early in warmup, for lying where there is next to no mass.
  int max_restarts = 5;
  bool progress = true;
  /// One draw is kept of every `thin` iterations. It counts as divergent if any of them was.
  int thin = 1;
  DrawCallback on_draw{};
  std::stop_token stop{};  ///< ends the run early, with the draws so far
  /// Shares the chains among its replicas, such as MPI's processes. Each gets the whole fit, with
  /// the same draws as one process would make, and `on_draw` sees only its own chains.
  Strategy strategy{};
  /// Whether warmup may move hierarchical sites between their centred and non-centred forms.
  bool reparameterize = true;
  /// Above 0, the chains go on after `draws` until every bulk and tail ESS is at least this and
  /// every R-hat is at most 1.01, or each has `max_draws`.
  double target_ess = 0;
  int max_draws = 20'000;
};

struct ResumeOptions {
  /// How many further draws each chain takes. By default, those that a stopped run still owes,
  /// and any that its `target_ess` needs.
  std::optional<int> draws{};
  int threads = 0;
  bool progress = true;
  DrawCallback on_draw{};
  std::stop_token stop{};
};

/// Draws from the posterior with `sampler`. Warmup adapts its step size, mass matrix and
/// coordinates.
Fit mcmc(const CompiledModel& model, const AnySampler& sampler, const McmcOptions& options = {});

template <ClosedModel F>
Fit mcmc(F model, const AnySampler& sampler, const McmcOptions& options = {}) {
  return mcmc(compile(std::move(model)), sampler, options);
}

template <DataModel F>
Fit mcmc(F model, const AnySampler& sampler, const TensorMap& data,
         const McmcOptions& options = {}) {
  return mcmc(compile(std::move(model), data), sampler, options);
}

/// Draws from a density of your own, as the vector "x".
Fit mcmc(const CustomDensity& density, const AnySampler& sampler, const McmcOptions& options = {});

/// `fit`, from `nuts` or `hmc`, with further draws: exactly those of a run that had never stopped.
/// Another model or other data is a `ValueError`.
Fit resume(const CompiledModel& model, const Fit& fit, const ResumeOptions& options = {});
Fit resume(const CustomDensity& density, const Fit& fit, const ResumeOptions& options = {});

/// The same for a fit from `mcmc`, since a fit holds only its sampler's name. Another sampler is a
/// `ValueError`.
Fit resume(const CompiledModel& model, const AnySampler& sampler, const Fit& fit,
           const ResumeOptions& options = {});
Fit resume(const CustomDensity& density, const AnySampler& sampler, const Fit& fit,
           const ResumeOptions& options = {});

}  // namespace credence
