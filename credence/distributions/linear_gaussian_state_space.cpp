#include <credence/autodiff/control_flow.hpp>
#include <credence/bijectors/detail/event_shapes.hpp>
#include <credence/bijectors/detail/triangles.hpp>
#include <credence/distributions/linear_gaussian_state_space.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/matrices.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

using detail::drop_last;
using detail::fail;
using detail::gram;
using detail::half_log_two_pi;
using detail::log_diagonal_sum;
using detail::matrix_side;
using detail::solve_vectors;

namespace {

struct Belief {
  Tensor mean, covariance;
  auto fields() { return std::tie(mean, covariance); }
};

// One step of the filter. The residual and the design are whitened by the residual's covariance.
struct FilterStep {
  Belief before, after;
  Tensor residual, design, retained, log_density;
  auto fields() { return std::tie(before, after, residual, design, retained, log_density); }
};

Tensor sandwich(const Tensor& outside, const Tensor& inside) {
  return matmul(matmul(outside, inside), matrix_transpose(outside));
}

struct LinearSystem {
  explicit LinearSystem(const std::array<Tensor, 6>& p)
      : move(p[0]),
        move_scale(p[1]),
        view(p[2]),
        view_scale(p[3]),
        start(p[4]),
        start_scale(p[5]) {}

  // Covariances do not depend on the observations, so they keep the model's own batch shape.
  Belief initial(const Shape& chains, const Shape& batch, DType dtype) const {
    const Shape state = start.shape().last(1);
    return {broadcast_to(astype(start, dtype), chains + state),
            broadcast_to(astype(gram(start_scale), dtype), batch + state + state)};
  }

  Belief advance(const Belief& now) const {
    return {matvec(move, now.mean), sandwich(move, now.covariance) + gram(move_scale)};
  }

  FilterStep update(const Belief& prior, const Tensor& seen) const {
    const Tensor factor = cholesky(sandwich(view, prior.covariance) + gram(view_scale));
    const Tensor residual = solve_vectors(factor, seen - matvec(view, prior.mean));
    const Tensor design = solve_triangular(factor, view);
    const Tensor gain = matmul(prior.covariance, matrix_transpose(design));
    const Tensor retained = eye(start.shape(-1), gain.dtype()) - matmul(gain, design);
    // Joseph's form, which stays positive when an observation is far more precise than the prior.
    const Tensor covariance = sandwich(retained, prior.covariance) +
                              gram(matmul(gain, solve_triangular(factor, view_scale)));
    return {
        prior,    {prior.mean + matvec(gain, residual), covariance},
        residual, design,
        retained, -sum(0.5 * square(residual) + half_log_two_pi, -1) - log_diagonal_sum(factor)};
  }

  FilterStep run_filter(const Tensor& x, const Shape& batch) const {
    const auto step = [&](const Belief& prior, const Tensor& seen) {
      const FilterStep done = update(prior, seen);
      return std::pair(advance(done.after), done);
    };
    return scan(step, initial(drop_last(x.shape(), 2), batch, x.dtype()), moveaxis(x, -2, 0))
        .outputs;
  }

  Tensor move, move_scale, view, view_scale, start, start_scale;
};

StateEstimates by_step(const Belief& stacked) {
  const Tensor means = moveaxis(stacked.mean, 0, -2);
  return {means,
          broadcast_to(moveaxis(stacked.covariance, 0, -3), means.shape() + means.shape().last(1))};
}

Shape state_space_event(const StateSpaceParameters& given, std::int64_t steps) {
  constexpr const char* owner = "LinearGaussianStateSpace";
  if (steps < 1) fail<ValueError>("{}: num_steps is {}, but must be at least 1.", owner, steps);
  const std::int64_t n = matrix_side(owner, "transition_matrix", given.transition_matrix)[0];
  const auto require_size = [&](const char* name, const Parameter& value, int axis,
                                std::int64_t size) {
    if (value.shape().ndim() >= -axis && value.shape()[axis] == size) return;
    fail<ShapeError>("{}: {} has shape {}, but its axis {} must have size {}.", owner, name,
                     value.shape(), axis, size);
  };
  require_size("transition_scale", given.transition_scale, -2, n);
  require_size("initial_mean", given.initial_mean, -1, n);
  require_size("initial_scale", given.initial_scale, -2, n);
  require_size("observation_matrix", given.observation_matrix, -1, n);
  detail::require_axes(given.observation_matrix.shape(), 2, owner, "observation_matrix");
  const std::int64_t m = given.observation_matrix.shape()[-2];
  require_size("observation_scale", given.observation_scale, -2, m);
  return {steps, m};
}

}  // namespace

LinearGaussianStateSpace::LinearGaussianStateSpace(const StateSpaceParameters& given,
                                                   std::int64_t num_steps)
    : Distribution("LinearGaussianStateSpace",
                   {{"transition_matrix", given.transition_matrix, Constraint::finite, 2},
                    {"transition_scale", given.transition_scale, Constraint::finite, 2},
                    {"observation_matrix", given.observation_matrix, Constraint::finite, 2},
                    {"observation_scale", given.observation_scale, Constraint::finite, 2},
                    {"initial_mean", given.initial_mean, Constraint::finite, 1},
                    {"initial_scale", given.initial_scale, Constraint::finite, 2}},
                   state_space_event(given, num_steps)) {}

Support LinearGaussianStateSpace::support() const { return Support::real(); }

StateEstimates LinearGaussianStateSpace::filter(const Tensor& observations) const {
  return by_step(LinearSystem(parameters<6>())
                     .run_filter(broadcast_argument(observations), batch_shape())
                     .after);
}

StateEstimates LinearGaussianStateSpace::smooth(const Tensor& observations) const {
  const LinearSystem system(parameters<6>());
  const FilterStep steps = system.run_filter(broadcast_argument(observations), batch_shape());
  // Durbin and Koopman (2012), section 4.4. It inverts no covariance of the state, which may be
  // singular.
  const auto step = [&](const Belief& later, const FilterStep& now) {
    const Tensor back = matrix_transpose(matmul(system.move, now.retained));
    const Tensor columns = matrix_transpose(now.design);
    const Belief score{matvec(columns, now.residual) + matvec(back, later.mean),
                       gram(columns) + sandwich(back, later.covariance)};
    const Tensor& spread = now.before.covariance;
    return std::pair(score, Belief{now.before.mean + matvec(spread, score.mean),
                                   spread - sandwich(spread, score.covariance)});
  };
  const Belief none{zeros_like(steps.before.mean[0]), zeros_like(steps.before.covariance[0])};
  return by_step(scan(step, none, steps, {.reverse = true}).outputs);
}

std::pair<Tensor, Tensor> LinearGaussianStateSpace::moments() const {
  const LinearSystem system(parameters<6>());
  const auto step = [&](const Belief& now, const Tensor&) {
    const Tensor variance =
        diagonal(sandwich(system.view, now.covariance) + gram(system.view_scale));
    return std::pair(system.advance(now), std::pair(matvec(system.view, now.mean), variance));
  };
  const auto [means, variances] =
      scan(step, system.initial(batch_shape(), batch_shape(), dtype()), arange(event_shape()[0]))
          .outputs;
  return {moveaxis(means, 0, -2), moveaxis(variances, 0, -2)};
}

Tensor LinearGaussianStateSpace::do_log_prob(const Tensor& x) const {
  return sum(
      LinearSystem(parameters<6>()).run_filter(broadcast_argument(x), batch_shape()).log_density,
      0);
}

Tensor LinearGaussianStateSpace::do_sample(const Key& key, const Shape& whole_shape) const {
  const LinearSystem system(parameters<6>());
  const Shape chains = drop_last(whole_shape, 2);
  const Shape rows = event_shape().first(1) + chains;
  const auto noise = [&](int stream, const Tensor& scale, const Shape& shape) {
    return matvec(scale,
                  random_normal(key.fold_in(stream), shape + scale.shape().last(1), dtype()));
  };
  const auto step = [&](const Tensor& state, const Tensor& push) {
    return std::pair(matvec(system.move, state) + push, state);
  };
  const Tensor states = scan(step, system.start + noise(0, system.start_scale, chains),
                             noise(1, system.move_scale, rows))
                            .outputs;
  return moveaxis(matvec(system.view, states) + noise(2, system.view_scale, rows), 0, -2);
}

Tensor LinearGaussianStateSpace::do_mean() const { return moments().first; }

Tensor LinearGaussianStateSpace::do_variance() const { return moments().second; }

Tensor LinearGaussianStateSpace::do_mode() const { return moments().first; }

Tensor LinearGaussianStateSpace::do_entropy() const {
  // For any normal, the log density at the mean and half the dimension.
  return 0.5 * Tensor(event_shape().element_count()) - do_log_prob(mean());
}

}  // namespace credence
