#include <cmath>
#include <credence/credence.hpp>
#include <tests/distributions/examples.hpp>
#include <tests/support/testing.hpp>

namespace {

bool has_closed_form(const Distribution& p, const Distribution& q) {
  return !throws<TypeError>([&] { kl_divergence(p, q); }, {"no closed form"});
}

void check_against_draws(const Distribution& p, const Distribution& q) {
  INFO(p.name() << " to " << q.name());
  const MonteCarloEstimate estimate = monte_carlo_kl_divergence(p, q, Key(1), 20000);
  CHECK(near(kl_divergence(p, q), estimate.value,
             {1e-13, 4.5 * estimate.standard_error.item<double>()}));
}

}  // namespace

TEST_CASE("kl: closed forms against draws") {
  int pairs = 0;
  for (const Example& example : distribution_examples()) {
    const AnyDistribution p = example.at(example.member(0));
    if (p.event_shape().ndim() == 0 && p.name() != "Normal" && has_closed_form(p, Normal(1, 2))) {
      check_against_draws(p, Normal(1, 2));
      ++pairs;
    }
    if (!has_closed_form(p, p)) continue;
    // Counts of trials must agree, and Weibull's shapes must be close for the draws to have a
    // variance.
    TensorMap other = example.member(1);
    if (other.contains("total_count")) other.set("total_count", example.member(0)["total_count"]);
    if (p.name() == "Weibull") other.set("concentration", 1.1);
    check_against_draws(p, example.at(other));
    const AnyDistribution batch = example.at(example.parameters);
    CHECK(near(kl_divergence(batch, batch), zeros({2}), {0, 1e-13}));
    ++pairs;
  }
  CHECK(pairs >= 40);
  check_against_draws(Exponential(2), Gamma(3, 1));
  check_against_draws(Gamma(3, 1), Exponential(2));
  check_against_draws(Uniform(0, 1), Uniform(-1, 2));
  check_against_draws(MultivariateNormalDiag(ones({2}), ones({2})),
                      MultivariateNormal(zeros({2}), 1 + eye(2)));
}

TEST_CASE("kl: extremes") {
  CHECK(near(kl_divergence(Bernoulli(tensor({0., 0.5})), Bernoulli(0)), tensor({0., inf})));
  CHECK(near(kl_divergence(Gamma(1e12, 1), Gamma(1e12 + 1e6, 1)), 0.49999983333366667, {1e-9}));
}

TEST_CASE("kl: a pair without a closed form can be given one") {
  CHECK_ERROR(TypeError, kl_divergence(Normal(0, 1), Laplace(0, 1)), "Normal", "Laplace",
              "monte_carlo_kl_divergence");
  CHECK_ERROR(ShapeError, kl_divergence(Dirichlet(ones({2})), Dirichlet(ones({3}))), "[2]", "[3]");
  CHECK_ERROR(TypeError, monte_carlo_kl_divergence(Poisson(1), Normal(0, 1), Key()), "Poisson",
              "Normal");
  register_kl_divergence<Rayleigh, Exponential>(
      [](const Rayleigh& p, const Exponential& q) { return -p.entropy() - q.log_prob(p.mean()); });
  check_against_draws(AnyDistribution(Rayleigh(2)), Exponential(0.5));
}
