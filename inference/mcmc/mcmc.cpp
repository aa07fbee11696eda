// The entry points: mcmc, nuts, hmc and resume.
#include <credence/inference/mcmc/hmc.hpp>
#include <credence/inference/mcmc/nuts.hpp>
#include <credence/inference/mcmc/sampling.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence {

using detail::mcmc_options;
using detail::Target;

namespace {

AnySampler built_in_sampler(const SamplerRun& run) {
  if (run.sampler == "NUTS" && run.max_depth > 0) return nuts_sampler(run.max_depth);
  if (run.sampler == "HMC" && run.steps > 0) return hmc_sampler(run.steps);
  detail::fail<ValueError>(
      "resume: the fit is from '{}', which is not one of the library's samplers. Give it, as in "
      "resume(model, sampler, fit).",
      run.sampler);
}

}  // namespace

Fit mcmc(const CompiledModel& model, const AnySampler& sampler, const McmcOptions& options) {
  return sample_chains(*Target::to_sample(model), {options, sampler, "mcmc"});
}

Fit mcmc(const CustomDensity& density, const AnySampler& sampler, const McmcOptions& options) {
  return sample_chains(*Target::of(density), {options, sampler, "mcmc"});
}

Fit nuts(const CompiledModel& model, const NutsOptions& options) {
  return sample_chains(*Target::to_sample(model),
                       {mcmc_options(options), nuts_sampler(options.max_depth), "nuts"});
}

Fit nuts(const CustomDensity& density, const NutsOptions& options) {
  return sample_chains(*Target::of(density),
                       {mcmc_options(options), nuts_sampler(options.max_depth), "nuts"});
}

Fit hmc(const CompiledModel& model, const HmcOptions& options) {
  return sample_chains(*Target::to_sample(model),
                       {mcmc_options(options), hmc_sampler(options.steps), "hmc"});
}

Fit hmc(const CustomDensity& density, const HmcOptions& options) {
  return sample_chains(*Target::of(density),
                       {mcmc_options(options), hmc_sampler(options.steps), "hmc"});
}

Fit resume(const CompiledModel& model, const AnySampler& sampler, const Fit& fit,
           const ResumeOptions& options) {
  return resume_chains(*Target::to_sample(model), sampler, fit, options);
}

Fit resume(const CustomDensity& density, const AnySampler& sampler, const Fit& fit,
           const ResumeOptions& options) {
  return resume_chains(*Target::of(density), sampler, fit, options);
}

Fit resume(const CompiledModel& model, const Fit& fit, const ResumeOptions& options) {
  return resume(model, built_in_sampler(fit.run()), fit, options);
}

Fit resume(const CustomDensity& density, const Fit& fit, const ResumeOptions& options) {
  return resume(density, built_in_sampler(fit.run()), fit, options);
}

}  // namespace credence
