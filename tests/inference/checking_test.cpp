#include <credence/credence.hpp>
#include <sstream>
#include <tests/support/conjugate.hpp>
#include <tests/support/testing.hpp>

namespace {

// Of each element of a centred normal vector, given those in other groups.
Normal given_other_groups(const Tensor& covariance, const Tensor& y, const Tensor& groups) {
  std::vector<Tensor> means;
  std::vector<Tensor> variances;
  for (std::int64_t i = 0; i < y.size(); ++i) {
    const Tensor others = groups != groups[i];
    const Tensor among = where(expand_dims(others, 1) && others, covariance, eye(y.size()));
    const Tensor across = where(others, covariance[i], 0);
    const Tensor weights = matvec(inv(among), across);
    means.push_back(sum(weights * y));
    variances.push_back(covariance[i][i] - sum(weights * across));
  }
  return {stack(means), sqrt(stack(variances))};
}

Fit short_refit(const CompiledModel& model, std::uint64_t seed) {
  return nuts(model, {.chains = 2, .warmup = 200, .draws = 2000, .seed = seed, .progress = false});
}

Elpd elpd_of_densities(const Tensor& densities) {
  return {.method = "loo", .elpd = sum(log(densities)).item<double>(), .pointwise = log(densities)};
}

}  // namespace

TEST_CASE("checking: highest-density intervals and quantiles, along any axes") {
  const Tensor grid = (arange(20000) + 0.5) / 20000;
  const Tensor draws = stack({Exponential(1).quantile(grid), Normal(3, 2).quantile(grid)});
  CHECK(near(hdi(draws, 0.9, 1), tensor({{0., std::log(10.)}, {3 - 3.289707, 3 + 3.289707}}),
             {0, 2e-3}));
  CHECK(same(hdi(reshape(transpose(draws), {4, 5000, 2})), hdi(draws, 0.9, -1)));
  CHECK(same(hdi(tensor({{5, 1}, {2, 9}}), 1), tensor({1., 9.})));
  CHECK(near(quantiles(reshape(arange(12), {2, 3, 2}), {0, 0.5}, {0, 2}),
             tensor({{0., 3.5}, {2., 5.5}, {4., 7.5}})));
  CHECK(all(isnan(hdi(tensor({{1., not_a_number}})))).item<bool>());
  CHECK_ERROR(ValueError, hdi(draws, 90), "hdi", "90");
  CHECK_ERROR(ShapeError, hdi(grid), "hdi");
  CHECK_ERROR(ShapeError, hdi(zeros({4, 0})), "none to pool");
}

TEST_CASE("checking: Bayesian R2 follows its definition, without the masked rows") {
  const Conjugate line;
  const Fit fit = line.exact_fit();
  const Tensor means = matmul(fit["w"], transpose(line.x));
  const auto spread = [](const Tensor& x) { return var(x, -1, {.ddof = 1}); };
  CHECK(near(bayes_r2(line, fit), spread(means) / (spread(means) + 0.25), {1e-12}));
  CHECK(near(bayes_r2(means, line.y), spread(means) / (spread(means) + spread(line.y - means)),
             {1e-12}));

  const Tensor kept = arange(30) < 20;
  const auto binary = [&](Model& m) {
    const Tensor logits = matvec(line.x, m.sample("w", Normal(0, 1), {3}));
    m.observe("y", Bernoulli::from_logits(logits), line.y > 0, {.mask = kept});
    m.observe("other", Normal(0, 1), 0.);
  };
  const Tensor first = slice(means, 0, 20, {.axis = 2});
  const Tensor p = sigmoid(first);
  CHECK(near(bayes_r2(binary, fit, {}, "y"), spread(p) / (spread(p) + mean(p * (1 - p), -1)),
             {1e-10}));
  CHECK(near(bayes_r2(means, where(kept, line.y, not_a_number)),
             bayes_r2(first, slice(line.y, 0, 20)), {1e-12}));
  CHECK_ERROR(ValueError, bayes_r2(binary, fit), "'y', 'other'");
  CHECK_ERROR(ShapeError, bayes_r2(means, zeros({29})), "[29]");
}

TEST_CASE("checking: LOO-PIT is the exact leave-one-out cdf, and uniform for counts too") {
  const Conjugate line;
  const Tensor exact = given_other_groups(line.marginal_covariance, line.y, arange(30)).cdf(line.y);
  CHECK(near(loo_pit(line, line.exact_fit(), Key(1))["y"], exact, {0, 0.04}));  // 4 errors of 0.01

  const Tensor y = Poisson(0.7).sample(Key(2), {500});
  const auto counts = [&](Model& m) {
    m.observe("y", Poisson(m.sample("rate", Gamma(1, 1))), y, {.mask = arange(500) > 0});
  };
  const Fit fit = Fit::from_draws({{"rate", Gamma(1 + sum(y), 500).sample(Key(3), {2, 250})}});
  const Tensor transforms = loo_pit(counts, fit, Key(4))["y"];
  CHECK(isnan(transforms[0]).item<bool>());
  CHECK(stats::ks_test(slice(transforms, 1, 500), Uniform(0, 1)).p_value > 1e-3);
}

TEST_CASE("checking: stacking finds the best mixture, inside or on the boundary") {
  // Of 3 rows that favour a and 1 that favours b, the best weight of a solves
  // 3 / (1 + 8 w) = 1 / (9 - 8 w).
  const Elpd a = elpd_of_densities(tensor({9., 9., 9., 1.}));
  const Elpd b = elpd_of_densities(tensor({1., 1., 1., 9.}));
  const Elpd poor = elpd_of_densities(tensor({2., 2., 2., 1.}));
  const Comparison ranking = compare({{"b", b}, {"poor", poor}, {"a", a}});
  CHECK(near(tensor({ranking.rows[0].weight, ranking.rows[1].weight, ranking.rows[2].weight}),
             tensor({26. / 32, 6. / 32, 0.}), {0, 1e-6}));
  CHECK(near(compare({{"a", a}, {"b", b}, {"copy", a}}).rows[1].weight, 13. / 32, {0, 1e-6}));
  CHECK(compare({{"a", a}}).rows[0].weight == 1);
  Elpd far = a;
  far.pointwise = a.pointwise - 5000;
  far.elpd -= 20000;
  CHECK(near(compare({{"a", a}, {"far", far}}).rows[0].weight, 1, {0, 1e-8}));
}

TEST_CASE("checking: kfold agrees with exact cross-validation, by row and by group") {
  const Tensor group = floor(arange(12) / 3);
  const Tensor y = take(tensor({0.5, -0.5, 0.2, 1.}), group) + random_normal(Key(1), {12});
  const Tensor covariance = 1 + (0.25 * (expand_dims(group, 1) == group)) + eye(12);
  int traces = 0;
  const auto model = [&](Model& m, const TensorMap& data) {
    CHECK(data.names() == std::vector<std::string>{"y"});
    ++traces;
    const Tensor effects = m.sample("mu", Normal(0, 1)) + (0.5 * m.sample("z", Normal(0, 1), {4}));
    m.observe("y", Normal(take(effects, group), 1), data["y"]);
  };
  int traces_at_fit = 0;
  const FitFunction refit = [&](const CompiledModel& compiled, std::uint64_t seed) {
    if (traces_at_fit > 0) CHECK(traces == traces_at_fit + 1);  // only to score the last fold
    traces_at_fit = traces;
    return short_refit(compiled, seed);
  };
  const Elpd by_group = kfold(model, {{"y", y}}, {.groups = group, .fit = refit});
  const Tensor exact = given_other_groups(covariance, y, group).log_prob(y);
  CHECK(near(by_group.pointwise, exact, {0, 0.1}));
  CHECK(near(by_group.se,
             2 * sqrt(var(sum(reshape(by_group.pointwise, {4, 3}), 1), 0, {.ddof = 1})), {1e-12}));

  const auto by_hand = [&](Model& m) {
    const Tensor effects = m.sample("mu", Normal(0, 1)) + (0.5 * m.sample("z", Normal(0, 1), {4}));
    m.log_likelihood("y", Normal(take(effects, group), 1).log_prob(y));
  };
  const Elpd by_row = kfold(by_hand, {.folds = 12, .fit = short_refit});
  CHECK(
      near(by_row.pointwise, given_other_groups(covariance, y, arange(12)).log_prob(y), {0, 0.1}));
  CHECK_ERROR(ValueError, compare({{"a", by_group}, {"b", by_row}}), "kfold by group");
  CHECK_ERROR(ValueError, kfold(by_hand, {.folds = 5, .groups = group}), "5", "groups, which is 4");
  CHECK_ERROR(ShapeError, kfold(by_hand, {.groups = zeros({11})}), "[11]", "[12]");
  CHECK_ERROR(ValueError, kfold(by_hand, {.sites = {"x"}}), "'x'");
}

TEST_CASE(
    "checking: kfold keeps a model's mask, and a discrete site learns nothing from its fold") {
  const Tensor y = tensor({1., 1., not_a_number, -0.2});
  const auto model = [&](Model& m) {
    m.sample("unused", Normal(0, 1));
    m.observe("y", Normal((2 * m.sample("side", Bernoulli(0.5))) - 1, 1), y, {.mask = !isnan(y)});
  };
  const Elpd estimate =
      kfold(model, {.groups = tensor({0., 0., not_a_number, 1.}), .fit = short_refit});
  const auto predictive = [](double log_odds, double x) {
    return log((sigmoid(Tensor(log_odds)) * Normal(1, 1).prob(x)) +
               (sigmoid(Tensor(-log_odds)) * Normal(-1, 1).prob(x)));
  };
  CHECK(near(estimate.pointwise,
             stack({predictive(-0.4, 1), predictive(-0.4, 1), predictive(4, -0.2)}), {0, 0.06}));
}

TEST_CASE("checking: reloo refits where Pareto k is high") {
  const Tensor x = tensor({0.1, -0.2, 0.3, 0.1, 20.});
  const Tensor y = tensor({0.3, -0.5, 0.1, 0.9, 4.});
  const auto model = [&](Model& m) {
    m.observe("y", Normal(m.sample("b", Normal(0, 2)) * x, 1), y);
  };
  const Fit fit = nuts(model, {.seed = 1});
  const Elpd rough = loo(model, fit);
  REQUIRE(rough.pareto_k[4].item<double>() > 0.7);
  const Elpd mended = reloo(model, fit);
  const Tensor covariance = (4 * expand_dims(x, 1) * x) + eye(5);
  CHECK(near(mended.pointwise, given_other_groups(covariance, y, arange(5)).log_prob(y), {0, 0.2}));
  CHECK(same(slice(mended.pointwise, 0, 4), slice(rough.pointwise, 0, 4)));
  CHECK(mended.warnings.empty());
  CHECK(near(mended.elpd + mended.effective_parameters, rough.elpd + rough.effective_parameters));
  CHECK_ERROR(ValueError, reloo(model, fit, {}, {.most_refits = 0}), "1 observations", "kfold");
}

TEST_CASE("checking: power scaling measures the shift that a normal model has in closed form") {
  const Tensor grid = reshape((arange(20000) + 0.5) / 20000, {1, 20000});
  const auto judge = [&](double prior_scale, double y, double noise) {
    const auto posterior = [&](double prior_power, double data_power) {
      const double from_data = data_power / (noise * noise);
      const double precision = (prior_power / (prior_scale * prior_scale)) + from_data;
      return Normal(y * from_data / precision, 1 / std::sqrt(precision));
    };
    const Tensor x = posterior(1, 1).quantile(grid);
    // The distance between exact distribution functions, over the range of the draws.
    const auto distance = [&](const Normal& scaled) {
      const Tensor points = linspace(min(x).item<double>(), max(x).item<double>(), 2001);
      const auto between = [](const Tensor& p, const Tensor& q) {
        return sqrt(sum((p * log(2 * p / (p + q))) + (q * log(2 * q / (p + q)))) / sum(p + q) /
                    std::log(2.));
      };
      const Tensor p = posterior(1, 1).cdf(points);
      return maximum(between(p, scaled.cdf(points)), between(1 - p, 1 - scaled.cdf(points)));
    };
    const auto model = [&](Model& m) {
      m.observe("y", Normal(m.sample("x", Normal(0, prior_scale)), noise), y);
    };
    const SensitivityRow row = prior_sensitivity(model, Fit::from_draws({{"x", x}}))["x"];
    const double step = 2 * std::log2(1.01);
    CHECK(near(row.prior, (distance(posterior(1.01, 1)) + distance(posterior(1 / 1.01, 1))) / step,
               {0.02}));
    CHECK(near(row.likelihood,
               (distance(posterior(1, 1.01)) + distance(posterior(1, 1 / 1.01))) / step, {0.02}));
    return row.diagnosis;
  };
  CHECK(judge(1, 5, 1) == "prior-data conflict");
  CHECK(judge(1, 1, 10) == "strong prior or weak likelihood");
  CHECK(judge(10, 1, 1).empty());
}

TEST_CASE("checking: power scaling leaves out the priors of group effects, centred or not") {
  const auto model = [](Model& m) {
    const Tensor scale = m.sample("scale", HalfNormal(1));
    const Tensor b = m.sample("b", Normal(0, 1), {3});
    const Tensor centred = m.sample("centred", Normal(0, scale), {3});
    const Tensor z = m.sample("z", Normal(0, 1), {3});
    const Tensor intercept = m.sample("intercept", Normal(-mean(b), 1));
    const Tensor rest = m.parameter("flat") + m.sample("side", Bernoulli(0.5));
    m.observe("y",
              Normal(intercept + b + centred + (m.sample("spread", HalfNormal(1)) * z) + rest, 1),
              zeros({3}));
  };
  const Tensor noise = random_normal(Key(1), {2, 200, 3});
  const Fit fit = Fit::from_draws({{"scale", exp(take(noise, 0, 2))},
                                   {"b", noise},
                                   {"spread", ones({2, 200})},
                                   {"intercept", take(noise, 2, 2)},
                                   {"side", zeros({2, 200})},
                                   {"centred", noise},
                                   {"z", noise},
                                   {"flat", take(noise, 1, 2)}});
  const Sensitivity found = prior_sensitivity(model, fit, {}, {.sites = {"b"}});
  CHECK(found.priors == std::vector<std::string>{"scale", "b", "intercept", "spread"});
  CHECK(mentions((std::ostringstream() << found).str(),
                 {"b[2]", "Priors scaled: scale, b, intercept"}));
  CHECK_ERROR(ValueError, prior_sensitivity(model, fit, {}, {.priors = {"y"}}), "'y'");
}
