// The parts of structural time series, and the particle filter.
#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>

namespace ts = credence::time_series;

namespace {

Tensor walk_with_gaps(std::int64_t steps) {
  const Tensor y = cumsum(0.5 * random_normal(Key(1), {steps})) + random_normal(Key(2), {steps});
  return where(remainder(arange(steps), 5) == 2, not_a_number, y);
}

LinearGaussianStateSpace exact_walk(const Tensor& scale, std::int64_t steps) {
  return ts::state_space({ts::local_level({.scale = scale, .initial_scale = 1})},
                         {.observation_scale = 1, .num_steps = steps});
}

ts::MarkovModel simulated_walk(const Tensor& scale) {
  return {.initial = Normal(0, 1),
          .transition = [scale](const Tensor& x, const Tensor&) { return Normal(x, scale); },
          .observation = [](const Tensor& x, const Tensor&) { return Normal(x, 1); }};
}

// The mean of independent `estimates` is within 4.5 of its standard errors.
void check_unbiased(const Tensor& estimates, const Tensor& wanted) {
  const Tensor errors =
      (mean(estimates, 0) - wanted) / stddev(estimates, 0) * sqrt(Tensor(estimates.shape(0)));
  CHECK(near(errors, zeros_like(errors), {0, 4.5}));
}

}  // namespace

TEST_CASE("structural series: every part, against statsmodels") {
  const TensorMap table = read_json(reference_file("time_series.json"));
  const Tensor y = expand_dims(table["y"], 1);
  const auto parts = [&](const Tensor& p) -> std::vector<ts::Part> {
    return {ts::local_linear_trend({.level_scale = p[1],
                                    .slope_scale = p[2],
                                    .initial_scale = 3,
                                    .initial_slope_scale = 1}),
            ts::seasonal({.period = 4, .scale = p[3], .initial_scale = 2}),
            ts::seasonal({.period = 7.5, .harmonics = 2, .scale = p[4], .initial_scale = 1}),
            ts::autoregressive({.coefficients = slice(p, 6, 8), .scale = p[5]}),
            ts::regression({.covariates = table["x"], .initial_scale = 5})};
  };
  const auto model = [&](const Tensor& p) {
    return ts::state_space(parts(p), {.observation_scale = p[0], .num_steps = y.shape(0)})
        .observed_where(!isnan(y));
  };
  const Tensor& point = table["point"];
  const auto [value, gradient] =
      value_and_grad([&](const Tensor& p) { return model(p).log_prob(y); })(point);
  CHECK(near(value, table["log_prob"], {1e-12}));
  CHECK(near(gradient, table["gradient"], {1e-7}));

  constexpr Tolerance tolerance{1e-9, 1e-10};
  const StateEstimates smoothed = model(point).smooth(y);
  const auto [means, stddevs] = ts::decompose(parts(point), smoothed);
  const Tensor coefficients = slice(smoothed.means[0], 11, 13);
  CHECK(near(take(model(point).filter(y).means, 0, 1), table["filtered_level"], tolerance));
  CHECK(near(slice(means, 0, 4, {.axis = 1}), table["part_means"], tolerance));
  CHECK(near(square(take(stddevs, 0, 1)), table["level_variances"], tolerance));
  CHECK(near(coefficients, table["coefficients"], tolerance));
  CHECK(near(take(means, 4, 1), matvec(slice(table["x"], 0, y.shape(0)), coefficients), tolerance));
  const LinearGaussianStateSpace future = model(point).forecast(y, 3);
  CHECK(near(flatten(future.mean()), table["forecast_means"], tolerance));
  CHECK(near(flatten(future.variance()), table["forecast_variances"], tolerance));
}

TEST_CASE("structural series: parts have the moments that they promise") {
  const auto alone = [](const ts::Part& part) {
    return ts::state_space({part}, {.observation_scale = 0, .num_steps = 12});
  };
  const auto effects = alone(ts::seasonal({.period = 6, .initial_scale = 2}));
  CHECK(near(effects.variance(), full({12, 1}, 4 * 5.0 / 6)));
  const auto waves = alone(ts::seasonal({.period = 6, .harmonics = 3, .initial_scale = 2}));
  CHECK(near(waves.variance(), full({12, 1}, 12)));
  for (const auto& pattern : {effects, waves}) {
    const Tensor years = reshape(pattern.sample(Key(1)), {2, 6});
    CHECK(near(years[1], years[0], {0, 1e-13}));
    CHECK(near(sum(years[0]), 0, {0, 1e-13}));
  }
  const Tensor coefficients = tensor({{0.5, -0.2, 0.3, 0.1}, {0.6, 0., 0., 0.}});
  const Tensor variances =
      alone(ts::autoregressive({.coefficients = coefficients, .scale = 2})).variance();
  CHECK(near(variances[0], variances[0][0] * ones({12, 1})));
  CHECK(near(variances[1], full({12, 1}, 4 / 0.64)));
  const auto damped = alone(ts::local_linear_trend({.level_scale = 0,
                                                    .slope_scale = 0,
                                                    .damping = 0.5,
                                                    .initial_mean = 1,
                                                    .initial_scale = 0,
                                                    .initial_slope = 2}));
  CHECK(near(flatten(damped.mean()), 5 - 4 * pow(0.5, arange(12))));
}

TEST_CASE("structural series: a long period gives what a dense transition matrix does") {
  const Tensor y = expand_dims(random_normal(Key(1), {30}), 1);
  const auto sparse = [&](const Tensor& p) {
    return ts::state_space(
        {ts::local_linear_trend(
             {.level_scale = p[0], .slope_scale = 0.1, .damping = p[1], .initial_scale = 3}),
         ts::seasonal({.period = 18, .scale = p[2], .initial_scale = 1}),
         ts::autoregressive({.coefficients = p[3], .scale = 1})},
        {.observation_scale = 1, .num_steps = 30});
  };
  const auto dense = [&](const Tensor& p) {
    const LinearGaussianStateSpace given = sparse(p);
    const auto read = [&](const char* name) { return given.parameter(name); };
    return LinearGaussianStateSpace(
               {read("transition_matrix"), read("transition_scale"), read("observation_matrix"),
                read("observation_scale"), read("initial_mean"), read("initial_scale")},
               30)
        .log_prob(y);
  };
  const Tensor p = tensor({0.3, 0.9, 0.2, 0.5});
  const auto got = value_and_grad([&](const Tensor& x) { return sparse(x).log_prob(y); })(p);
  const auto wanted = value_and_grad(dense)(p);
  CHECK(near(got.value, wanted.value, {1e-12}));
  CHECK(near(got.gradient, wanted.gradient, {1e-10}));
}

TEST_CASE("structural series: parts follow their variables") {
  const Variable scale(1.0);
  const LinearGaussianStateSpace walk =
      ts::state_space({ts::local_level({.scale = scale, .initial_scale = 0})},
                      {.observation_scale = by_step(tensor({1., 2.})),
                       .num_steps = 2,
                       .observation_offset = by_step(tensor({5., 7.}))});
  CHECK(walk.trainable_variables().size() == 1);
  scale.assign(3.0);
  CHECK(near(flatten(walk.variance()), tensor({1., 13.})));
  CHECK(near(flatten(walk.mean()), tensor({5., 7.})));
}

TEST_CASE("structural series: bad options are named") {
  const ts::Part level = ts::local_level({.scale = 1, .initial_scale = 1});
  const ts::SeriesOptions options{.observation_scale = 1, .num_steps = 5};
  CHECK_ERROR(DomainError, ts::local_level({.scale = -1, .initial_scale = 1}),
              "local_level: scale is -1");
  CHECK_ERROR(ValueError, ts::seasonal({.period = 7.5, .initial_scale = 1}), "period is 7.5");
  CHECK_ERROR(ValueError, ts::seasonal({.period = 7, .harmonics = 4, .initial_scale = 1}),
              "harmonics is 4");
  CHECK_ERROR(ValueError, ts::seasonal({.period = 1e9, .initial_scale = 1}), "a few harmonics");
  CHECK_ERROR(DomainError, ts::autoregressive({.coefficients = tensor({0.7, 0.4}), .scale = 1}),
              "stationary", "initial_scale");
  CHECK_ERROR(DomainError,
              ts::regression({.covariates = full({5, 1}, not_a_number), .initial_scale = 1}),
              "covariates[0, 0] is nan");
  CHECK_ERROR(ShapeError, ts::regression({.covariates = ones({5}), .initial_scale = 1}),
              "covariates", "[5]");
  CHECK_ERROR(
      ShapeError,
      ts::state_space({ts::regression({.covariates = ones({4, 1}), .initial_scale = 1})}, options),
      "for 4 steps");
  CHECK_ERROR(ValueError, ts::state_space({}, options), "at least one part");
  CHECK_ERROR(ShapeError,
              ts::state_space({level, {eye(2), eye(2), ones({3}), zeros({2}), eye(2)}}, options),
              "weights of part 1");
  CHECK_ERROR(
      ShapeError,
      ts::decompose({level, level}, ts::state_space({level}, options).smooth(zeros({5, 1}))),
      "size 2");
  const auto stationary = [&](const Tensor& c) {
    return ts::state_space({ts::autoregressive({.coefficients = c, .scale = 1})}, options)
        .log_prob(zeros({5, 1}));
  };
  CHECK(near(function(stationary)(1.5), not_a_number));
}

TEST_CASE("structural series: nuts finds the posterior of a series with gaps") {
  const Tensor y = walk_with_gaps(30);
  const Tensor column = expand_dims(y, 1);
  const LogNormal prior(-0.7, 0.4);
  const Tensor grid = linspace(0.05, 2.5, 200);
  const Tensor weights = softmax(
      prior.log_prob(grid) + exact_walk(grid, 30).observed_where(!isnan(column)).log_prob(column));
  const auto by_kalman = [&](Model& m) {
    m.observe("y", exact_walk(m.sample("scale", prior), 30), column, {.mask = !isnan(column)});
  };
  check_mean(nuts(by_kalman, {.seed = 1})["scale"], vecdot(weights, grid));

  // For one key, the particles' estimate is a likelihood of its own.
  const auto estimate = [&](const Tensor& scale) {
    return ts::particle_filter(Key(1), simulated_walk(scale), y,
                               {.num_particles = 24,
                                .resampling = ts::Resampling::continuous,
                                .observed = !isnan(y)})
        .log_likelihood;
  };
  const auto by_particles = [&](Model& m) { m.factor("y", estimate(m.sample("scale", prior))); };
  check_mean(nuts(by_particles, {.seed = 1})["scale"],
             vecdot(softmax(prior.log_prob(grid) + vmap(estimate)(grid)), grid));
}

TEST_CASE("particle filter: its estimates are those of Kalman's filter") {
  const Tensor y = walk_with_gaps(10);
  const Tensor column = expand_dims(y, 1);
  const auto exact = [&](const Tensor& scale) {
    return exact_walk(scale, 10).observed_where(!isnan(column));
  };
  const auto wanted =
      value_and_grad([&](const Tensor& s) { return exact(s).log_prob(column); })(0.5);
  const StateEstimates filtered = exact(0.5).filter(column);
  for (const ts::Resampling kind : {ts::Resampling::systematic, ts::Resampling::continuous}) {
    const auto run = [&](const Key& key, const Tensor& scale) {
      return ts::particle_filter(key, simulated_walk(scale), y,
                                 {.num_particles = 300, .resampling = kind, .observed = !isnan(y)});
    };
    const auto once = [&](const Key& key) {
      const auto ratio = [&](const Tensor& s) {
        return exp(run(key, s).log_likelihood - wanted.value);
      };
      return std::pair(run(key, 0.5), value_and_grad(ratio)(Tensor(0.5)));
    };
    const auto [estimates, ratios] = vmap(once)(Key(3).batch(64));
    check_unbiased(ratios.value, 1);
    check_unbiased(ratios.gradient, wanted.gradient);
    check_unbiased(estimates.means, flatten(filtered.means));
    check_unbiased(estimates.variances, flatten(filtered.covariances));
    check_unbiased(estimates.path, flatten(exact(0.5).smooth(column).means));
    CHECK(near(function(run)(Key(3).split(64)[7], 0.5).means, estimates.means[7], {1e-9}));
  }
}

TEST_CASE("particle filter: discrete states that vary by step have their likelihood and gradient") {
  const Tensor y = tensor({0., 4., 5., 1., 0., 6.});
  const Tensor rates = tensor({1., 5.});
  const Categorical first(tensor({0.5, 0.5}));
  const auto logits = [](const Tensor& p) { return reshape(p * arange(5), {5, 1, 1}) * eye(2); };
  const auto wanted = value_and_grad([&](const Tensor& p) {
    return HiddenMarkovModel(first, by_step(Categorical::from_logits(logits(p))), Poisson(rates), 6)
        .log_prob(y);
  })(0.4);
  const auto once = [&](const Key& key) {
    return value_and_grad([&](const Tensor& p) {
      const ts::MarkovModel model{
          first,
          [&](const Tensor& state, const Tensor& t) {
            return Categorical::from_logits(logits(p)[t][state]);
          },
          [&](const Tensor& state, const Tensor&) { return Poisson(rates[state]); }};
      return exp(ts::particle_filter(key, model, y, {.num_particles = 100}).log_likelihood -
                 wanted.value);
    })(Tensor(0.4));
  };
  const auto ratios = vmap(once)(Key(1).batch(400));
  check_unbiased(ratios.value, 1);
  check_unbiased(ratios.gradient, wanted.gradient);
}

TEST_CASE("particle filter: vectors, impossible observations and bad input") {
  const ts::MarkovModel boxed{
      MultivariateNormalDiag(zeros({2}), ones({2})),
      [](const Tensor& x, const Tensor&) { return Normal(x, 0.1); },
      [](const Tensor& x, const Tensor&) { return Uniform(x[0] - 1, x[0] + 1); }};
  const ts::ParticleEstimates lost = ts::particle_filter(Key(1), boxed, tensor({0., 50., 0.}));
  CHECK(near(lost.log_likelihood, -inf));
  CHECK(same(isnan(lost.means), expand_dims(arange(3) > 0, 1) && ones({2}, DType::boolean)));
  CHECK(ts::particle_filter(Key(1), boxed, zeros({1})).path.shape() == Shape{1, 2});

  const Tensor y = walk_with_gaps(4);
  const Tensor calm = zeros({4});
  const ts::MarkovModel walk = simulated_walk(1);
  CHECK_ERROR(DomainError, ts::particle_filter(Key(1), walk, y), "observations[2] is nan");
  CHECK_ERROR(ShapeError, ts::particle_filter(Key(1), walk, y, {.observed = ones({3})}), "observed",
              "[4]");
  CHECK_ERROR(ValueError, ts::particle_filter(Key(1), walk, calm, {.num_particles = 0}),
              "num_particles is 0");
  CHECK_ERROR(TypeError,
              ts::particle_filter(Key(1), boxed, calm, {.resampling = ts::Resampling::continuous}),
              "one real number");
  CHECK_ERROR(ShapeError, ts::particle_filter(Key(1), simulated_walk(ones({3})), calm),
              "transition", "[3]");
}
