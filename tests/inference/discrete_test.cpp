#include <credence/credence.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>

namespace {

// Against log_joint, summed over every assignment of the sites named.
double by_brute_force(const AnyModel& model, TensorMap values, const TensorMap& data,
                      const std::map<std::string, std::pair<Shape, int>>& sites) {
  int count = 1;
  for (const auto& [name, site] : sites) {
    for (std::int64_t i = 0; i < site.first.element_count(); ++i) count *= site.second;
  }
  std::vector<double> terms;
  for (int number = 0; number < count; ++number) {
    int rest = number;
    for (const auto& [name, site] : sites) {
      std::vector<double> digits(site.first.element_count());
      for (double& digit : digits) digit = std::exchange(rest, rest / site.second) % site.second;
      values.set(name, tensor(digits, site.first));
    }
    terms.push_back(log_joint(model, values, data).item<double>());
  }
  return logsumexp(tensor(terms)).item<double>();
}

// The model's one continuous site is "mu", of three real numbers.
void check_summed(const AnyModel& model, const TensorMap& data,
                  const std::map<std::string, std::pair<Shape, int>>& sites) {
  const Tensor mu = tensor({-1., 0.5, 2.});
  const auto exact = [&](const Tensor& at) {
    return by_brute_force(model, {{"mu", at}}, data, sites);
  };
  const Tensor direction = tensor({0.3, -0.7, 1.1});
  const double slope = (exact(mu + 1e-5 * direction) - exact(mu - 1e-5 * direction)) / 2e-5;
  for (const Backend backend : {Backend::automatic, Backend::interpreter}) {
    std::vector<double> gradient(3);
    const LogDensity density = compile(model, data, {backend}).log_density();
    CHECK(near(density(mu.data<double>(), gradient), exact(mu), {1e-12}));
    CHECK(near(vecdot(tensor(gradient), direction), slope, {1e-7, 1e-7}));
  }
}

Tensor means(Model& m) { return m.sample("mu", Normal(0, 3), {3}); }

void latent_classes(Model& m, const TensorMap& d) {
  const Tensor mu = means(m);
  const Tensor z = m.sample("z", Categorical::from_logits(mu / 2), {3});
  m.observe("y", Normal(take(take(mu, z), d["subject"]), 1), d["y"]);
}

const TensorMap& repeated_measures() {
  static const TensorMap data{{"subject", tensor({2, 0, 0, 1, 2})},
                              {"y", tensor({1., -2., 0., 3., 2.})}};
  return data;
}

}  // namespace

TEST_CASE("discrete: mixtures are summed out") {
  const Tensor y = tensor({{0.3, 1.}, {-2., 0.}, {2.5, 2.}});
  const Categorical weights(tensor({0.2, 0.3, 0.5}));
  check_summed(
      [&](Model& m) {
        const Tensor z = m.sample("z", weights, {3, 2});
        m.observe("y", Normal(take(means(m), z), 1 + z), y);
      },
      {}, {{"z", {{3, 2}, 3}}});
  // Rows of a table, through a product with one-hot vectors, and a full covariance for each class.
  check_summed(
      [&](Model& m) {
        const Tensor z = m.sample("z", weights, {3});
        const Tensor table = outer(means(m), tensor({1., -0.5}));
        const Tensor factors = reshape(arange(1., 4.), {3, 1, 1}) * tensor({{1., 0.}, {0.5, 1.}});
        m.observe("y", MultivariateNormalTriL(matmul(one_hot(z, 3), table), take(factors, z)), y);
        m.observe("columns", Normal(softplus(transpose(take(table, z))), 1), transpose(y));
      },
      {}, {{"z", {{3}, 3}}});
}

TEST_CASE("discrete: a change point, linked sites, and values that are ruled out") {
  check_summed(
      [](Model& m) {
        const Tensor mu = means(m);
        const Tensor at = m.parameter("at", Support::integers(0, 11));
        m.observe("y", Poisson(exp(where(arange(12) < at, mu[0], mu[1]))), arange(12));
      },
      {}, {{"at", {{}, 12}}});
  check_summed(
      [](Model& m) {
        const Tensor mu = means(m);
        const Tensor present = m.sample("present", Bernoulli::from_logits(mu[0]), {2});
        const Tensor count = m.sample("count", Poisson(2), {{2}, Support::integers(0, 3)});
        m.observe("seen", Binomial(count * present, sigmoid(mu[1])), tensor({0, 2}));
        m.observe("apart", Normal(mu[2] * m.sample("sign", Bernoulli(0.3)), 1), 1.5);
      },
      {}, {{"present", {{2}, 2}}, {"count", {{2}, 4}}, {"sign", {{}, 2}}});
}

TEST_CASE("discrete: an index in the data may change without a new trace") {
  check_summed(latent_classes, repeated_measures(), {{"z", {{3}, 3}}});
  int traces = 0;
  const CompiledModel model = compile(
      [&](Model& m, const TensorMap& d) {
        ++traces;
        latent_classes(m, d);
      },
      repeated_measures());
  TensorMap other = repeated_measures();
  other.set("subject", tensor({1, 1, 1, 0, 1}));
  std::vector<double> gradient(3);
  CHECK(
      near(model.bind(other).log_density()(std::vector{1., 2., 3.}, gradient),
           by_brute_force(latent_classes, {{"mu", tensor({1., 2., 3.})}}, other, {{"z", {{3}, 3}}}),
           {1e-12}));
  CHECK(traces == 1);
}

TEST_CASE("discrete: each log likelihood is given the other observations") {
  const TensorMap& data = repeated_measures();
  const Tensor mu = tensor({-1., 0.5, 2.});
  const Tensor got =
      log_likelihood(latent_classes, Fit::from_draws({{"mu", reshape(mu, {1, 1, 3})}}), data)["y"];
  const auto evidence_of = [&](const Tensor& rows) {
    return by_brute_force(latent_classes, {{"mu", mu}},
                          {{"subject", take(data["subject"], rows)}, {"y", take(data["y"], rows)}},
                          {{"z", {{3}, 3}}});
  };
  CHECK(near(got[0][0][0], evidence_of(arange(5)) - evidence_of(arange(1, 5)), {1e-12}));
  CHECK(near(got[0][0][3], evidence_of(arange(5)) - evidence_of(tensor({0, 1, 2, 4})), {1e-12}));
}

TEST_CASE("discrete: the fit has draws of the site, and of what is recorded from it") {
  // Nothing is seen, so the odds on presence are 0.3 (1 - p) to 0.7, with p uniform.
  const auto occupancy = [](Model& m) {
    const Tensor p = m.sample("p", Uniform(0, 1));
    const Tensor present = m.sample("present", Bernoulli(0.3), {2});
    m.observe("seen", Bernoulli(p * present), tensor({0, 1}));
    m.record("total", sum(present));
  };
  const Fit fit = nuts(occupancy);
  const double evidence = (0.7 / 2) + (0.3 / 6);
  check_mean(take(fit["present"], 0, -1), 0.3 / 6 / evidence);
  CHECK(all(take(fit["present"], 1, -1) == 1).item<bool>());
  CHECK(same(fit["total"], sum(fit["present"], -1)));
  CHECK(same(find_map(occupancy)["present"], tensor({0., 1.})));
  check_mean(take(posterior_predictive(occupancy, fit, Key(1))["seen"], 1, -1),
             ((0.7 / 3) + (0.3 / 12)) / evidence);
  const Tensor pointwise = log_likelihood(occupancy, fit)["seen"];
  CHECK(near(take(pointwise, 1, -1), log(0.3 * fit["p"]), {1e-12}));
  const Approximation tempered = smc(occupancy, {.chains = 16, .particles = 200}).approximation();
  CHECK(near(tempered.log_evidence, std::log(0.3 * evidence), {0, 4.5 * tempered.log_evidence_se}));
}

TEST_CASE("discrete: chains, trees and loops of sites are summed out in turn") {
  const auto given = [](const Tensor& mu, const Tensor& parent) {
    return Categorical::from_logits(take(outer(mu, tensor({1., 0., -0.5})), parent));
  };
  // Each site's parent, and then a second one or -1.
  using Parents = std::vector<std::pair<int, int>>;
  for (const Parents& parents :
       {Parents{{0, -1}, {1, -1}, {2, -1}, {3, -1}}, Parents{{0, -1}, {0, -1}, {1, -1}, {1, -1}},
        Parents{{0, -1}, {1, -1}, {0, -1}, {2, 3}}}) {
    const auto model = [&](Model& m) {
      const Tensor mu = means(m);
      std::vector<Tensor> z{m.sample("z0", Categorical::from_logits(mu))};
      for (const auto& [first, second] : parents) {
        const std::string name = std::to_string(z.size());
        z.push_back(
            m.sample("z" + name, given(mu, second < 0 ? z[first] : maximum(z[first], z[second]))));
        m.observe("y" + name, Normal(take(mu, z.back()), 1), 0.4 * first);
      }
    };
    std::map<std::string, std::pair<Shape, int>> sites;
    for (int i = 0; i < 5; ++i) sites["z" + std::to_string(i)] = {{}, 3};
    check_summed(model, {}, sites);
  }
  // Two series side by side, under one regime, with a move that has a probability of 0.
  const auto regimes = [](Model& m) {
    const Tensor mu = means(m);
    const Tensor regime = m.sample("regime", Bernoulli::from_logits(mu[0]));
    const Tensor first = m.sample("first", Bernoulli(0.3 + regime / 2), {2});
    const Tensor second = m.sample("second", Bernoulli(first * sigmoid(mu[1])));
    const Tensor third = m.sample("third", Bernoulli::from_logits(mu[2] * second - regime));
    m.observe("y", Normal(take(mu, second + third), 1), tensor({0.2, 1.5}));
  };
  check_summed(
      regimes, {},
      {{"regime", {{}, 2}}, {"first", {{2}, 2}}, {"second", {{2}, 2}}, {"third", {{2}, 2}}});
}

TEST_CASE("discrete: a site for each step is a hidden Markov model") {
  constexpr int steps = 120;
  const Tensor y = 2 * random_normal(Key(1), {steps});
  const Tensor moves = tensor({{0.8, 0.1, 0.1}, {0.2, 0.8, 0.}, {0.3, 0.3, 0.4}});
  const Categorical first(moves[0]);
  const auto by_sites = [&](Model& m) {
    const Tensor mu = means(m);
    Tensor state = 0;
    for (int t = 0; t < steps; ++t) {
      state = m.sample("z" + std::to_string(t), Categorical(take(moves, state)));
      m.observe("y" + std::to_string(t), Normal(take(mu, state), 1), y[t]);
    }
  };
  const Tensor mu = tensor({-1., 0.5, 2.});
  const auto chain = [&](const Tensor& at) {
    return HiddenMarkovModel(first, Categorical(moves), Normal(at, 1), steps);
  };
  const auto exact = [&](const Tensor& at) {
    return chain(at).log_prob(y) + sum(Normal(0, 3).log_prob(at));
  };
  const CompiledModel model = compile(by_sites);
  std::vector<double> gradient(3);
  CHECK(near(model.log_density()(mu.data<double>(), gradient), exact(mu), {1e-12}));
  CHECK(near(tensor(gradient), grad(exact)(mu), {1e-10}));

  constexpr int draws = 2000;
  Tensor counts = zeros({3});
  for (int i = 0; i < draws; ++i) {
    const TensorMap path = model.constrain(mu.data<double>(), Key(i));
    counts += path["z60"] == arange(3);
    REQUIRE(!(path["z60"] == 1 && path["z61"] == 2).item<bool>());
  }
  CHECK(near(counts / draws, chain(mu).posterior_marginals(y)[60],
             {0, 4.5 * 0.5 / std::sqrt(draws)}));
  const Tensor without = chain(mu).observed_where(arange(steps) != 60).log_prob(y);
  const TensorMap pointwise =
      log_likelihood(by_sites, Fit::from_draws({{"mu", reshape(mu, {1, 1, 3})}}));
  CHECK(near(pointwise["y60"][0][0], chain(mu).log_prob(y) - without, {1e-10}));
}

TEST_CASE("discrete: a model with no continuous site gets exact, independent draws") {
  const auto lawn = [](Model& m, const TensorMap& d) {
    const Tensor cloudy = m.sample("cloudy", Bernoulli(0.5));
    const Tensor sprinkler = m.sample("sprinkler", Bernoulli(0.5 - 0.4 * cloudy));
    const Tensor rain = m.sample("rain", Bernoulli(0.2 + 0.6 * cloudy));
    m.observe("wet", Bernoulli(d["reach"] * (1 - pow(0.1, sprinkler + rain))), 1);
  };
  const CompiledModel model = compile(lawn, {{"reach", 1.0}});
  const Fit fit = nuts(model, {.draws = 5000, .seed = 1});
  check_mean(fit["rain"], 0.4581 / 0.6471);
  check_mean(fit["rain"] * fit["sprinkler"], 0.0891 / 0.6471);
  CHECK(near(fit.run().statistics["log_density"][0][0], std::log(0.6471), {1e-12}));
  CHECK(fit.summary().warnings.empty());
  const ScratchFolder folder;
  fit.write_report(folder.path() + "/report.html");
  fit.write_stan_csv(folder.path());
  nuts(model, {.draws = 10, .seed = 1}).save(folder.path() + "/fit");
  CHECK(
      same(resume(model, Fit::load(folder.path() + "/fit"), {.draws = 4990})["rain"], fit["rain"]));
  CHECK(near(log_likelihood(lawn, fit, {{"reach", 1.0}})["wet"][1][2], std::log(0.6471), {1e-12}));
  CHECK_ERROR(ValueError, nuts(model.bind({{"reach", 0.0}})), "probability 0", "'wet'");
  CHECK_ERROR(ValueError, nuts(model, {.init = {{"rain", 1}}}), "no initial values");
}

TEST_CASE("discrete: what cannot be summed out says what to write") {
  const auto observing = [](const std::function<Tensor(const Tensor&)>& f) {
    compile([&](Model& m) {
      const Tensor mean = f(m.sample("z", Bernoulli(0.5), {4}));
      m.observe("y", Normal(mean, 1), zeros(mean.shape()));
    });
  };
  for (const auto& coupling : std::vector<std::function<Tensor(const Tensor&)>>{
           [](const Tensor& z) { return cumsum(z); }, [](const Tensor& z) { return sum(z); },
           [](const Tensor& z) { return z + flip(z); },
           [](const Tensor& z) { return slice(z, 1, 4) - slice(z, 0, 3); },
           [](const Tensor& z) { return matvec(ones({4, 4}), z); },
           [](const Tensor& z) { return take(z, z); }, [](const Tensor& z) { return sort(z); },
           [](const Tensor& z) { return outer(z, z); }}) {
    CHECK_ERROR(TypeError, observing(coupling), "'z'", "'y'", "HiddenMarkovModel", "logsumexp");
  }
  CHECK_ERROR(TypeError, compile([](Model& m) { m.sample("k", Poisson(1)); }), "'k'",
              "Support::integers");
  CHECK_ERROR(TypeError, compile([](Model& m) { m.sample("k", Multinomial(3, ones({2}) / 2)); }),
              "'k'", "Categorical");
  CHECK_ERROR(TypeError, compile([](Model& m) {
                m.sample("u", Uniform(0, 1 + m.sample("k", Bernoulli(0.5))));
              }),
              "'k'", "'u'", "support");
  CHECK_ERROR(TypeError, compile([](Model& m) {
                m.sample("many", Bernoulli(0.2 + m.sample("two", Bernoulli(0.5), {2}) / 2), {3, 2});
              }),
              "'two'", "'many'", "size");
  const auto all_tied = [](Model& m) {
    Tensor total = 0;
    for (int i = 0; i < 50; ++i) total += m.sample("z" + std::to_string(i), Bernoulli(0.5));
    m.observe("y", Normal(total, 1), 0.0);
  };
  CHECK_ERROR(TypeError, compile(all_tied), "'z0'", "cases", "10000");

  // The same code is fine or not by its data, so new data is judged anew.
  const auto paired = [](Model& m, const TensorMap& d) {
    const Tensor z = m.sample("z", Bernoulli(0.5), {2});
    m.observe("y", Normal(z + take(z, d["other"]), m.sample("s", HalfNormal(1))), ones({2}));
  };
  const CompiledModel model = compile(paired, {{"other", tensor({0, 1})}});
  CHECK_ERROR(TypeError, model.bind({{"other", tensor({1, 0})}}), "'z'");
}
