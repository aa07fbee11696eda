#include <tests/support/conjugate.hpp>
#include <tests/support/draws.hpp>

namespace {

// The whitened draws have the standard normal's first and second moments.
void check_normal(const Tensor& draws, const Tensor& centre, const Tensor& covariance) {
  const Tensor z = matvec(inv(cholesky(covariance)), draws - centre);
  check_mean(z, 0);
  check_mean(outer(z, z), eye(centre.size()));
}

// Three successes in twenty, on a Beta(2, 2) prior.
void coin(Model& m) { m.observe("k", Binomial(20, m.sample("p", Beta(2, 2))), 3); }

double coin_evidence() { return BetaBinomial(20, 2, 2).log_prob(3).item<double>(); }

}  // namespace

TEST_CASE("find_map: closed forms, with and without the Jacobian") {
  const Conjugate model;
  const MapEstimate found = find_map(model);
  CHECK(found.summary.converged);
  CHECK(near(found["w"], model.centre, {0, 1e-6}));
  CHECK(near(found.log_density, log_joint(model, {{"w", model.centre}}), {1e-10}));
  CHECK(near(find_map(coin)["p"], 4.0 / 22, {1e-6}));
  CHECK(near(find_map(coin, {.jacobian = true})["p"], 5.0 / 24, {1e-6}));
  CHECK_ERROR(ValueError, find_map(coin, {.starts = 0}), "find_map", "starts");
}

TEST_CASE("find_map: a density without a mode is reported") {
  const Listener heard;
  const auto funnel = [](Model& m) { m.sample("x", Normal(0, m.sample("s", HalfNormal(1))), {5}); };
  CHECK_FALSE(find_map(funnel).summary.converged);
  CHECK(mentions(heard.warnings, {"did not converge"}));
}

TEST_CASE("laplace: exact for a normal posterior") {
  const Conjugate model;
  const Fit fit = laplace(model);
  check_normal(fit["w"], model.centre, model.covariance);
  CHECK(near(fit.approximation().log_evidence, model.log_evidence, {0, 1e-6}));
  CHECK(near(fit.approximation().elbo, model.log_evidence, {0, 1e-6}));
  CHECK(fit.summary().warnings.empty());
  CHECK(std::isnan(fit.summary()["w[0]"].rhat));
}

TEST_CASE("laplace: scales that differ by twelve orders, and a flat direction") {
  const Tensor scale = tensor({1e-6, 1., 1e6});
  const Fit fit = laplace([&](Model& m) { m.sample("x", Normal(3 * scale, scale)); });
  check_normal(fit["x"] / scale, full({3}, 3), eye(3));
  const auto unidentified = [](Model& m) {
    const Tensor a = m.parameter("a");
    m.observe("y", Normal(a + m.parameter("b"), 1), 2);
  };
  CHECK_ERROR(ValueError, laplace(unidentified), "laplace", "'b'", "unidentified");
}

TEST_CASE("advi: the best normal of each family") {
  const Conjugate model;
  const Listener quiet;
  const Fit full = advi(model, {.family = VariationalFamily::full_rank});
  check_normal(full["w"], model.centre, model.covariance);
  CHECK(full.approximation().converged);
  CHECK(near(full.approximation().elbo, model.log_evidence, {0, 1e-3}));
  const Fit diagonal_only = advi(model);
  check_normal(diagonal_only["w"], model.centre, diag(1 / diagonal(model.precision)));
  CHECK(diagonal_only.approximation().converged);
  CHECK(diagonal_only.approximation().pareto_k > full.approximation().pareto_k);
  CHECK_FALSE(advi(model, {.max_iterations = 2}).approximation().converged);
  CHECK(mentions(quiet.warnings, {"advi did not converge"}));
}

TEST_CASE("advi: a skewed posterior, whose best normal is known") {
  // For log x with x from Gamma(a, b), it has variance 1 / a and mean log(a / b) - 1 / (2 a).
  const Fit fit = advi([](Model& m) { m.sample("x", Gamma(2, 3)); }, {.tolerance = 1e-5});
  check_normal(expand_dims(log(fit["x"]), -1), tensor({std::log(2.0 / 3) - 0.25}), eye(1) / 2);
}

TEST_CASE("approximations: Pareto k tells of one that is too narrow") {
  const auto ridge = [](Model& m) {
    m.sample("b", Normal(m.sample("a", Normal(0, 1), {4}), 0.02));
  };
  const Listener heard;
  const Fit fit = advi(ridge);
  CHECK(fit.approximation().pareto_k > 0.7);
  CHECK(mentions(heard.warnings, {"Pareto k", "nuts"}));
  CHECK(mentions(to_string(fit.summary()), {"Pareto k"}));
}

TEST_CASE("pathfinder: conjugate posteriors") {
  const Conjugate model;
  const Fit fit = pathfinder(model);
  check_normal(fit["w"], model.centre, model.covariance);
  CHECK(fit.approximation().pareto_k < 0.7);
  const Fit chance = pathfinder(coin);
  check_mean(chance["p"], 5.0 / 24);
  for (const auto& [each, wanted] : {std::pair(fit.approximation(), model.log_evidence),
                                     {chance.approximation(), coin_evidence()}}) {
    CHECK(near(each.log_evidence, wanted, {0, (4.5 * each.log_evidence_se) + 1e-9}));
    CHECK(each.log_evidence_se < 0.02);
  }
}

TEST_CASE("smc: the evidence and the posterior of conjugate models") {
  const Conjugate model;
  const SmcOptions options{.chains = 16, .particles = 250};
  const Fit fit = smc(model, options);
  check_normal(fit["w"], model.centre, model.covariance);
  const Fit chance = smc(coin, options);
  check_mean(chance["p"], 5.0 / 24);
  for (const auto& [each, wanted] : {std::pair(fit.approximation(), model.log_evidence),
                                     {chance.approximation(), coin_evidence()}}) {
    CHECK(near(each.log_evidence, wanted, {0, 4.5 * each.log_evidence_se}));
    CHECK(each.log_evidence_se < 0.08);
  }
}

TEST_CASE("smc: two modes get their shares") {
  // The likelihood is the same at x and -x, so the prior's odds there decide.
  const auto mirrored = [](Model& m) {
    m.observe("y", Normal(abs(m.sample("x", Normal(0.5, 2))), 0.05), 3);
  };
  const Tensor shares = mean(smc(mirrored, {.chains = 12, .particles = 300})["x"] > 0, 1);
  CHECK(
      near(mean(shares), sigmoid(0.75), {0, 4.5 * stddev(shares).item<double>() / std::sqrt(11)}));
  CHECK(min(shares).item<double>() > 0.4);
  CHECK_ERROR(ValueError, smc([](Model& m) { m.observe("y", Normal(m.parameter("a"), 1), 0); }),
              "smc", "'a'", "flat prior");
}

TEST_CASE("approximations: the seed decides the draws, whatever the threads") {
  const CompiledModel model = compile(Conjugate());
  const Listener quiet;
  const auto all_of = [&](int threads, std::uint64_t seed) {
    const ThreadLimit limit(threads);
    return concatenate({laplace(model, {.draws = 50, .seed = seed})["w"],
                        pathfinder(model, {.draws = 50, .seed = seed})["w"],
                        advi(model, {.draws = 50, .seed = seed})["w"],
                        smc(model, {.chains = 2, .particles = 50, .seed = seed})["w"]});
  };
  CHECK(same(all_of(1, 1), all_of(3, 1)));
  CHECK(all(all_of(1, 1) != all_of(1, 2)).item<bool>());
}
