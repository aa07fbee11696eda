#pragma once

#include <credence/compiler/backend.hpp>
#include <credence/inference/fit.hpp>
#include <credence/inference/model.hpp>
#include <string>
#include <vector>

namespace credence::detail {

struct SimulationPlan {
  const char* function;
  Shape leading;             ///< [chains, draws]
  const Fit* fit = nullptr;  ///< gives the latent sites, apart from those `from_prior`
  std::vector<std::string> from_prior;
  bool latents_only = false;
  Backend backend = Backend::automatic;
};

/// Draws of every site that does not come from the fit.
TensorMap simulate(const AnyModel& model, const TensorMap& data, const Key& key,
                   const SimulationPlan& plan);

}  // namespace credence::detail
