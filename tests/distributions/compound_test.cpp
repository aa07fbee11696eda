#include <cmath>
#include <credence/credence.hpp>
#include <tests/distributions/examples.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("compound: every continuous distribution can be a prior") {
  for (const Example& example : distribution_examples()) {
    INFO(example.name);
    const AnyDistribution prior = example.at(example.parameters);
    const auto model = [&](Model& m) { m.sample("x", prior); };
    if (prior.support().is_discrete() || prior.support().coordinates() == Coordinates::mixed) {
      CHECK_ERROR(Error, find_map(model), "discrete");
      continue;
    }
    const CompiledModel compiled = compile(model, {}, {Backend::interpreter});
    const Tensor x = prior.sample(Key(1));
    const std::vector<double> point = compiled.unconstrain({{"x", x}});
    std::vector<double> gradient(point.size());
    const Support support = prior.support();
    Tensor extra = -support.bijector().inverse_log_det_jacobian(x, x.ndim());
    if (support.info().is_circular || support.coordinates() == Coordinates::surface) {
      // Each direction has a radius, which is at the peak of its bell here.
      const std::int64_t size = support.info().is_circular ? 2 : x.shape(-1);
      const Tensor radii = linspace(0, 3, 301);
      const Tensor bell = exp(-0.5 * (size - 1) * square((radii - 1) / 0.15));
      const std::int64_t count = std::ssize(point) / size;
      extra = -count * log(sum(bell * pow(radii, size - 1)) / 100);
    }
    CHECK(near(compiled.log_density()(point, gradient), sum(prior.log_prob(x)) + extra,
               {1e-10, 1e-10}));
    CHECK(all(isfinite(tensor(gradient))).item<bool>());
  }
}

TEST_CASE("compound: Sample keeps batch axes before its own") {
  const Sample d(Uniform(tensor({0., 10.}), tensor({1., 12.})), {2});
  CHECK(near(d.log_prob(tensor({{0.5, 0.6}, {11., 11.5}})), tensor({0., -std::log(4)})));
  CHECK(near(d.log_prob(tensor({0.5, 0.6})), tensor({0., -inf})));
  CHECK(near(d.support().bijector().forward(zeros({2, 2})), tensor({{0.5, 0.5}, {11., 11.}})));
}

TEST_CASE("compound: masked values may be missing") {
  const Tensor y = tensor({1., not_a_number, 3.});
  const auto model = [&](Model& m) {
    m.observe("y", Masked(Normal(m.parameter("mu"), 1), !isnan(y)), y);
  };
  std::vector<double> gradient(1);
  CHECK(near(compile(model).log_density()(std::vector{0.0}, gradient),
             sum(Normal(0, 1).log_prob(tensor({1, 3})))));
  CHECK(near(gradient[0], 4));
}

TEST_CASE("compound: censoring and zero inflation by hand") {
  CHECK(near(Censored(Exponential(1), 1, 800).log_prob(tensor({0.5, 1., 2., 800.})),
             tensor({-inf, std::log(-std::expm1(-1)), -2., -800.})));
  CHECK(near(ZeroInflated(Poisson(1), 0.25).prob(tensor({0, 1})),
             tensor({0.25, 0.}) + 0.75 * std::exp(-1)));
  CHECK(near(Truncated(Poisson(1), 0.5, inf).prob(1), 1 / std::expm1(1)));
}

TEST_CASE("compound: a gradient that draws cannot give is refused") {
  const auto f = [](const Tensor& logits) {
    return sum(MixtureSameFamily(Categorical::from_logits(logits),
                                 MultivariateNormalDiag(eye(2), ones({2})))
                   .sample(Key()));
  };
  CHECK_ERROR(GraphError, grad(f)(zeros({2})), "MixtureSameFamily", "probabilities");
}

TEST_CASE("compound: a user's cdf brings quantiles and truncation") {
  class Ramp final : public Distribution {
   public:
    Ramp() : Distribution({.name = "Ramp"}) {}
    Support support() const override { return Support::interval(0, 1); }

   private:
    Tensor do_log_prob(const Tensor& x) const override { return log(2 * x); }
    Tensor do_log_cdf(const Tensor& x) const override { return 2 * log(x); }
    Tensor do_sample(const Key& key, const Shape& shape) const override {
      return sqrt(random_uniform(key, shape));
    }
  };
  const Tensor p = tensor({1e-300, 0.25, 0.99});
  CHECK(near(Ramp().quantile(p), sqrt(p)));
  CHECK(near(Truncated(Ramp(), 0, 0.5).cdf(0.25), 0.25));
}
