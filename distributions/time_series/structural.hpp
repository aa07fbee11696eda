// Structural time series: parts that add up to a state space model of one number at each step.
// Leading axes of the options are a batch, and the results are float64.
#pragma once

#include <credence/distributions/time_series/linear_gaussian_state_space.hpp>
#include <vector>

namespace credence::time_series {

/// A hidden state that moves as in `StateSpaceParameters`, and adds `weights` . state to the
/// series.
struct Part {
  Stepwise<Parameter> transition_matrix;  ///< [..., n, n]
  Stepwise<Parameter> transition_scale;   ///< [..., n, any]
  Stepwise<Parameter> weights;            ///< [..., n]
  Parameter initial_mean;                 ///< [..., n]
  Parameter initial_scale;                ///< [..., n, any]
};

struct LevelOptions {
  Parameter scale;  ///< of a step
  Parameter initial_mean = 0;
  Parameter initial_scale;
};

/// A random walk.
Part local_level(const LevelOptions& options);

struct TrendOptions {
  Parameter level_scale;
  Parameter slope_scale;
  Parameter damping = 1;       ///< from 0 to 1: the share of the slope that lasts a step
  Parameter initial_mean = 0;  ///< of the level
  Parameter initial_scale;
  Parameter initial_slope = 0;
  std::optional<Parameter> initial_slope_scale{};  ///< by default `initial_scale`
};

/// A level that takes random steps, and climbs by a slope that does too. The state is those two.
Part local_linear_trend(const TrendOptions& options);

struct SeasonalOptions {
  double period;  ///< in steps: at least 2, and whole unless there are `harmonics`
  std::optional<std::int64_t> harmonics{};  ///< how many sine waves, from 1 to period / 2
  Parameter scale = 0;                      ///< of the change in one step
  Parameter initial_scale;                  ///< of each effect, or of each wave's coefficients
};

/// A pattern that repeats, and may drift. It has an effect for each step of the period, and those
/// of a period sum to noise. With `harmonics` it is a sum of waves, which suits a long period.
Part seasonal(const SeasonalOptions& options);

struct AutoregressiveOptions {
  Parameter coefficients;  ///< [..., order], from the latest value back; a number for order 1
  Parameter scale;         ///< of the innovations
  /// Of independent first values. Without it the process is stationary from the start, and
  /// coefficients that do not allow that are a `DomainError`.
  std::optional<Parameter> initial_scale{};
};

/// x[t] = coefficients . (x[t - 1], x[t - 2], ...) + scale e.
Part autoregressive(const AutoregressiveOptions& options);

struct RegressionOptions {
  Parameter covariates;  ///< [..., steps, k], with further rows for forecasts
  // These broadcast to [..., k].
  Parameter scale = 0;  ///< of a step of each coefficient
  Parameter initial_mean = 0;
  Parameter initial_scale;
};

/// Covariates times coefficients, which are the state, and may drift.
Part regression(const RegressionOptions& options);

struct SeriesOptions {
  Stepwise<Parameter> observation_scale;
  std::int64_t num_steps;
  Stepwise<Parameter> observation_offset = 0;
};

/// The sum of the parts and of normal noise, with events [steps, 1]. Its state is theirs, in order.
LinearGaussianStateSpace state_space(const std::vector<Part>& parts, const SeriesOptions& options);

/// What each part adds to the series.
struct Decomposition {
  Tensor means;    ///< [..., steps, parts]
  Tensor stddevs;  ///< [..., steps, parts]
  auto fields() { return std::tie(means, stddevs); }
};

/// Splits the estimates that `smooth` or `filter` gives for the `state_space` of `parts`.
Decomposition decompose(const std::vector<Part>& parts, const StateEstimates& states);

}  // namespace credence::time_series
