// How well a fitted model accounts for its data.
#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <string>

namespace credence {

/// Bayesian R² for each draw, as [chains, draws] (Gelman, Goodrich, Gabry and Vehtari 2019): the
/// variance of the observations' means, over that plus the mean of their variances. `site` may be
/// left out if the model observes only one.
Tensor bayes_r2(const AnyModel& model, const Fit& fit, const TensorMap& data = {},
                const std::string& site = "");
/// The same from expected values [chains, draws, observations...], with the variance of the
/// residuals in place of the model's. An observation that is NaN is left out.
Tensor bayes_r2(const Tensor& expected, const Tensor& observed);

/// For each observed site, the probability of a value below each observation, given all the others.
/// These are uniform if the model is calibrated. `key` simulates the data, and breaks the ties of
/// discrete ones. A masked observation gives NaN.
TensorMap loo_pit(const AnyModel& model, const Fit& fit, const Key& key,
                  const TensorMap& data = {});
/// The same from simulated data and log likelihoods, each [chains, draws] + the observed shape.
Tensor loo_pit(const Tensor& observed, const Tensor& predicted, const Tensor& log_likelihood,
               const Key& key);

}  // namespace credence
