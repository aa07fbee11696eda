#include <credence/credence.hpp>
#include <tests/distributions/examples.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("arguments: an invalid parameter is named") {
  CHECK_ERROR(DomainError, Gamma(tensor({1., -2.}), 1), "Gamma: concentration[1] is -2",
              "positive");
  CHECK_ERROR(DomainError, Bernoulli(1.5), "probs is 1.5", "from_logits");
  CHECK_ERROR(DomainError, Binomial(2.5, 0.5), "total_count is 2.5", "whole");
  CHECK_ERROR(DomainError, Geometric(0), "probs is 0");
  CHECK_ERROR(DomainError, Uniform(1, 1), "high is 1", "greater than low");
  CHECK_ERROR(DomainError, Categorical(tensor({0.5, 0.6})), "probs[0]", "sums to 1");
  CHECK_ERROR(DomainError, OrderedLogistic(tensor({1., 0.}), 0), "cutpoints[1] is 0");
  CHECK_ERROR(DomainError, MultivariateNormalTriL(zeros({2}), ones({2, 2})), "scale_tril[0, 1]",
              "cholesky");
  CHECK_ERROR(DomainError, MultivariateNormal(zeros({2}), ones({2, 2})), "covariance",
              "positive definite");
  CHECK_ERROR(DomainError, Wishart(1, eye(2)), "df is 1");
  CHECK_ERROR(DomainError, Truncated(Exponential(1), -2, -1), "high is -1", "mass");
  CHECK_ERROR(ShapeError, Normal(zeros({2}), ones({3})), "scale", "[3]", "[2]");
  CHECK_ERROR(ShapeError, MultivariateNormalTriL(zeros({3}), eye(2)), "loc", "[3]", "[2]");
  CHECK_ERROR(ShapeError, Dirichlet(1.0), "concentration", "vector");
  CHECK_ERROR(ShapeError, Dirichlet(ones({3})).log_prob(ones({2})), "Dirichlet::log_prob", "[2]",
              "[3]");
  CHECK_ERROR(ShapeError, Independent(Normal(0, 1), 1), "Independent", "Sample");
  CHECK_ERROR(ShapeError, Truncated(Dirichlet(ones({2})), 0, 1), "Truncated", "scalars");
  CHECK_ERROR(TypeError, Dirichlet(ones({2})).cdf(ones({2})), "Dirichlet does not offer cdf");
  CHECK_ERROR(TypeError, Mixture(Normal(0, 1), {Normal(0, 1)}), "Categorical", "Normal");
  CHECK_ERROR(TypeError, Mixture(Categorical(ones({2}) / 2), {Poisson(1), Normal(0, 1)}), "Poisson",
              "ZeroInflated");
  CHECK_ERROR(ShapeError, Mixture(Categorical(ones({2}) / 2), {Normal(0, 1)}), "2 classes",
              "1 components");
}

TEST_CASE("arguments: a traced parameter that is NaN or invalid gives NaN") {
  const Backend backend = Backend::interpreter;
  for (const Example& example : distribution_examples()) {
    const TensorMap values = example.member(0);
    const Tensor x = example.at(values).sample(Key(1));
    const auto score = function([&](const TensorMap& p) { return example.at(p).log_prob(x); },
                                {.backend = backend});
    for (const auto& entry : values) {
      INFO(example.name << ' ' << entry.first);
      TensorMap spoilt = values;
      spoilt.set(entry.first, entry.second * not_a_number);
      if (example.name.ends_with("Process") || example.name == "LinearGaussianStateSpace") continue;
      CHECK_FALSE(isfinite(score(spoilt)).item<bool>());
    }
  }
  const auto everything = function([](const Tensor& rate) {
    const Gamma d(2, rate);
    return stack({d.log_prob(1), d.log_prob(-1), d.cdf(1), d.quantile(0.5), d.mean(), d.entropy(),
                  d.sample(Key()), kl_divergence(d, Gamma(1, 1))});
  });
  CHECK(near(everything(-1.0), full({8}, not_a_number)));
}

TEST_CASE("arguments: building by name") {
  const AnyDistribution mixed = make_distribution(
      "Mixture", {{"mixture_distribution", Categorical(tensor({0.25, 0.75}))},
                  {"components", std::vector<AnyDistribution>{Normal(0, 1), Laplace(4, 1)}}});
  CHECK(near(mixed.mean(), 3));
  CHECK(make_distribution("Sample", {{"distribution", mixed}, {"sample_shape", Shape{2, 3}}})
            .event_shape() == Shape{2, 3});
  CHECK(make_distribution("Poisson", {{"log_rate", 0}}).as<Poisson>() != nullptr);
  CHECK(near(make_distribution(
                 "GaussianProcess",
                 {{"kernel", Kernel::linear(2, 0)}, {"index_points", zeros({1})}, {"jitter", 0}})
                 .stddev(),
             tensor({2})));

  CHECK_ERROR(ValueError, make_distribution("gama", {}), "'gama'", "Gamma");
  CHECK_ERROR(TypeError, make_distribution("Normal", {{"loc", 0}, {"scael", 1}}), "'scael'",
              "nearest are scale");
  CHECK_ERROR(TypeError, make_distribution("Normal", {{"loc", 0}}), "Normal(loc, scale)");
  CHECK_ERROR(TypeError, make_distribution("Bernoulli", {{"probs", 0.5}, {"logits", 0}}),
              "Bernoulli(probs) or Bernoulli(logits)");
  CHECK_ERROR(TypeError, make_distribution("Normal", {{"loc", mixed}, {"scale", 1}}),
              "'loc' must be a Tensor", "a Distribution");
  CHECK_ERROR(
      TypeError,
      make_distribution("TransformedDistribution", {{"distribution", Exp()}, {"bijector", mixed}}),
      "a Distribution", "a Bijector", "swapped");
  CHECK_ERROR(TypeError,
              make_distribution("Independent", {{"distribution", mixed.sample(Key())},
                                                {"reinterpreted_batch_ndims", 0}}),
              "a Distribution", "a Tensor", "sample");
  CHECK_ERROR(TypeError,
              make_bijector("Chain", {{"bijectors", std::vector<Argument>{Exp(), mixed}}}),
              "'bijectors[1]'", "a Bijector", "a Distribution");
  CHECK_ERROR(ValueError, make_bijector("Softpuls"), "Softplus");
}

TEST_CASE("arguments: probs and logits are offered, whichever was given") {
  const auto gives = [](const auto& distribution, const Tensor& probs, const Tensor& logits) {
    return near(stack({distribution.probs(), distribution.logits()}), stack({probs, logits}));
  };
  const double odds = std::log(3.0);
  CHECK(gives(Bernoulli(0.75), 0.75, odds));
  CHECK(gives(Binomial::from_logits(4, odds), 0.75, odds));
  CHECK(gives(Geometric(0.75), 0.75, odds));
  CHECK(gives(NegativeBinomial::from_logits(4, odds), 0.75, odds));
  CHECK(gives(RelaxedBernoulli(1, 0.75), 0.75, odds));
  CHECK(gives(ZeroInflated::from_logits(Poisson(1), odds), 0.75, odds));
  const Tensor p = tensor({0.25, 0.75});
  CHECK(gives(Categorical::from_logits(tensor({1., 1 + odds})), p, log(p)));
  CHECK(gives(Multinomial(3, p), p, log(p)));
  CHECK(gives(OneHotCategorical(p), p, log(p)));
  CHECK(gives(RelaxedOneHotCategorical(1, p), p, log(p)));
}
