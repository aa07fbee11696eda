// What training makes small.
#pragma once

#include <credence/flows/fit.hpp>

namespace credence::detail {

struct FlowObjective {
  const char* function;  ///< in whose name errors are
  const char* name;      ///< by which a checkpoint knows it
  /// One for each row, or their mean.
  std::function<Tensor(const flows::Minibatch&)> loss;
  bool is_in_nats = true;    ///< so that an outlier can be told by its loss
  int validation_draws = 1;  ///< how often a loss that is noisy is taken of each held-out row
};

/// The negative log density, unless the options have a loss.
FlowObjective likelihood_objective(const Flow& flow, const flows::FitOptions& options);

FlowObjective matching_objective(const Flow& flow, const flows::FitOptions& options,
                                 bool has_weights);

}  // namespace credence::detail
