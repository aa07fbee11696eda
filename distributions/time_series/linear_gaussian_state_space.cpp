#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/bijectors/parameters/event_shapes.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/time_series/covariance_filter.hpp>
#include <credence/distributions/time_series/kalman.hpp>
#include <credence/distributions/time_series/linear_gaussian_state_space.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

using detail::CovarianceRoot;
using detail::drop_last;
using detail::fail;
using detail::gram;
using detail::KalmanFilter;
using detail::LinearSystem;
using detail::Narrowed;
using detail::sandwich;
using detail::scan_steps;
using detail::Stepped;

namespace {

constexpr const char* state_space_name = "LinearGaussianStateSpace";

// A parameter that may vary by step.
struct StepField {
  const char* name;
  Stepwise<Parameter> StateSpaceParameters::* member;
  int ndims;
  bool is_move;  // whose last row is not needed

  Stepped read(const Distribution& owner, const StateSpaceParameters& given) const {
    return {owner.parameter(name), ndims, (given.*member).varies};
  }
};

constexpr std::array<StepField, 6> step_fields{{
    {"transition_matrix", &StateSpaceParameters::transition_matrix, 2, true},
    {"transition_scale", &StateSpaceParameters::transition_scale, 2, true},
    {"transition_offset", &StateSpaceParameters::transition_offset, 1, true},
    {"observation_matrix", &StateSpaceParameters::observation_matrix, 2, false},
    {"observation_scale", &StateSpaceParameters::observation_scale, 2, false},
    {"observation_offset", &StateSpaceParameters::observation_offset, 1, false},
}};

void require_step_rows(const std::string& owner, const StateSpaceParameters& given,
                       std::int64_t steps, const std::string& purpose) {
  for (const auto& [name, member, ndims, is_move] : step_fields) {
    const auto& [value, varies] = given.*member;
    if (!varies) continue;
    if (value.shape().ndim() <= ndims) {
      fail<ShapeError>("{}: {} has shape {}, but by step it must have at least {} axes.", owner,
                       name, value.shape(), ndims + 1);
    }
    detail::require_rows(owner, name, value.shape()[-1 - ndims], is_move ? steps - 1 : steps,
                         purpose);
  }
}

Shape state_space_event(const StateSpaceParameters& given, std::int64_t steps) {
  constexpr const char* owner = state_space_name;
  detail::require_steps(owner, steps);
  require_step_rows(owner, given, steps, fmt::format("a series of {}", steps));
  const std::int64_t n =
      detail::matrix_side(owner, "transition_matrix", given.transition_matrix.value)[0];
  const auto require_size = [&](const char* name, const Parameter& value, int axis,
                                std::int64_t size) {
    if (value.shape().ndim() >= -axis && value.shape()[axis] == size) return;
    fail<ShapeError>("{}: {} has shape {}, but its axis {} must have size {}.", owner, name,
                     value.shape(), axis, size);
  };
  const auto require_offset = [&](const char* name, const Parameter& value, std::int64_t size) {
    if (value.shape().ndim() > 0 && value.shape()[-1] != 1) require_size(name, value, -1, size);
  };
  const Parameter& view = given.observation_matrix.value;
  require_size("transition_scale", given.transition_scale.value, -2, n);
  require_offset("transition_offset", given.transition_offset.value, n);
  require_size("initial_mean", given.initial_mean, -1, n);
  require_size("initial_scale", given.initial_scale, -2, n);
  require_size("observation_matrix", view, -1, n);
  detail::require_axes(view.shape(), 2, owner, "observation_matrix");
  const std::int64_t m = view.shape()[-2];
  require_size("observation_scale", given.observation_scale.value, -2, m);
  require_offset("observation_offset", given.observation_offset.value, m);
  if (given.transition_pattern && given.transition_pattern->shape() != Shape{n, n}) {
    fail<ShapeError>("{}: transition_pattern has shape {}, but must have shape {}.", owner,
                     given.transition_pattern->shape(), Shape{n, n});
  }
  return {steps, m};
}

std::vector<NamedParameter> state_space_parameters(const StateSpaceParameters& given) {
  std::vector<NamedParameter> all;
  for (const auto& [name, member, ndims, is_move] : step_fields) {
    const auto& [value, varies] = given.*member;
    const auto as_vector = [](const Tensor& x) { return reshape(x, {1}); };
    all.push_back({name, value.shape().ndim() == 0 ? value.map(as_vector) : value,
                   Constraint::finite, ndims + (varies ? 1 : 0)});
  }
  all.push_back({"initial_mean", given.initial_mean, Constraint::finite, 1});
  all.push_back({"initial_scale", given.initial_scale, Constraint::finite, 2});
  return all;
}

// Draws of `scale` e for each step, as `chains` + [steps, rows of the scale].
Tensor step_noise(const Key& key, const Stepped& scale, const Shape& chains, std::int64_t steps) {
  const Tensor normals = random_normal(key, Shape{steps} + chains + scale.value.shape().last(1));
  if (!scale.varies) return moveaxis(matvec(scale.value, normals), 0, -2);
  return matvec(scale.value, moveaxis(normals, 0, -2));
}

// `system` with a draw of each of its noises added to the mean that the noise goes with.
LinearSystem perturbed(LinearSystem system, const Key& key, const Shape& chains,
                       std::int64_t steps) {
  const Tensor root = system.first_root();
  system.start += matvec(root, random_normal(key.fold_in(0), chains + root.shape().last(1)));
  const Tensor pushes = step_noise(key.fold_in(1), system.move_scale, chains, steps);
  system.move_offset = {system.move_offset.rows() + pushes, 1, true};
  return system;
}

// The observations [..., steps, m] if there were no noise, and no offset to them.
Tensor noiseless(const LinearSystem& system, const Shape& chains, std::int64_t steps) {
  const auto step = [](const Tensor& state, const std::array<Tensor, 3>& now, const Tensor&) {
    const auto& [move, offset, view] = now;
    return std::pair(matvec(move, state) + offset, matvec(view, state));
  };
  const Tensor start = broadcast_to(system.start, chains + system.start.shape().last(1));
  const std::array given{system.move, system.move_offset, system.view};
  return moveaxis(scan_steps(step, start, given, arange(steps)).outputs, 0, -2);
}

}  // namespace

LinearGaussianStateSpace::LinearGaussianStateSpace(const StateSpaceParameters& given,
                                                   std::int64_t num_steps)
    : LinearGaussianStateSpace(given, num_steps, {}, std::nullopt) {}

LinearGaussianStateSpace::LinearGaussianStateSpace(const StateSpaceParameters& given,
                                                   std::int64_t num_steps, detail::Gaps gaps,
                                                   std::optional<Tensor> start_rest)
    : Distribution({state_space_name, gaps.batch_shape(1), state_space_event(given, num_steps)},
                   state_space_parameters(given)),
      given_(given),
      gaps_(std::move(gaps)),
      start_rest_(std::move(start_rest)) {}

LinearGaussianStateSpace LinearGaussianStateSpace::observed_where(const Tensor& mask) const {
  return {given_, event_shape()[0], gaps_.and_where(state_space_name, mask, event_shape()),
          start_rest_};
}

LinearGaussianStateSpace LinearGaussianStateSpace::with_lengths(const Tensor& lengths) const {
  return {given_, event_shape()[0], gaps_.cut_to(state_space_name, lengths, event_shape()),
          start_rest_};
}

Support LinearGaussianStateSpace::support() const {
  if (!gaps_.observed) return Support::real();
  return Support(
      {.description = "a number, or in a gap",
       .contains = [seen = *gaps_.observed](const Tensor& x) { return !seen || !isnan(x); },
       .admits_nan = true});
}

LinearSystem LinearGaussianStateSpace::whole_system() const {
  const auto field = [&](std::size_t i) {
    Stepped each = step_fields.at(i).read(*this, given_);
    each.value = astype(each.value, DType::float64);
    return each.fitted(event_shape()[0]);
  };
  Stepped move = field(0);
  const std::optional<Tensor>& pattern = given_.transition_pattern;
  if (pattern) move.value = where(*pattern != 0, move.value, 0);
  return {.move = move,
          .move_scale = field(1),
          .move_offset = field(2),
          .view = field(3),
          .view_scale = field(4),
          .start = astype(parameter("initial_mean"), DType::float64),
          .start_scale = astype(parameter("initial_scale"), DType::float64),
          .move_pattern = pattern,
          .start_rest = start_rest_};
}

LinearSystem LinearGaussianStateSpace::seen_system() const {
  return gaps_.observed ? whole_system().hiding(*gaps_.observed) : whole_system();
}

Tensor LinearGaussianStateSpace::offsets() const {
  return step_fields.back().read(*this, given_).fitted(event_shape()[0]).rows();
}

Tensor LinearGaussianStateSpace::centred(const Tensor& x) const {
  const Tensor rest = astype(broadcast_argument(x), DType::float64) - offsets();
  return gaps_.observed ? where(*gaps_.observed, rest, 0) : rest;
}

Tensor LinearGaussianStateSpace::known(const Tensor& observations) const {
  const Tensor x = broadcast_argument(observations);
  check(isfinite(x) || !gaps_.observed.value_or(true), x, "LinearGaussianStateSpace: observations",
        "must be finite. Mark gaps with observed_where(!isnan(observations)).");
  return centred(x);
}

Tensor LinearGaussianStateSpace::observed_count() const {
  return gaps_.observed ? sum(*gaps_.observed, {-2, -1}) : event_shape().element_count();
}

DType LinearGaussianStateSpace::result_dtype(const Tensor& observations) const {
  return broadcast_argument(observations).dtype();
}

StateEstimates LinearGaussianStateSpace::filter(const Tensor& observations) const {
  return KalmanFilter(seen_system(), known(observations)).filtered(result_dtype(observations));
}

StateEstimates LinearGaussianStateSpace::smooth(const Tensor& observations) const {
  return KalmanFilter(seen_system(), known(observations)).smoothed(result_dtype(observations));
}

// The smoothed mean of a model whose means and observations are perturbed by their own noises is a
// draw from the posterior (Papandreou and Yuille 2010). No path of the prior, which may explode, is
// ever formed.
Tensor LinearGaussianStateSpace::sample_states(const Key& key, const Tensor& observations,
                                               const Shape& sample_shape) const {
  const Tensor x = known(observations);
  detail::validate_shape(sample_shape + x.shape(), "LinearGaussianStateSpace::sample_states");
  const Shape chains = sample_shape + drop_last(x.shape(), 2);
  const std::int64_t steps = event_shape()[0];
  const LinearSystem system = perturbed(seen_system(), key, chains, steps);
  const Tensor seen = x + step_noise(key.fold_in(2), system.view_scale, chains, steps);
  return KalmanFilter(system, seen).smoothed(result_dtype(observations)).means;
}

LinearGaussianStateSpace LinearGaussianStateSpace::forecast(const Tensor& observations,
                                                            std::int64_t num_steps) const {
  const std::string owner = name() + "::forecast";
  const std::int64_t steps = event_shape()[0];
  detail::require_steps(owner, num_steps);
  require_step_rows(owner, given_, steps + num_steps,
                    fmt::format("a series of {} and a forecast of {}", steps, num_steps));
  const auto [mean, spread] =
      KalmanFilter(seen_system(), known(observations)).next_state(gaps_.lengths);
  StateSpaceParameters future = given_;
  future.initial_mean = astype(mean, result_dtype(observations));
  future.initial_scale = astype(spread.factor, result_dtype(observations));
  const Tensor end = expand_dims(gaps_.lengths.value_or(steps), -1);
  for (const StepField& field : step_fields) {
    const auto [value, ndims, varies] = field.read(*this, given_);
    (future.*field.member).value =
        varies ? detail::rows_at(value, end + arange(value.shape(-1 - ndims) - steps), ndims)
               : value;
  }
  return {future, num_steps, {}, spread.rest};
}

Tensor LinearGaussianStateSpace::do_log_prob(const Tensor& x) const {
  const LinearSystem system = seen_system();
  const Tensor seen = centred(x);
  const detail::Deviance quick = detail::covariance_filter(system, seen);
  // The quick form stays outside the branch, whose derivative would compute it again.
  const Tensor careful = cond(
      quick.is_accurate, [&] { return zeros(quick.value.shape()); },
      [&] { return KalmanFilter(system, seen).deviance(); });
  return -0.5 * where(quick.is_accurate, quick.value, careful) -
         detail::half_log_two_pi * observed_count();
}

Tensor LinearGaussianStateSpace::do_sample(const Key& key, const Shape& whole_shape) const {
  const Shape chains = drop_last(whole_shape, 2);
  const std::int64_t steps = event_shape()[0];
  const LinearSystem system = perturbed(whole_system(), key, chains, steps);
  return noiseless(system, chains, steps) + offsets() +
         step_noise(key.fold_in(2), system.view_scale, chains, steps);
}

Tensor LinearGaussianStateSpace::do_mean() const {
  return noiseless(whole_system(), batch_shape(), event_shape()[0]) + offsets();
}

Tensor LinearGaussianStateSpace::do_variance() const {
  const LinearSystem system = whole_system();
  const auto step = [](const CovarianceRoot& spread, const std::array<Tensor, 4>& now,
                       const Tensor&) {
    const auto& [move, move_scale, view, view_scale] = now;
    const Narrowed next(detail::concatenate_last({matmul(move, spread.factor), move_scale}));
    return std::pair(next.spread(sandwich(move, spread.rest)),
                     diagonal(spread.covariance_of(view) + gram(view_scale)));
  };
  const std::array given{system.move, system.move_scale, system.view, system.view_scale};
  return moveaxis(scan_steps(step, system.first_spread(), given, arange(event_shape()[0])).outputs,
                  0, -2);
}

Tensor LinearGaussianStateSpace::do_mode() const { return do_mean(); }

Tensor LinearGaussianStateSpace::do_entropy() const {
  // For any normal, the log density at the mean and half the dimension.
  return 0.5 * observed_count() - do_log_prob(mean());
}

}  // namespace credence
