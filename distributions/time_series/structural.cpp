#include <algorithm>
#include <cmath>
#include <credence/bijectors/parameters/event_shapes.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/time_series/stepped.hpp>
#include <credence/distributions/time_series/structural.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/storage.hpp>
#include <numbers>

namespace credence::time_series {
namespace {

using detail::concatenate_last;
using detail::fail;
using detail::Stepped;
using Values = std::vector<Tensor>;

// The filter's work for each step grows with the cube of this.
constexpr std::int64_t most_seasonal_states = 1024;

// The parameter `f(sources)`, which follows any variables among them.
Parameter combined(const std::vector<Parameter>& sources, std::function<Tensor(const Values&)> f) {
  std::vector<Variable> variables;
  for (const Parameter& each : sources) {
    variables.insert(variables.end(), each.variables().begin(), each.variables().end());
  }
  const auto read = [sources, f = std::move(f)] {
    Values values;
    for (const Parameter& each : sources) values.push_back(each.read());
    return f(values);
  };
  if (std::ranges::all_of(sources, &Parameter::is_fixed)) return read();
  return {read, std::move(variables)};
}

Parameter option(const char* subject, const Parameter& given, const Constraint& constraint) {
  return given.map([subject, constraint](const Tensor& x) {
    return detail::checked(constraint, astype(x, DType::float64), subject);
  });
}

Parameter scale_option(const char* subject, const Parameter& given) {
  return option(subject, given, Constraint::nonnegative);
}

// Each of the numbers `factors` times `matrix`.
Parameter times(const Parameter& factors, const Tensor& matrix) {
  return factors.map([matrix](const Tensor& x) {
    return reshape(x, x.shape() + detail::unit_shape(matrix.ndim())) * matrix;
  });
}

Parameter pair_of(const Parameter& a, const Parameter& b) {
  return combined({a, b}, [](const Values& x) {
    return concatenate_last({expand_dims(x[0], -1), expand_dims(x[1], -1)});
  });
}

// The matrix that puts `weights` . state first, and moves each element down one place.
Tensor companion(const Tensor& weights) {
  const Tensor places = arange(weights.shape(-1));
  const Tensor rows = expand_dims(places, -1);
  return where(rows == 0, expand_dims(weights, -2), rows == places + 1);
}

Tensor first_element(std::int64_t size) { return one_hot(0, size); }

Part seasonal_effects(std::int64_t period, const Parameter& scale, const Parameter& initial_scale) {
  const std::int64_t n = period - 1;
  // Independent effects less their mean, so that the one outside the state is like the others.
  const double shared = (1 - (1 / std::sqrt(static_cast<double>(period)))) / static_cast<double>(n);
  return {companion(-ones({n})), times(scale, expand_dims(first_element(n), -1)), first_element(n),
          zeros({n}), times(initial_scale, eye(n) - shared)};
}

// Each wave is a point that turns, except that one of period 2 only changes sign.
Part seasonal_waves(double period, std::int64_t n, const Parameter& scale,
                    const Parameter& initial_scale) {
  const Tensor places = arange(n);
  const Tensor wave = floor_divide(places, 2);
  const Tensor angles = expand_dims(2 * std::numbers::pi / period * (wave + 1), -1);
  const Tensor sides = places - expand_dims(places, -1);
  const Tensor turns =
      where(wave == expand_dims(wave, -1), where(sides == 0, cos(angles), sides * sin(angles)), 0);
  return {turns, times(scale, eye(n)), astype(places == 2 * wave, DType::float64), zeros({n}),
          times(initial_scale, eye(n))};
}

// A factor of the covariance of successive values. Each value is its regression on those before it
// plus noise, which Durbin and Levinson's recursion gives when it is run backwards.
Tensor stationary_scale(const Tensor& coefficients, const Tensor& scale) {
  const std::int64_t order = coefficients.shape(-1);
  Values regressions(order);
  Values noises(order);
  Tensor weights = coefficients;
  Tensor noise = expand_dims(scale, -1);
  Tensor is_stationary = true;
  for (std::int64_t k = order - 1; k >= 0; --k) {
    const Tensor partial = slice(weights, k, k + 1, {.axis = -1});
    const Tensor unexplained = (1 - partial) * (1 + partial);
    const Tensor nearer = slice(weights, 0, k, {.axis = -1});
    is_stationary = is_stationary && unexplained > 0;
    regressions[k] = weights = (nearer + partial * flip(nearer, -1)) / unexplained;
    noises[k] = noise = noise / sqrt(unexplained);
  }
  detail::Validity validity;
  validity.require(broadcast_to(is_stationary, coefficients.shape()), coefficients,
                   "autoregressive: coefficients",
                   "must be part of a stationary process. For any other, give an initial_scale.",
                   1);
  Tensor rows = expand_dims(noises[0] * first_element(order), -2);  // the latest first
  for (std::int64_t k = 1; k < order; ++k) {
    const Tensor row =
        sum(expand_dims(regressions[k], -1) * rows, -2) + noises[k] * one_hot(k, order);
    rows = concatenate({expand_dims(row, -2), rows}, -2);
  }
  return validity.mark(rows, 2);
}

std::int64_t state_size(const char* owner, const Part& part, std::size_t index) {
  const std::string name = fmt::format("the transition_matrix of part {}", index);
  const std::int64_t n = detail::matrix_side(owner, name.c_str(), part.transition_matrix.value)[0];
  const auto require = [&](const char* field, const Stepwise<Parameter>& given, int ndims) {
    const Shape& shape = given.value.shape();
    if (shape.ndim() >= ndims + (given.varies ? 1 : 0) && shape[-ndims] == n) return;
    fail<ShapeError>("{}: the {} of part {} has shape {}, which does not fit its state of size {}.",
                     owner, field, index, shape, n);
  };
  require("transition_matrix", part.transition_matrix, 2);
  require("transition_scale", part.transition_scale, 2);
  require("weights", part.weights, 1);
  require("initial_mean", part.initial_mean, 1);
  require("initial_scale", part.initial_scale, 2);
  return n;
}

// The offsets of the parts' states, and then the size of the whole.
std::vector<std::int64_t> state_offsets(const char* owner, const std::vector<Part>& parts) {
  if (parts.empty()) fail<ValueError>("{}: there must be at least one part.", owner);
  std::vector<std::int64_t> offsets{0};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    offsets.push_back(offsets.back() + state_size(owner, parts[i], i));
  }
  return offsets;
}

// One field of all the parts: vectors end to end, or matrices along a diagonal. If any varies the
// whole does, for as many steps as all have.
template <class Field>
Stepwise<Parameter> joined(const std::vector<Part>& parts, Field Part::* field, int ndims) {
  const std::vector<std::int64_t> offsets = state_offsets("state_space", parts);
  std::vector<Parameter> sources;
  std::vector<bool> varies;
  std::optional<std::int64_t> steps;
  for (const Part& part : parts) {
    const Stepwise<Parameter>& each = part.*field;
    sources.push_back(each.value);
    varies.push_back(each.varies);
    if (!each.varies) continue;
    const std::int64_t rows = each.value.shape()[-1 - ndims];
    steps = std::min(steps.value_or(rows), rows);
  }
  const auto join = [=](const Values& values) {
    Values blocks;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Stepped each{astype(values[i], DType::float64), ndims, varies[i]};
      const Tensor block = steps ? each.fitted(*steps).rows() : each.value;
      blocks.push_back(ndims == 1
                           ? block
                           : pad(block, offsets[i], offsets.back() - offsets[i + 1], {.axis = -2}));
    }
    return concatenate_last(blocks);
  };
  return {combined(sources, join), steps.has_value()};
}

// Where the transition matrix of the sum of the parts may not be 0.
Tensor transition_pattern(std::vector<Part> parts) {
  for (Part& part : parts) {
    const Parameter& matrix = part.transition_matrix.value;
    const Shape square = matrix.shape().last(2);
    const bool is_known =
        matrix.is_fixed() && matrix.shape() == square && detail::is_concrete(matrix.read());
    part.transition_matrix = is_known ? matrix.read() : ones(square);
  }
  return joined(parts, &Part::transition_matrix, 2).value.read() != 0;
}

Stepwise<Parameter> with_axes(const Stepwise<Parameter>& given, const std::vector<int>& axes) {
  const auto expand = [axes](Tensor x) {
    for (const int axis : axes) x = expand_dims(x, axis);
    return x;
  };
  return {given.value.map(expand), given.varies};
}

}  // namespace

Part local_level(const LevelOptions& options) {
  return {eye(1), times(scale_option("local_level: scale", options.scale), eye(1)), ones({1}),
          times(option("local_level: initial_mean", options.initial_mean, Constraint::finite),
                ones({1})),
          times(scale_option("local_level: initial_scale", options.initial_scale), eye(1))};
}

Part local_linear_trend(const TrendOptions& options) {
  constexpr Constraint share{"be from 0 to 1.", [](const Tensor& x) { return x >= 0 && x <= 1; }};
  const Parameter damping = option("local_linear_trend: damping", options.damping, share);
  const Parameter noises =
      pair_of(scale_option("local_linear_trend: level_scale", options.level_scale),
              scale_option("local_linear_trend: slope_scale", options.slope_scale));
  const Parameter level_scale =
      scale_option("local_linear_trend: initial_scale", options.initial_scale);
  const Parameter slope_scale = scale_option("local_linear_trend: initial_slope_scale",
                                             options.initial_slope_scale.value_or(level_scale));
  const auto with_level = [](const Tensor& slope) { return slope + tensor({{1., 1.}, {0., 0.}}); };
  return {
      times(damping, tensor({{0., 0.}, {0., 1.}})).map(with_level), noises.map(diag),
      first_element(2),
      pair_of(
          option("local_linear_trend: initial_mean", options.initial_mean, Constraint::finite),
          option("local_linear_trend: initial_slope", options.initial_slope, Constraint::finite)),
      pair_of(level_scale, slope_scale).map(diag)};
}

Part seasonal(const SeasonalOptions& options) {
  const double period = options.period;
  if (!std::isfinite(period) || period < 2 ||
      (!options.harmonics && period != std::floor(period))) {
    fail<ValueError>(
        "seasonal: period is {}, but must be at least 2, and whole unless harmonics are given.",
        period);
  }
  const double waves = options.harmonics ? static_cast<double>(*options.harmonics) : period / 2;
  if (waves < 1 || 2 * waves > period) {
    fail<ValueError>("seasonal: harmonics is {}, but must be from 1 to half of the period {}.",
                     waves, period);
  }
  const double states = 2 * waves == period ? period - 1 : 2 * waves;
  if (states > most_seasonal_states) {
    fail<ValueError>(
        "seasonal: the state would have {} elements, but may have at most {}. For a long period, "
        "give a few harmonics.",
        states, most_seasonal_states);
  }
  const auto n = static_cast<std::int64_t>(states);
  const Parameter scale = scale_option("seasonal: scale", options.scale);
  const Parameter initial_scale = scale_option("seasonal: initial_scale", options.initial_scale);
  return options.harmonics ? seasonal_waves(period, n, scale, initial_scale)
                           : seasonal_effects(n + 1, scale, initial_scale);
}

Part autoregressive(const AutoregressiveOptions& options) {
  const Parameter coefficients =
      option("autoregressive: coefficients", options.coefficients, Constraint::finite)
          .map([](const Tensor& x) { return x.ndim() == 0 ? reshape(x, {1}) : x; });
  const std::int64_t order = coefficients.shape()[-1];
  if (order == 0) fail<ShapeError>("autoregressive: there must be at least one coefficient.");
  const Parameter scale = scale_option("autoregressive: scale", options.scale);
  const Parameter initial_scale =
      options.initial_scale
          ? times(scale_option("autoregressive: initial_scale", *options.initial_scale), eye(order))
          : combined({coefficients, scale},
                     [](const Values& x) { return stationary_scale(x[0], x[1]); });
  return {coefficients.map(companion), times(scale, expand_dims(first_element(order), -1)),
          first_element(order), zeros({order}), initial_scale};
}

Part regression(const RegressionOptions& options) {
  const Shape& shape = options.covariates.shape();
  if (shape.ndim() < 2 || shape[-1] == 0) {
    fail<ShapeError>(
        "regression: covariates has shape {}, but must have a row for each step, and at least one "
        "column.",
        shape);
  }
  const std::int64_t k = shape[-1];
  const auto for_each = [&](const char* subject, const Parameter& given, const Constraint& rule) {
    if (given.shape().ndim() > 0 && given.shape()[-1] != 1 && given.shape()[-1] != k) {
      fail<ShapeError>("{} has shape {}, but there are {} covariates.", subject, given.shape(), k);
    }
    return option(subject, given, rule).map([k](const Tensor& x) { return x * ones({k}); });
  };
  return {eye(k), for_each("regression: scale", options.scale, Constraint::nonnegative).map(diag),
          by_step(option("regression: covariates", options.covariates, Constraint::finite)),
          for_each("regression: initial_mean", options.initial_mean, Constraint::finite),
          for_each("regression: initial_scale", options.initial_scale, Constraint::nonnegative)
              .map(diag)};
}

LinearGaussianStateSpace state_space(const std::vector<Part>& parts, const SeriesOptions& options) {
  const Stepwise<Parameter> noise(
      scale_option("state_space: observation_scale", options.observation_scale.value),
      options.observation_scale.varies);
  return {{.transition_matrix = joined(parts, &Part::transition_matrix, 2),
           .transition_scale = joined(parts, &Part::transition_scale, 2),
           .observation_matrix = with_axes(joined(parts, &Part::weights, 1), {-2}),
           .observation_scale = with_axes(noise, {-1, -1}),
           .initial_mean = joined(parts, &Part::initial_mean, 1).value,
           .initial_scale = joined(parts, &Part::initial_scale, 2).value,
           .observation_offset = with_axes(options.observation_offset, {-1}),
           .transition_pattern = transition_pattern(parts)},
          options.num_steps};
}

Decomposition decompose(const std::vector<Part>& parts, const StateEstimates& states) {
  const std::vector<std::int64_t> offsets = state_offsets("decompose", parts);
  const Shape& shape = states.means.shape();
  if (shape.ndim() < 2 || shape[-1] != offsets.back() ||
      states.covariances.shape() != shape + shape.last(1)) {
    fail<ShapeError>(
        "decompose: the means have shape {} and the covariances {}, but the parts have a state of "
        "size {} at each step.",
        shape, states.covariances.shape(), offsets.back());
  }
  Values means;
  Values variances;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto own = [&](const Tensor& x, int axis) {
      return slice(x, offsets[i], offsets[i + 1], {.axis = axis});
    };
    const Stepped given{parts[i].weights.value.read(), 1, parts[i].weights.varies};
    if (given.varies) {
      detail::require_rows("decompose", "weights", given.value.shape(-2), shape[-2], "the states");
    }
    const Tensor weights = given.fitted(shape[-2]).rows();
    const Tensor spread = matvec(own(own(states.covariances, -1), -2), weights);
    means.push_back(expand_dims(vecdot(weights, own(states.means, -1)), -1));
    variances.push_back(expand_dims(vecdot(weights, spread), -1));
  }
  const Tensor variance = concatenate_last(variances);
  return {concatenate_last(means), where(variance <= 0, 0, sqrt(variance))};
}

}  // namespace credence::time_series
