// Stochastic gradient ascent that sets its own rates, and knows when to stop.
#pragma once

#include <credence/autodiff/state/variable.hpp>
#include <credence/io/progress.hpp>
#include <credence/tensor/random.hpp>
#include <credence/tensor/types/storage.hpp>
#include <functional>

namespace credence::detail {

struct StochasticObjective {
  /// An unbiased estimate, which the key decides. It is traced.
  std::function<Tensor(const Key&)> estimate;
  std::vector<Variable> variables;
  /// Called before each round.
  std::function<void()> prepare{};
  /// Called after each round, with how far each variable has moved. It may change coordinates, and
  /// then gives those moves in the new ones.
  std::function<Tensors(Tensors moves)> rebase{};
  /// Called while the estimates are not finite at the start, to try another.
  std::function<void()> narrow{};
};

struct AscentOptions {
  double rate;
  double tolerance;  ///< in the units of the objective
  std::int64_t max_steps;
  Key key;
  ProgressBar* bar = nullptr;
};

struct AscentSummary {
  bool converged = false;
  std::int64_t steps = 0;
  double value = 0;
};

/// Leaves the variables at the best values found. If the objective is seldom finite where they
/// start, that is a `DomainError`.
AscentSummary ascend(const StochasticObjective& objective, const AscentOptions& options);

}  // namespace credence::detail
