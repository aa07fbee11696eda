#include <cmath>
#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

namespace {

// The normal distribution of `hidden` given that `seen` is `values`, where both are linear in one
// vector of standard normals.
struct Conditional {
  Conditional(const Tensor& hidden, const Tensor& seen, const Tensor& values) {
    const Tensor gain =
        transpose(solve(matmul(seen, transpose(seen)), matmul(seen, transpose(hidden))));
    const Tensor rest = hidden - matmul(gain, seen);
    mean = matmul(gain, values);
    covariance = matmul(rest, transpose(rest));
  }

  Tensor mean, covariance;
};

}  // namespace

TEST_CASE("kernels: values by hand") {
  const auto at = [](const Kernel& k) {
    return k.matrix(tensor({{1., 2.}}), tensor({{4., 6.}}))[0][0];
  };
  const double r3 = std::sqrt(3) * 2.5;
  const double r5 = std::sqrt(5) * 2.5;
  CHECK(near(at(Kernel::squared_exponential(3, 2)), 9 * std::exp(-25.0 / 8)));
  CHECK(near(at(Kernel::matern(0.5, 3, 2)), 9 * std::exp(-2.5)));
  CHECK(near(at(Kernel::matern(1.5, 3, 2)), 9 * (1 + r3) * std::exp(-r3)));
  CHECK(near(at(Kernel::matern(2.5, 3, 2)), 9 * (1 + r5 + (r5 * r5 / 3)) * std::exp(-r5)));
  CHECK(near(at(Kernel::periodic(3, 2, 4)), 9 * std::exp(-0.25)));
  CHECK(near(at(Kernel::linear(1, 2) * Kernel::linear(2, 0) + Kernel::linear()), (65 * 4) + 16));
  CHECK_ERROR(ValueError, Kernel::matern(2), "smoothness is 2");
  CHECK_ERROR(DomainError, Kernel::squared_exponential(1, -1), "length_scale is -1");
  CHECK_ERROR(ShapeError, Kernel::linear().matrix(ones({3, 2}), ones({3})), "[3, 2]", "[3]");
}

TEST_CASE("Gaussian process: conditioning at once and in turn") {
  const Kernel kernel = Kernel::squared_exponential(1.5, 0.8);
  const Tensor points = tensor({0., 1., 2.5, 0.4, 3.});
  const Tensor y = tensor({0.3, -1., 2.});
  const auto part = [](const Tensor& x, int from, int to) { return slice(x, from, to); };
  const auto trend = [](const Tensor& x) { return 2 * squeeze(x, -1); };
  const GaussianProcessOptions options{.noise_variance = 0.09, .jitter = 0, .mean = trend};
  const GaussianProcess posterior =
      GaussianProcess(kernel, part(points, 0, 3), options).conditioned_on(y, part(points, 3, 5));

  const Tensor joint =
      concatenate({cholesky(kernel.matrix(points, points)), pad(0.3 * eye(3), 0, 2)}, 1);
  const Conditional wanted(part(joint, 3, 5), part(joint, 0, 3), y - 2 * part(points, 0, 3));
  CHECK(near(posterior.mean(), wanted.mean + 2 * part(points, 3, 5), {1e-11}));
  CHECK(near(posterior.covariance(), wanted.covariance, {1e-10}));

  const GaussianProcess in_turn = GaussianProcess(kernel, part(points, 0, 2), options)
                                      .conditioned_on(part(y, 0, 2), part(points, 2, 3), 0.09)
                                      .conditioned_on(part(y, 2, 3), part(points, 3, 5));
  CHECK(near(kl_divergence(in_turn, posterior), 0, {0, 1e-12}));
  CHECK_ERROR(ShapeError, posterior.conditioned_on(y, points), "observations", "[3]", "[2]");
}

TEST_CASE("hidden Markov model: against every path") {
  const Tensor initial = tensor({0.5, 0.3, 0.2});
  const Tensor moves = tensor({{0.8, 0.2, 0.}, {0.1, 0.6, 0.3}, {0.4, 0., 0.6}});
  const Tensor rates = tensor({1., 4., 9.});
  const Tensor y = tensor({0., 8., 3., 1.});
  const Tensor paths =
      remainder(floor_divide(expand_dims(arange(81), 1), tensor({27, 9, 3, 1})), 3);
  const Tensor steps = 3 * slice(paths, 0, 3, {.axis = 1}) + slice(paths, 1, 4, {.axis = 1});
  const Tensor joint = initial[take(paths, 0, 1)] * prod(flatten(moves)[steps], 1) *
                       prod(Poisson(rates[paths]).prob(y), 1);

  const HiddenMarkovModel chain(Categorical(initial), Categorical(moves), Poisson(rates), 4);
  const auto inferences = [&](const Tensor& seen) {
    return std::tuple(chain.prob(seen), chain.posterior_marginals(seen),
                      chain.posterior_mode(seen));
  };
  for (const auto& [mass, marginals, mode] :
       {inferences(stack({y, y})), function(inferences)(stack({y, y}))}) {
    CHECK(near(mass[1], sum(joint)));
    CHECK(near(marginals[1], sum(reshape(joint, {81, 1, 1}) * one_hot(paths, 3), 0) / sum(joint)));
    CHECK(same(mode[1], paths[argmax(joint)]));
  }
  // With no forbidden move it takes another route, which a far observation must not upset.
  const auto by_paths = [&](const Tensor& p) {
    const Tensor emitted = Poisson(rates[paths]).log_prob(y * 300);
    return logsumexp(log(initial)[take(paths, 0, 1)] + sum(flatten(log_softmax(p))[steps], 1) +
                     sum(emitted, 1));
  };
  const auto by_recursion = [&](const Tensor& p) {
    return HiddenMarkovModel(Categorical(initial), Categorical::from_logits(p), Poisson(rates), 4)
        .log_prob(y * 300);
  };
  for (const double sharpness : {1, 200, 2000}) {
    const auto got = function(value_and_grad(by_recursion))(sharpness * moves);
    CHECK(near(got.value, by_paths(sharpness * moves)));
    CHECK(near(got.gradient, grad(by_paths)(sharpness * moves), {1e-10, 1e-10}));
  }
  const HiddenMarkovModel single(Categorical(initial), Categorical(moves), Poisson(rates), 1);
  CHECK(near(single.prob(tensor({2})), sum(initial * Poisson(rates).prob(2))));
  CHECK_ERROR(ShapeError,
              HiddenMarkovModel(Categorical(initial), Categorical(moves), Poisson(1), 4),
              "observation_distribution", "3 states");
}

TEST_CASE("state space: against the joint normal") {
  constexpr int steps = 4;
  const Tensor move = tensor({{1., 1.}, {0., 0.9}});
  const Tensor push = tensor({{0.}, {0.5}});  // singular noise
  const Tensor view = tensor({{1., 0.3}});
  const Tensor start = tensor({{2., 0.}, {0.5, 1.}});
  const LinearGaussianStateSpace model({move, push, view, tensor({{0.7}}), zeros({2}), start},
                                       steps);

  const Tensor noise = eye(2 + (2 * steps));
  std::vector<Tensor> states{matmul(start, slice(noise, 0, 2))};
  std::vector<Tensor> seen;
  for (int t = 0; t < steps; ++t) {
    seen.push_back(matmul(view, states[t])[0] + 0.7 * noise[2 + t]);
    states.push_back(matmul(move, states[t]) + push * noise[2 + steps + t]);
  }
  const Tensor design = stack(seen);
  const Tensor y = tensor({1., 0.2, -1.5, 3.});
  const Tensor column = expand_dims(y, 1);
  CHECK(near(model.log_prob(column),
             MultivariateNormal(zeros({steps}), matmul(design, transpose(design))).log_prob(y)));
  const StateEstimates filtered = model.filter(column);
  const StateEstimates smoothed =
      function([&](const Tensor& x) { return model.smooth(x); })(column);
  for (int t = 0; t < steps; ++t) {
    const Conditional so_far(states[t], slice(design, 0, t + 1), slice(y, 0, t + 1));
    const Conditional in_all(states[t], design, y);
    CHECK(near(filtered.means[t], so_far.mean, {1e-11}));
    CHECK(near(filtered.covariances[t], so_far.covariance, {1e-11}));
    CHECK(near(smoothed.means[t], in_all.mean, {1e-11}));
    CHECK(near(smoothed.covariances[t], in_all.covariance, {1e-11}));
  }
  CHECK_ERROR(ShapeError, LinearGaussianStateSpace({move, push, view, push, zeros({2}), start}, 2),
              "observation_scale", "[2, 1]");
}
