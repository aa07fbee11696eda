// The options that decide a run's draws, as its fit keeps them.
#pragma once

#include <credence/inference/mcmc/mcmc.hpp>

namespace credence::detail {

/// Those for which `SamplerRun` has no field of its own.
TensorMap stored_options(const McmcOptions& options);

/// All but `draws`. Any that `run` lacks have their defaults.
McmcOptions options_of(const SamplerRun& run);

}  // namespace credence::detail
