// Linear state space models against the dense normal of all their states and observations.
#include <credence/credence.hpp>
#include <credence/distributions/time_series/covariance_filter.hpp>
#include <credence/distributions/time_series/kalman.hpp>
#include <credence/distributions/time_series/sparse_product.hpp>
#include <tests/support/derivatives.hpp>
#include <tests/support/testing.hpp>

namespace {

// Every parameter has a row for each step.
struct DenseSystem {
  Tensor move, push, drift, view, noise, shift, start, spread;

  static DenseSystem random(std::int64_t rows, std::int64_t n, std::int64_t m) {
    const auto draw = [](int seed, const Shape& shape) { return random_normal(Key(seed), shape); };
    return {0.6 * draw(1, {rows, n, n}),
            draw(2, {rows, n, 1}),
            draw(3, {rows, n}),
            draw(4, {rows, m, n}),
            draw(5, {rows, m, m + 1}),
            draw(6, {rows, m}),
            draw(7, {n}),
            draw(8, {n, n})};
  }

  DenseSystem scaled(const Tensor& by) const {
    return {by[0] * move,  by[1] * push,  by[2] * drift, by[3] * view,
            by[4] * noise, by[5] * shift, by[6] * start, by[7] * spread};
  }

  LinearGaussianStateSpace filterable(std::int64_t steps) const {
    return {{by_step(move), by_step(push), by_step(view), by_step(noise), start, spread,
             by_step(drift), by_step(shift)},
            steps};
  }

  // The states and the observations, flattened. Each row has a mean and then its weights on all the
  // standard normals.
  std::pair<Tensor, Tensor> unrolled() const {
    const std::int64_t rows = move.shape(0);
    const Tensor sources = eye(1 + spread.shape(-1) + (rows * (push.shape(-1) + noise.shape(-1))));
    std::int64_t used = 1;
    const auto fresh = [&](const Tensor& mean, const Tensor& scale) {
      used += scale.shape(-1);
      return outer(mean, sources[0]) + matmul(scale, slice(sources, used - scale.shape(-1), used));
    };
    std::vector<Tensor> states{fresh(start, spread)};
    std::vector<Tensor> seen;
    for (std::int64_t t = 0; t < rows; ++t) {
      seen.push_back(matmul(view[t], states[t]) + fresh(shift[t], noise[t]));
      if (t + 1 < rows) states.push_back(matmul(move[t], states[t]) + fresh(drift[t], push[t]));
    }
    return {concatenate(states), concatenate(seen)};
  }
};

struct DenseNormal {
  Tensor mean, covariance;
  Tensor log_prob(const Tensor& x) const {
    return MultivariateNormal(mean, covariance).log_prob(flatten(x));
  }
};

Tensor places_of(const Tensor& mask) {
  return slice(argsort(flatten(!mask)), 0, sum(mask).item<std::int64_t>());
}

Tensor shared_variation(const Tensor& a, const Tensor& b) {
  return matmul(slice(a, 1, a.shape(1), {.axis = 1}),
                transpose(slice(b, 1, b.shape(1), {.axis = 1})));
}

Tensor dense_log_prob(const DenseSystem& system, const Tensor& y, const Tensor& mask) {
  const Tensor rows = take(system.unrolled().second, places_of(mask));
  return DenseNormal{take(rows, 0, 1), shared_variation(rows, rows)}.log_prob(
      take(flatten(y), places_of(mask)));
}

DenseNormal dense_given(const Tensor& wanted, const Tensor& seen, const Tensor& y,
                        const Tensor& mask) {
  const Tensor rows = take(seen, places_of(mask));
  const Tensor gain =
      transpose(solve(shared_variation(rows, rows), shared_variation(rows, wanted)));
  const Tensor errors = wanted - matmul(gain, rows);
  return {take(errors, 0, 1) + matvec(gain, take(flatten(y), places_of(mask))),
          shared_variation(errors, errors)};
}

Tensor gappy_series(std::int64_t steps, std::int64_t m) {
  const Tensor place = reshape(arange(steps * m), {steps, m});
  const Tensor is_gap = place == 0 || floor_divide(place, m) == 2 || place == (4 * m) - 1;
  return where(is_gap, not_a_number, random_normal(Key(9), {steps, m}));
}

// The likelihood by each of the two filters.
std::pair<detail::Deviance, Tensor> both_deviances(const StateSpaceParameters& given,
                                                   const Tensor& y) {
  const auto fixed = [](const Stepwise<Parameter>& x) {
    return detail::Stepped{x.value.read(), 2};
  };
  const detail::LinearSystem system{.move = fixed(given.transition_matrix),
                                    .move_scale = fixed(given.transition_scale),
                                    .move_offset = {zeros({1}), 1},
                                    .view = fixed(given.observation_matrix),
                                    .view_scale = fixed(given.observation_scale),
                                    .start = given.initial_mean.read(),
                                    .start_scale = given.initial_scale.read()};
  return {detail::covariance_filter(system, y), detail::KalmanFilter(system, y).deviance()};
}

}  // namespace

TEST_CASE("state space: gaps, steps that vary and forecasts, against the joint normal") {
  constexpr std::int64_t steps = 6;
  constexpr Tolerance tolerance{1e-10, 1e-11};
  for (const auto& [n, m] : {std::pair<std::int64_t, std::int64_t>(2, 1), {5, 1}, {3, 2}}) {
    INFO("state " << n << ", observation " << m);
    const DenseSystem system = DenseSystem::random(steps + 2, n, m);
    const auto [states, seen] = system.unrolled();
    const Tensor y = gappy_series(steps, m);
    const Tensor mask = !isnan(y);
    const LinearGaussianStateSpace model = system.filterable(steps).observed_where(mask);
    CHECK(near(model.log_prob(y), dense_log_prob(system, y, mask), tolerance));
    const Tensor past = slice(seen, 0, steps * m);
    CHECK(near(flatten(model.mean()), take(past, 0, 1), tolerance));
    CHECK(near(flatten(model.variance()), diagonal(shared_variation(past, past)), tolerance));
    const Tensor kept = take(seen, places_of(mask));
    CHECK(near(model.entropy(),
               MultivariateNormal(take(kept, 0, 1), shared_variation(kept, kept)).entropy(),
               tolerance));

    const StateEstimates filtered = model.filter(y);
    const StateEstimates smoothed = model.smooth(y);
    for (std::int64_t t = 1; t < steps; ++t) {
      const Tensor state = slice(states, t * n, (t + 1) * n);
      const DenseNormal so_far =
          dense_given(state, seen, y, mask && expand_dims(arange(steps), 1) <= t);
      const DenseNormal in_all = dense_given(state, seen, y, mask);
      CHECK(near(filtered.means[t], so_far.mean, tolerance));
      CHECK(near(filtered.covariances[t], so_far.covariance, tolerance));
      CHECK(near(smoothed.means[t], in_all.mean, tolerance));
      CHECK(near(smoothed.covariances[t], in_all.covariance, tolerance));
    }

    const DenseNormal ahead = dense_given(slice(seen, steps * m, (steps + 2) * m), seen, y, mask);
    const LinearGaussianStateSpace future = model.forecast(y, 2);
    const Tensor next = random_normal(Key(10), {2, m});
    CHECK(near(flatten(future.mean()), ahead.mean, tolerance));
    CHECK(near(flatten(future.variance()), diagonal(ahead.covariance), tolerance));
    CHECK(near(future.log_prob(next), ahead.log_prob(next), tolerance));
    const LinearGaussianStateSpace one = model.forecast(y, 1);
    const Tensor first = slice(next, 0, 1);
    CHECK(near(one.log_prob(first) + one.forecast(first, 1).log_prob(slice(next, 1, 2)),
               ahead.log_prob(next), tolerance));
  }
}

TEST_CASE("state space: derivatives in every parameter, with gaps") {
  for (const auto& [n, m] : {std::pair<std::int64_t, std::int64_t>(2, 1), {2, 2}}) {
    const DenseSystem system = DenseSystem::random(5, n, m);
    const Tensor y = gappy_series(5, m);
    const Tensor mask = !isnan(y);
    const Unary by_filter = [&](const Tensor& by) {
      return system.scaled(by).filterable(5).observed_where(mask).log_prob(y);
    };
    const Unary by_normal = [&](const Tensor& by) {
      return dense_log_prob(system.scaled(by), y, mask);
    };
    const Tensor at = linspace(0.8, 1.3, 8);
    CHECK(near(function(grad(by_filter))(at), grad(by_normal)(at), {1e-9, 1e-11}));
    CHECK(near(jvp(grad(by_filter), at, at).tangent, jvp(grad(by_normal), at, at).tangent, {1e-8}));
    CHECK(near(vmap(grad(by_filter))(stack({at, 2 * at}))[1], grad(by_normal)(2 * at), {1e-9}));
  }
}

TEST_CASE("state space: forecasts and paths have their derivatives") {
  const DenseSystem system = DenseSystem::random(6, 2, 1);
  const Tensor y = gappy_series(4, 1);
  const Unary results = [&](const Tensor& by) {
    const auto model =
        system.scaled(by * linspace(0.9, 1.2, 8)).filterable(4).observed_where(!isnan(y));
    const LinearGaussianStateSpace future = model.forecast(y, 2);
    return future.log_prob(ones({2, 1})) + sum(future.variance()) +
           sum(sin(future.sample(Key(1)))) + sum(sin(model.sample_states(Key(2), y)));
  };
  CHECK(near(grad(results)(1.0), finite_difference(results, 1.0, 1.0, 1e-4), {1e-8}));
  CHECK(near(grad(grad(results))(1.0), finite_difference(grad(results), 1.0, 1.0, 1e-4), {1e-7}));
  CHECK(near(vmap(results)(tensor({0.5, 1.}))[1], function(results)(1.0), {1e-11}));
}

TEST_CASE("state space: draws of paths and of forecasts have the right moments") {
  constexpr std::int64_t count = 4000;
  const DenseSystem system = DenseSystem::random(7, 2, 2);
  const auto [states, seen] = system.unrolled();
  const Tensor y = gappy_series(5, 2);
  const LinearGaussianStateSpace model = system.filterable(5).observed_where(!isnan(y));
  const auto check_moments = [&](const Tensor& draws, const DenseNormal& wanted) {
    const Tensor sizes = sqrt(diagonal(wanted.covariance));
    const Tensor z = (reshape(draws, {count, -1}) - wanted.mean) / sizes;
    CHECK(near(mean(z, 0), zeros_like(sizes), {0, 4.5 / std::sqrt(count)}));
    CHECK(near(matmul(transpose(z), z) / count, wanted.covariance / outer(sizes, sizes),
               {0, 4.5 * std::sqrt(2.0 / count)}));
  };
  check_moments(model.sample_states(Key(1), y, {count}),
                dense_given(slice(states, 0, 10), seen, y, !isnan(y)));
  check_moments(model.forecast(y, 2).sample(Key(2), {count}),
                dense_given(slice(seen, 10, 14), seen, y, !isnan(y)));

  // A path of this prior would pass 1e30.
  const LinearGaussianStateSpace explosive({2 * eye(1), eye(1), eye(1), eye(1), zeros({1}), eye(1)},
                                           100);
  const Tensor calm = zeros({100, 1});
  const StateEstimates smoothed = explosive.smooth(calm);
  check_moments(take(explosive.sample_states(Key(3), calm, {count}), 90, 1),
                {smoothed.means[90], smoothed.covariances[90]});
}

TEST_CASE("state space: series of unequal length are each as if alone") {
  const DenseSystem system = DenseSystem::random(8, 2, 1);
  const Tensor lengths = tensor({6, 1, 4});
  const Tensor y = where(reshape(arange(6), {6, 1}) < reshape(lengths, {3, 1, 1}),
                         random_normal(Key(1), {3, 6, 1}), not_a_number);
  const auto results = [&](const Tensor& ends) {
    const LinearGaussianStateSpace model = system.filterable(6).with_lengths(ends);
    const LinearGaussianStateSpace future = model.forecast(y, 2);
    return std::tuple(model.log_prob(y), model.smooth(y).means, future.mean(), future.variance());
  };
  for (const auto& [log_prob, means, ahead, spread] :
       {results(lengths), function(results)(lengths)}) {
    for (int i = 0; i < 3; ++i) {
      const auto length = lengths[i].item<std::int64_t>();
      const LinearGaussianStateSpace alone = system.filterable(length);
      const Tensor own = slice(y[i], 0, length);
      CHECK(near(log_prob[i], alone.log_prob(own), {1e-11}));
      CHECK(near(slice(means[i], 0, length), alone.smooth(own).means, {1e-10}));
      CHECK(near(ahead[i], alone.forecast(own, 2).mean(), {1e-10}));
      CHECK(near(spread[i], alone.forecast(own, 2).variance(), {1e-10}));
    }
  }
}

TEST_CASE("state space: a series without steps is forecast by the prior") {
  const DenseSystem system = DenseSystem::random(8, 2, 1);
  const Tensor y = random_normal(Key(1), {6, 1});
  const LinearGaussianStateSpace model = system.filterable(6).with_lengths(tensor({0, 6}));
  CHECK(near(model.log_prob(y)[0], 0, {0, 1e-13}));
  CHECK(near(model.smooth(y).means[0], model.filter(y).means[0], {1e-12}));
  const Tensor next = slice(y, 0, 2);
  CHECK(near(model.forecast(y, 2).log_prob(next)[0], system.filterable(2).log_prob(next), {1e-12}));
  CHECK_ERROR(DomainError, model.with_lengths(-1), "lengths is -1", "from 0");
}

TEST_CASE("state space: a transition is gathered from 12 elements, with a sixth of its rows long") {
  const auto pattern = [](std::int64_t n, std::int64_t long_rows) {
    const Tensor row = expand_dims(arange(n), 1);
    return row < long_rows || row == arange(n) || row == arange(n) + 1;
  };
  CHECK(!detail::sparse_product(pattern(11, 0)));
  CHECK(!detail::sparse_product(pattern(12, 3)));
  const auto product = detail::sparse_product(pattern(12, 2));
  REQUIRE(product);
  const Tensor left = where(pattern(12, 2), random_normal(Key(1), {2, 12, 12}), 0);
  const Tensor right = random_normal(Key(2), {12, 3});
  CHECK(near((*product)(left, right), matmul(left, right), {1e-12, 1e-14}));
}

TEST_CASE("state space: batches of models and of series broadcast") {
  const auto model = [](const Tensor& scale, const Tensor& drift) {
    return LinearGaussianStateSpace(
        {.transition_matrix = tensor({{1., 1.}, {0., 0.5}}),
         .transition_scale = reshape(scale, scale.shape() + Shape{1, 1}) * eye(2),
         .observation_matrix = tensor({{1., 0.}}),
         .observation_scale = eye(1),
         .initial_mean = expand_dims(drift, -1) * ones({2}),
         .initial_scale = eye(2),
         .observation_offset = expand_dims(drift, -1)},
        4);
  };
  const Tensor y = random_normal(Key(1), {6, 2, 3, 4, 1});
  const Tensor all_at_once = model(tensor({0.5, 1., 2.}), tensor({{1.}, {-1.}})).log_prob(y);
  CHECK(near(all_at_once[4][1][2], model(2, -1).log_prob(y[4][1][2]), {1e-12}));
  CHECK(near(all_at_once[0][0][1], model(1, 1).log_prob(y[0][0][1]), {1e-12}));
}

TEST_CASE("state space: the quick filter is used only where it is accurate") {
  const Tensor trend = tensor({{1., 1.}, {0., 1.}});
  const Tensor view = tensor({{1., 0.}});
  const Tensor y = cumsum(random_normal(Key(1), {60, 1}), 0);
  const auto accuracy = [&](const StateSpaceParameters& given, const Tensor& x) {
    const auto [quick, careful] = both_deviances(given, x);
    if (quick.is_accurate.item<bool>()) CHECK(near(quick.value, careful, {1e-12}));
    return quick.is_accurate.item<bool>();
  };
  CHECK(accuracy({trend, 0.1 * eye(2), view, eye(1), zeros({2}), 1e8 * eye(2)}, y));
  CHECK(accuracy({trend, eye(2), view, zeros({1, 1}), zeros({2}), 1e4 * eye(2)}, y));
  CHECK(accuracy({trend, zeros({2, 1}), view, eye(1), zeros({2}), 1e4 * eye(2)}, y));
  // Rounding's asymmetry must not grow with the state.
  const Tensor unstable = 2 * random_normal(Key(2), {5, 5});
  accuracy({unstable, eye(5), eye(5), eye(5), zeros({5}), eye(5)}, y * ones({5}));
  CHECK(accuracy({1.5 * eye(5), eye(5), eye(5), eye(5), zeros({5}), eye(5)}, y * ones({5})));
  // What is seen is a small difference; a mean explodes; two sensors see the same wide step.
  CHECK(!accuracy(
      {eye(2), tensor({{1e6, 1.}, {1e6, 0.}}), tensor({{1., -1.}}), eye(1), zeros({2}), eye(2)},
      y));
  CHECK(!accuracy({2 * eye(1), zeros({1, 1}), eye(1), eye(1), ones({1}), eye(1)}, y));
  CHECK(!accuracy({eye(1), 1e7 * eye(1), ones({2, 1}), eye(2), zeros({1}), eye(1)}, y * ones({2})));

  int accepted = 0;
  for (int seed = 0; seed < 30; ++seed) {
    const std::int64_t n = 1 + (seed % 5);
    const std::int64_t m = 1 + (seed % 2);
    const auto draw = [&](int i, const Shape& shape, double spread) {
      const Key key = Key(seed).fold_in(i);
      return random_normal(key, shape) * exp(spread * random_normal(key.fold_in(1), {shape[0], 1}));
    };
    accepted += accuracy({0.5 * draw(0, {n, n}, 0), draw(1, {n, 2}, 2), draw(2, {m, n}, 1),
                          draw(3, {m, m}, 2), ones({n}), draw(4, {n, n}, 3)},
                         draw(5, {15, m}, 0))
                    ? 1
                    : 0;
  }
  CHECK(accepted >= 10);
}

TEST_CASE("state space: a quick filter that fails leaves derivatives alone") {
  // With no noise on the level or the observations, its first variance is 0.
  for (const std::int64_t m : {1, 2}) {
    const Unary log_prob = [m](const Tensor& t) {
      const Tensor noise = slice(tensor({{0.}, {1.}}), 0, m);
      return LinearGaussianStateSpace({tensor({{1., 1.}, {0., 1.}}), t * tensor({{0.}, {1.}}),
                                       slice(eye(2), 0, m), noise, zeros({2}), t * eye(2)},
                                      4)
          .log_prob(random_normal(Key(1), {4, m}));
    };
    CHECK(near(function(grad(log_prob))(0.7), finite_difference(log_prob, 0.7, 1.0), {1e-8}));
    CHECK(near(grad(grad(log_prob))(0.7), finite_difference(grad(log_prob), 0.7, 1.0), {1e-8}));
  }
}

TEST_CASE("state space: bad gaps, lengths and rows are named") {
  const DenseSystem system = DenseSystem::random(5, 2, 1);
  const LinearGaussianStateSpace model = system.filterable(5);
  const Tensor y = gappy_series(5, 1);
  CHECK_ERROR(ShapeError, system.filterable(6), "observation_matrix", "for 5 steps", "needs 6");
  CHECK_ERROR(ShapeError, model.forecast(zeros({5, 1}), 1), "forecast of 1", "needs 6");
  CHECK_ERROR(ValueError, model.forecast(zeros({5, 1}), 0), "forecast", "num_steps is 0");
  CHECK_ERROR(ShapeError, model.observed_where(ones({5})), "mask has shape [5]", "[5, 1]");
  CHECK_ERROR(DomainError, model.observed_where(full({5, 1}, 2)), "mask[0, 0] is 2");
  CHECK_ERROR(DomainError, model.with_lengths(tensor({2, 6})), "lengths[1] is 6");
  CHECK_ERROR(DomainError, model.with_lengths(2.5), "lengths is 2.5");
  CHECK_ERROR(DomainError, model.with_lengths(4).sample_states(Key(1), y), "observations[0, 0]");
  CHECK(near(model.with_lengths(4).log_prob(y), not_a_number));
  CHECK_ERROR(
      ShapeError,
      LinearGaussianStateSpace({by_step(eye(1)), eye(1), eye(1), eye(1), ones({1}), eye(1)}, 1),
      "transition_matrix", "at least 3 axes");
  CHECK_ERROR(
      ShapeError,
      LinearGaussianStateSpace({eye(1), eye(1), eye(1), eye(1), ones({1}), eye(1), ones({3})}, 3),
      "transition_offset", "[3]");
  CHECK(near(model.observed_where(zeros({5, 1})).log_prob(y), 0, {0, 1e-14}));
}
