#include <cmath>
#include <credence/credence.hpp>
#include <tests/distributions/examples.hpp>
#include <tests/support/derivatives.hpp>
#include <tests/support/testing.hpp>

namespace {

bool has_closed_form(const Distribution& p, const Distribution& q) {
  return !throws<TypeError>([&] { kl_divergence(p, q); }, {"no closed form"});
}

// Two images have one only under the same bijector, unless they are normal.
bool has_form_within_family(const Example& example) {
  const AnyDistribution p = example.at(example.member(0));
  const bool is_image = p.as<TransformedDistribution>() != nullptr;
  return has_closed_form(p, is_image ? example.at(example.member(1)) : p);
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
    if (!has_form_within_family(example)) continue;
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

TEST_CASE("kl: nearly equal distributions keep their digits") {
  // To second order it is half of Fisher's information times the square of the step.
  for (const Example& example : distribution_examples()) {
    TensorMap values = example.member(0);
    for (const auto& [label, value] : example.member(0)) {
      const bool is_free = label != "probs" && label != "mean_direction";
      if (is_free) values.set(label, round(1024 * value) / 1024);  // so that steps are exact
    }
    const AnyDistribution p = example.at(values);
    if (!has_form_within_family(example) || p.name() == "Uniform" || p.name() == "Pareto") continue;
    // The covariance of a process, and the moments of an image, are themselves rounded.
    if (example.name.ends_with("Process") || example.name == "TransformedDistribution") continue;
    INFO(example.name);
    const TensorMap change =
        tree_map([](const Tensor& x) { return round(64 * x) / 64; }, Example::direction(values));
    const auto divergence = [&](const Tensor& t) {
      const auto moved = [&](const Tensor& v, const Tensor& dv) { return v + t * dv; };
      return kl_divergence(p, example.at(tree_map(moved, values, change)));
    };
    const double wide = 0x1p-17;
    const Tensor half_information = (divergence(wide) + divergence(-wide)) / (2 * wide * wide);
    // These find a Cholesky factor first, with its own rounding.
    const bool is_factored = example.name == "MultivariateNormal" ||
                             example.name.starts_with("Low") || example.name == "CAR" ||
                             example.name == "KroneckerNormal" ||
                             example.name.starts_with("Sparse");
    const double step = is_factored ? 0x1p-26 : 0x1p-42;
    CHECK(near(divergence(step) / (step * step), half_information, {1e-6}));
    CHECK(same(divergence(0.0), zeros({})));
  }
  const double h = 0x1p-40;
  CHECK(near(kl_divergence(Bernoulli(0.25), Bernoulli(0.25 + h)), h * h / 0.375, {1e-10}));
  CHECK(near(kl_divergence(Bernoulli::from_logits(3), Bernoulli::from_logits(3 + h)),
             h * h / 2 * sigmoid(Tensor(3.0)) * sigmoid(Tensor(-3.0)), {1e-10}));
  CHECK(near(kl_divergence(Categorical(tensor({0.25, 0., 0.75})),
                           Categorical(tensor({0.25 + h, 0., 0.75 - h}))),
             h * h / 0.375, {1e-10}));
  CHECK(near(kl_divergence(Poisson::from_log_rate(2), Poisson::from_log_rate(2 + h)),
             std::exp(2) * h * h / 2, {1e-10}));
  CHECK(near(kl_divergence(Uniform(0, 3), Uniform(-1e-20, 3)), 1e-20 / 3));
  CHECK(near(kl_divergence(Pareto(3, 5), Pareto(3 + h, 5)), h * h / 18, {1e-10}));
  CHECK(near(kl_divergence(Gamma(0x1p60, 1), Normal(0x1p60, 0x1p30)), 0x1p-60 / 3));
  CHECK(near(kl_divergence(TruncatedNormal(0, 1, -10, inf), Normal(0, 1)), ndtr(Tensor(-10.0))));
  // A symmetric beta's is its excess kurtosis, squared, over 48.
  const Beta peak(1e7, 1e7);
  CHECK(near(kl_divergence(peak, Normal(0.5, peak.stddev())), 9e-14 / 48, {1e-5}));
  for (int seed = 0; seed < 8; ++seed) {
    const Normal other(1e-9, 1);
    CHECK(monte_carlo_kl_divergence(Normal(0, 1), other, Key(seed)).value.item<double>() >= 0);
  }
}

TEST_CASE("kl: closed forms and their slopes against quadrature") {
  // The trapezium rule on the logit of the level converges geometrically.
  const Tensor u = linspace(-36, 36, 721);
  const auto by_quadrature = [&](const Distribution& p, const Distribution& q) {
    const Tensor x = p.quantile(sigmoid(u));
    const Tensor terms = sigmoid(u) * sigmoid(-u) * (p.log_prob(x) - q.log_prob(x));
    return 0.1 * sum(where(isfinite(terms), terms, 0));
  };
  using Pair = std::pair<AnyDistribution, AnyDistribution>;
  const auto pairs = [](const Tensor& r) {
    return std::vector<Pair>{{Gamma(3, 2), Gamma(3 * r, 2.1)},
                             {Gamma(30, 2), Gamma(30 * r, 2 * r)},
                             {InverseGamma(3, 2), InverseGamma(3 * r, 2 / r)},
                             {Beta(3, 4), Beta(3 * r, 4.2)},
                             {Gumbel(0, 1), Gumbel(0.05, r)},
                             {Weibull(2, 1), Weibull(2 / r, 1.05)},
                             {Normal(0, 1), Normal(0.01, r)},
                             {Gamma(60, 1), Normal(60, 7 * r)},
                             {Beta(20, 30), Normal(0.4, 0.07 * r)},
                             {TruncatedNormal(0, 1, -2, 3), Normal(0.1, r)}};
  };
  for (const double r : {1.02, 1.2, 1.7}) {
    for (std::size_t i = 0; i < pairs(r).size(); ++i) {
      const Unary closed = [&](const Tensor& at) {
        return kl_divergence(pairs(at)[i].first, pairs(at)[i].second);
      };
      INFO("pair " << i << " at " << r);
      CHECK(near(closed(r), by_quadrature(pairs(r)[i].first, pairs(r)[i].second), {1e-9}));
      CHECK(near(grad(closed)(r), finite_difference(closed, r, 1.0), {1e-6, 1e-9}));
    }
    const Tensor angles = linspace(-3.141592653589793, 3.141592653589793, 201);
    const VonMises p(0.1, 3);
    const Unary circular = [&](const Tensor& at) {
      return kl_divergence(p, VonMises(0.2, 3 * at));
    };
    const Tensor terms =
        p.prob(angles) * (p.log_prob(angles) - VonMises(0.2, 3 * r).log_prob(angles));
    CHECK(near(circular(r), (angles[1] - angles[0]) * (sum(terms) - terms[0]), {1e-10}));
    CHECK(near(function(grad(circular))(r), finite_difference(circular, r, 1.0), {1e-6}));
  }
}

TEST_CASE("kl: extremes") {
  CHECK(near(kl_divergence(Normal(0, 1e-170), Normal(0, 1)), (170 * std::log(10)) - 0.5));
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
