// A run of several chains, from its settings to its fit.
#pragma once

#include <credence/inference/mcmc/mcmc.hpp>
#include <credence/inference/model/target.hpp>

namespace credence::detail {

struct SamplerSettings : McmcOptions {
  AnySampler sampler;
  const char* function;  ///< in whose name errors and warnings are

  double accept_target() const { return target_accept.value_or(sampler.info().target_accept); }
  const TensorMap& init_of(int chain) const {
    return chain_inits.empty() ? init : chain_inits[chain];
  }
  /// Whether the user has said where a chain starts. It then neither restarts nor jumps.
  bool has_user_init(int chain) const { return !init_of(chain).empty() || init_radius == 0; }
};

/// The part of `NutsOptions` or `HmcOptions` that is not the sampler's.
template <class Options>
McmcOptions mcmc_options(const Options& options) {
  return {.chains = options.chains,
          .warmup = options.warmup,
          .draws = options.draws,
          .seed = options.seed,
          .threads = options.threads,
          .target_accept = options.target_accept,
          .metric = options.metric,
          .init = options.init,
          .chain_inits = options.chain_inits,
          .init_radius = options.init_radius,
          .max_restarts = options.max_restarts,
          .progress = options.progress,
          .thin = options.thin,
          .on_draw = options.on_draw,
          .stop = options.stop,
          .strategy = options.strategy,
          .reparameterize = options.reparameterize,
          .target_ess = options.target_ess,
          .max_draws = options.max_draws};
}

Fit sample_chains(const Target& target, const SamplerSettings& options);

Fit resume_chains(const Target& target, const AnySampler& sampler, const Fit& fit,
                  const ResumeOptions& options);

}  // namespace credence::detail
