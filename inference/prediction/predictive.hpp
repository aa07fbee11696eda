// Simulating from a model. Each result is [chains, draws, ...], and the key decides it. What
// cannot be computed for some draws is NaN there, and whatever is not finite gets a warning.
#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <cstdint>
#include <string>
#include <vector>

namespace credence {

struct PriorOptions {
  std::int64_t draws = 1000;
  /// Whether to draw as if the model had no `factor`, as is right where that stands for data.
  bool ignore_factors = false;
};

/// One chain of independent draws of every latent, observed and recorded site. A `factor` that
/// depends on the draws is a `ValueError`, and so is a flat prior on an unbounded set.
TensorMap prior_predictive(const AnyModel& model, const Key& key, const TensorMap& data = {},
                           const PriorOptions& options = {});

struct PredictiveOptions {
  /// Latent sites to draw whole from their priors. Any other that the fit lacks is a `ValueError`.
  std::vector<std::string> from_prior{};
  /// Whether to draw those as if the model had no `factor`. One that depends on them is otherwise a
  /// `ValueError`.
  bool ignore_factors = false;
};

/// For each draw of `fit`, new values of the observed and recorded sites, and of those drawn from
/// their priors. `data` may hold new inputs, and may lack the observations. Along a labelled
/// axis, known labels keep their draws, and new ones are drawn from the prior given those.
TensorMap posterior_predictive(const AnyModel& model, const Fit& fit, const Key& key,
                               const TensorMap& data = {}, const PredictiveOptions& options = {});

/// For each draw of `fit`, the log likelihood of each observation, by site; 0 for a masked one.
/// Discrete sites are summed out, given all other observations.
TensorMap log_likelihood(const AnyModel& model, const Fit& fit, const TensorMap& data = {});

}  // namespace credence
