#include <cmath>
#include <credence/credence.hpp>
#include <tests/support/draws.hpp>

namespace {

void standard_normal(Model& m) { m.sample("x", Normal(0, 1)); }

}  // namespace

TEST_CASE("nuts: normals whose scales differ a millionfold") {
  const Tensor scale = tensor({1e-3, 1., 30., 1e3});
  const Fit fit = nuts([&](Model& m) { m.sample("x", Normal(5 * scale, scale)); }, {.draws = 4000});
  const Tensor z = fit["x"] / scale - 5;
  check_mean(z, 0);
  check_mean(square(z), 1);
  check_mean(z > 1.2815515655446004, 0.1);
  CHECK(near(tensor(fit.run().chains[0].inverse_mass), square(scale), {0.5}));
  CHECK(near(mean(fit.run().statistics["accept_stat"]), 0.85, {0, 0.1}));
  CHECK(fit.summary().warnings.empty());
}

TEST_CASE("nuts: flat priors on constrained sets have their known moments") {
  const auto model = [](Model& m) {
    m.parameter("simplex", Support::simplex(), {4});
    const Tensor factor = m.parameter("factor", Support::correlation_cholesky(), {3, 3});
    m.record("squares", square(tril(factor, -1))[2]);
    m.sample("centred", Normal(0, 1), {.shape = {4}, .support = Support::sum_to_zero()});
    m.sample("times", Exponential(1), {.shape = {2}, .support = Support::positive_ordered()});
  };
  const Fit fit = nuts(model, {.draws = 2000, .seed = 1});
  check_mean(square(fit["simplex"]), 0.1);
  check_mean(slice(fit["squares"], 0, 2, {.axis = -1}),
             0.25);  // uniform on the disc
  check_mean(square(fit["centred"]), 0.75);
  check_mean(fit["times"], tensor({0.5, 1.5}));
  CHECK(fit.summary({"factor"}).rows.size() == 5);  // without the zeros and the leading 1
}

TEST_CASE("nuts: a conjugate posterior") {
  const auto model = [](Model& m) {
    const Tensor rate = m.sample("rate", Exponential(2));
    m.observe("counts", Poisson(rate), tensor({3, 0, 5}));
    m.log_likelihood("more", Poisson(rate).log_prob(tensor({1, 2})));
  };
  check_mean(nuts(model, {.seed = 2})["rate"], 12.0 / 7);
}

TEST_CASE("nuts: the seed alone decides the draws") {
  const auto draws = [](std::uint64_t seed, int threads) {
    return nuts(standard_normal,
                {.warmup = 50, .draws = 50, .seed = seed, .threads = threads})["x"];
  };
  CHECK(same(draws(1, 1), draws(1, 3)));
  CHECK_FALSE(same(draws(1, 1), draws(2, 1)));
  CHECK_FALSE(same(draws(1, 1)[0], draws(1, 1)[1]));
}

TEST_CASE("nuts: a density that is not finite is a divergence") {
  const Listener listener;
  const auto model = [](Model& m) {
    const Tensor x = m.sample("x", Normal(0, 1));
    m.factor("wall", 0 * sqrt(x + 1));
    check(x < 1, x, "x", "must be below 1.");
  };
  const Fit fit = nuts(model, {.draws = 3000});
  CHECK(all(abs(fit["x"]) < 1).item<bool>());
  check_mean(square(fit["x"]), 0.29112509477279314);
  CHECK(fit.divergences() > 0);
  CHECK(mentions(to_string(fit.summary()), {"divergence", "target_accept", "must be below 1"}));
  CHECK(mentions(listener.warnings, {"diverged"}));
  CHECK(mentions(listener.progress, {"Sampling", "%"}));
}

TEST_CASE("nuts: warns of short trees and few effective draws") {
  const Listener listener;
  const auto ridge = [](Model& m) { m.sample("y", Normal(m.sample("x", Normal(0, 1)), 0.001)); };
  const Fit fit = nuts(ridge, {.draws = 200,
                               .max_depth = 2,
                               .metric = Metric::diagonal,
                               .progress = false,
                               .reparameterize = false});
  CHECK(mentions(to_string(fit.summary()), {"tree depth of 2", "R-hat is above", "ESS"}));
  CHECK(listener.progress.empty());
}

TEST_CASE("nuts: with no finite start, the error names the site and the ranges tried") {
  const auto model = [](Model& m) {
    const Tensor size = m.parameter("size", Support::positive());
    m.factor("floor", where(size < 59'990, -inf, -square(size - 60'000)));
  };
  CHECK_ERROR(ValueError, nuts(model), "100 random starts", "'size' from", "'floor'", "-inf");
  check_mean(nuts(model, {.init = {{"size", 60'000}}})["size"], 60'000);
}

TEST_CASE("nuts: a supplied start with no gradient is refused by name") {
  const auto model = [](Model& m) { m.factor("cusp", -sqrt(m.parameter("x"))); };
  CHECK_ERROR(ValueError, nuts(model, {.init = {{"x", 0}}}), "supplied start", "'x' = 0",
              "gradient in 'x'");
}

TEST_CASE("nuts: supplied starts are used or refused") {
  // Between narrow wells, one short step shows where each chain began.
  NutsOptions options{.chains = 3, .warmup = 0, .draws = 1, .max_depth = 1};
  options.chain_inits = {{{"x", -10}}, {{"x", 2}}, {{"x", 200}}};
  const Fit fit = nuts([](Model& m) { m.factor("wells", cos(1000 * m.parameter("x"))); }, options);
  CHECK(near(flatten(fit["x"]), tensor({-10, 2, 200}), {0, 1}));
  CHECK(near(fit.run().chains[2].start["x"], 200));

  const auto bounded = [](Model& m) { m.sample("x", Uniform(0, 100)); };
  CHECK_ERROR(ValueError, nuts(bounded, {.init = {{"x", -10}}}), "'x' is -10", "at least 0");
  CHECK_ERROR(ValueError, nuts(bounded, {.init = {{"x", 200}}}), "'x' is 200", "at most 100");
  CHECK_ERROR(ValueError, nuts(bounded, {.init = {{"x", 0}}}), "edge");
  CHECK_ERROR(ValueError, nuts(bounded, {.init = {{"y", 2}}}), "'y'", "no continuous latent site");
  CHECK_ERROR(ShapeError, nuts(bounded, {.init = {{"x", ones({2})}}}), "'x'", "[2]");
  options.chains = 4;
  CHECK_ERROR(ValueError, nuts(bounded, options), "chain_inits");
}

TEST_CASE("nuts: options and models that cannot be sampled") {
  CHECK_ERROR(ValueError, nuts(standard_normal, {.chains = 0}), "chains is 0");
  CHECK_ERROR(ValueError, nuts(standard_normal, {.target_accept = 1}), "target_accept");
  CHECK_ERROR(ValueError, nuts([](Model& m) { m.factor("f", 1.0); }), "nothing to sample");
  CHECK_ERROR(ValueError, nuts([](Model& m) { m.parameter("flat"); }), "improper");
  const auto wanders = [](Model& m) {
    m.factor("f", zeros({2})[floor(abs(m.sample("x", Normal(0, 5))))]);
  };
  CHECK_ERROR(ValueError, nuts(wanders), "take", "out of range");
}

TEST_CASE("nuts: every metric samples a correlated normal, and the default learns the shape") {
  for (const std::int64_t size : {6, 40, 200}) {
    const Tensor direction = linspace(1, 2, size);
    const Tensor covariance = eye(size) + 30 * outer(direction, direction);
    const CompiledModel model = compile([&](Model& m) {
      const Tensor x = m.parameter("x", Support::real(), {size}) - 1;
      m.factor(
          "density",
          (square(sum(x * direction)) / (sum(square(direction)) + 1. / 30) - sum(square(x))) / 2);
    });
    for (const Metric metric :
         {Metric::automatic, Metric::diagonal, Metric::low_rank, Metric::dense}) {
      CAPTURE(size, metric);
      // A diagonal metric hardly moves along the long direction, and the full fits are slow.
      if ((metric == Metric::diagonal && size > 6) || (metric != Metric::automatic && size > 40)) {
        continue;
      }
      const Fit fit =
          nuts(model, {.draws = metric == Metric::diagonal ? 4000 : 1000, .metric = metric});
      check_mean(fit["x"], 1);
      check_mean(square(matmul(fit["x"] - 1, direction)),
                 sum(matmul(covariance, direction) * direction));
      check_mean(square(take(fit["x"] - 1, 0, -1)), covariance[0][0]);
      const ChainInfo& chain = fit.run().chains[0];
      CHECK((chain.metric_rank == 0) == (metric == Metric::diagonal));
      if (metric == Metric::dense) {
        CHECK(near(tensor(chain.inverse_mass), diagonal(covariance), {0.01}));
      }
    }
  }
  const Fit round = nuts([](Model& m) { m.sample("x", Logistic(0, 1), {30}); }, {.chains = 1});
  CHECK(round.run().chains[0].metric_rank == 0);
}

TEST_CASE("hmc: takes a fixed number of steps, and gets known moments") {
  const auto model = [](Model& m) {
    const Tensor scale = m.sample("scale", Gamma(5, 5));
    m.sample("x", Normal(0, scale), {2});
  };
  const Fit fit = hmc(model, {.draws = 3000, .steps = 5});
  check_mean(fit["scale"], 1);
  check_mean(square(fit["x"]), 1.2);
  CHECK(max(fit.run().statistics["leapfrog_steps"]).item<int>() == 5);
  const Fit smooth = hmc(standard_normal, {.target_accept = 0.7, .steps = 1});
  CHECK(near(mean(smooth.run().statistics["accept_stat"]), smooth.run().chains[0].target_accept,
             {0, 0.1}));
  CHECK_ERROR(ValueError, hmc(model, {.steps = 0}), "hmc", "steps is 0");
}

TEST_CASE("hmc: a trajectory that meets NaN under a dense mass matrix leaves the next unharmed") {
  const Listener listener;
  const LogDensity density = [](std::span<const double> x, std::span<double> gradient) {
    const double gap = x[0] < -2.5 ? not_a_number : x[1] - x[0];
    gradient[0] = (9 * gap) - x[0];
    gradient[1] = -9 * gap;
    return -((x[0] * x[0]) + (9 * gap * gap)) / 2;
  };
  const Fit fit = hmc({density, 2}, {.draws = 2000, .steps = 3, .metric = Metric::dense});
  CHECK(fit.divergences() > 0);
  CHECK(all(isfinite(fit.run().statistics["energy"])).item<bool>());
  check_mean(fit["x"], 0.017637825486916735);  // of a normal cut off at -2.5
}
