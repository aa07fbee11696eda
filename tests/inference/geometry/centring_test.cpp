#include <credence/credence.hpp>
#include <credence/inference/model/centring/coordinates.hpp>
#include <tests/support/draws.hpp>

namespace {

using detail::ChainCoordinates;
using detail::Vector;

Tensor tensor_of(const Vector& x) { return tensor(std::vector(x.begin(), x.end())); }

const Tensor& school_effects() {
  static const Tensor y = tensor({28., 8., -3., 7., -1., 1., 18., 12.});
  return y;
}

void centred_schools(Model& m) {
  const Tensor mu = m.sample("mu", Normal(0, 5));
  const Tensor theta = m.sample("theta", Normal(mu, m.sample("tau", HalfCauchy(5))), {8});
  m.observe("y", Normal(theta, tensor({15., 10., 16., 11., 9., 11., 10., 18.})), school_effects());
}

// It declares the site "z" last, and gives effects that are laid out as that site is.
using Spelling = std::function<Tensor(Model& m, const Tensor& mu, const Tensor& tau)>;

Tensor standard(Model& m, const Shape& shape) { return m.sample("z", Normal(0, 1), shape); }

Tensor factor_of(const Tensor& tau) { return cholesky(tau * eye(3) + 0.5); }

// Those whose prior is normal, so that normal observations give a normal conditional.
std::map<std::string, Spelling> normal_spellings() {
  using T = const Tensor&;
  return {
      {"centred", [](Model& m, T mu, T tau) { return m.sample("z", Normal(mu, tau), {6}); }},
      {"offset", [](Model& m, T mu, T tau) { return mu - m.sample("z", Normal(1, tau), {2, 3}); }},
      {"non-centred",
       [](Model& m, T mu, T tau) { return (standard(m, {6}) / tau - mu) * arange(1, 7); }},
      {"by rows",
       [](Model& m, T mu, T tau) {
         const Tensor z = m.sample("z", Normal(2, 3), {3});
         return stack({mu + tau * z[0], mu + tau * z[1], mu + tau * z[2]});
       }},
      {"log-normal",
       [](Model& m, T mu, T tau) { return log(m.sample("z", LogNormal(mu, tau), {6})); }},
      {"multivariate",
       [](Model& m, T mu, T tau) {
         return 2 * m.sample("z", MultivariateNormal(mu * arange(3), tau * eye(3) + 0.5), {2, 3});
       }},
      {"a factor",
       [](Model& m, T mu, T tau) { return mu + matvec(factor_of(tau), standard(m, {3})); }},
      {"a factor for rows",
       [](Model& m, T mu, T tau) {
         return mu + tau * matvec(factor_of(tau), tau * standard(m, {2, 3}));
       }},
      {"a factor for each row",
       [](Model& m, T mu, T tau) {
         return mu + matvec(stack({factor_of(tau), factor_of(2 * tau)}), standard(m, {2, 3}));
       }},
      {"a factor for columns",
       [](Model& m, T mu, T tau) {
         return transpose(mu * arange(3) + transpose(matmul(factor_of(tau), standard(m, {3, 2}))));
       }},
      {"a walk", [](Model& m, T mu, T tau) { return mu + tau * cumsum(standard(m, {6})); }},
      {"walks down columns", [](Model& m, T mu, T tau) {
         return cumsum(m.sample("z", Normal(mu, tau), {3, 2}), 0) + mu;
       }}};
}

std::map<std::string, Spelling> other_spellings() {
  using T = const Tensor&;
  const auto logged = [](Model& m, DistributionRef prior) {
    return log(m.sample("z", prior, {4}));
  };
  return {
      {"Student", [](Model& m, T mu, T tau) { return m.sample("z", StudentT(3, mu, tau), {4}); }},
      {"Cauchy", [](Model& m, T mu, T tau) { return m.sample("z", Cauchy(mu, tau), {4}); }},
      {"Laplace", [](Model& m, T mu, T tau) { return m.sample("z", Laplace(mu, tau), {4}); }},
      {"logistic", [](Model& m, T mu, T tau) { return m.sample("z", Logistic(mu, tau), {4}); }},
      {"half normal", [=](Model& m, T, T tau) { return logged(m, HalfNormal(tau)); }},
      {"half Cauchy", [=](Model& m, T, T tau) { return logged(m, HalfCauchy(tau)); }},
      {"half Student", [=](Model& m, T, T tau) { return logged(m, HalfStudentT(4, tau)); }},
      {"exponential", [=](Model& m, T, T tau) { return logged(m, Exponential(tau)); }},
      {"gamma", [=](Model& m, T mu, T tau) { return logged(m, Gamma(exp(mu), tau)); }},
      {"multivariate Student", [](Model& m, T mu, T tau) {
         return m.sample("z", MultivariateStudentT(4, mu * ones({3}), factor_of(tau)), {2, 3});
       }}};
}

// With the pseudo-observations set to the model's real ones.
void check_coordinates(const Spelling& spelling, bool is_normal) {
  const auto observed = [](std::int64_t count) {
    return std::pair(linspace(0.5, 3, count), linspace(-1, 2, count));
  };
  const CompiledModel model = compile(
      [&](Model& m) {
        const Tensor mu = m.parameter("mu");
        const Tensor effects =
            m.record("effects", flatten(spelling(m, mu, m.sample("tau", HalfNormal(1)))));
        const auto [precision, shift] = observed(effects.size());
        m.factor("y", shift * effects - 0.5 * precision * square(effects));
      },
      {}, {Backend::interpreter});
  const std::int64_t size = model.dimension();
  REQUIRE(model.impl().centring);
  REQUIRE(model.impl().centring->size == size - 2);
  ChainCoordinates coordinates(model.log_density(), size, &*model.impl().centring, {});
  const auto [precision, shift] = observed(size - 2);
  coordinates.observations =
      detail::vector_of(concatenate({precision, shift}).data<double>()).reshaped(size - 2, 2);

  const Vector u = detail::vector_of(random_normal(Key(1), {size}).data<double>());
  Vector gradient(size);
  std::vector<Tensor> columns;
  std::vector<double> differences;
  for (std::int64_t i = 0; i < size; ++i) {
    const auto at = [&](double step) {
      const Vector moved = u + (step * Vector::Unit(size, i));
      const double value =
          coordinates.log_density(detail::span_of(moved), detail::span_of(gradient));
      return std::pair(value, tensor_of(coordinates.point()));
    };
    differences.push_back((at(1e-6).first - at(-1e-6).first) / 2e-6);
    columns.push_back((at(1e-6).second - at(-1e-6).second) / 2e-6);
  }
  coordinates.log_density(detail::span_of(u), detail::span_of(gradient));
  CHECK(near(tensor_of(gradient), tensor(differences), {1e-6, 1e-6}));
  CHECK(near(coordinates.move_to(detail::span_of(u)), slogdet(stack(columns)).log_abs_det,
             {0, 1e-6}));
  if (is_normal) {
    CHECK(near(tensor_of(gradient.tail(size - 2)), tensor_of(-u.tail(size - 2)), {0, 1e-11}));
  }

  ChainCoordinates::Description found;
  coordinates.describe(coordinates.point().data(), gradient.data(), found);
  const Tensor effects = model.constrain(detail::span_of(coordinates.point()))["effects"];
  CHECK(near(tensor_of(found.position), tensor_of(u), {0, 1e-11}));
  CHECK(near(tensor_of(found.effects), effects, {0, 1e-11}));
  CHECK(near(tensor_of(found.slopes), shift - precision * effects, {0, 1e-10}));
}

std::vector<std::string> hierarchical_sites(const AnyModel& model) {
  const CompiledModel compiled = compile(model, {}, {Backend::interpreter});
  if (!compiled.impl().centring) return {};
  std::vector<std::string> names;
  for (const auto& site : compiled.impl().centring->sites) names.push_back(site.first);
  return names;
}

}  // namespace

TEST_CASE("centring: each form is a change of variables, and whitens a normal conditional") {
  for (const bool is_normal : {true, false}) {
    for (const auto& spelling : is_normal ? normal_spellings() : other_spellings()) {
      CAPTURE(spelling.first);
      check_coordinates(spelling.second, is_normal);
    }
  }
}

TEST_CASE("centring: sites are found in any order, and never depend on each other both ways") {
  using Names = std::vector<std::string>;
  const auto observe = [](Model& m, const Tensor& mean) {
    m.observe("y", Normal(mean, 1), ones(mean.shape()));
  };
  CHECK(hierarchical_sites([&](Model& m) {
          const Tensor z = standard(m, {3});
          observe(m, m.sample("mu", Normal(0, 1)) +
                         exp(m.sample("v", Normal(0, 1))) * z[tensor({0, 0, 2, 1})]);
        }) == Names{"z"});
  CHECK(hierarchical_sites([&](Model& m) {
          const Tensor z = standard(m, {3});
          observe(m, z * m.sample("w", Normal(0, 1), {3}));
        }) == Names{"w"});
  CHECK(hierarchical_sites([&](Model& m) {
          const Tensor slopes = m.sample("slopes", Normal(0, 1), {2});
          observe(m, m.sample("mu", Normal(0, 1)) + matmul(ones({2, 2}), slopes));
        }).empty());
  CHECK(hierarchical_sites([&](Model& m) {
          const Tensor tau = m.sample("tau", HalfNormal(1));
          observe(m, m.sample("x", Normal(0, tau + m.sample("k", Bernoulli(0.5)))));
        }).empty());
}

TEST_CASE("centring: the centred eight schools have their exact posterior, and the fit says how") {
  const CompiledModel model = compile(centred_schools);
  const Fit fit = nuts(model, {.draws = 2000, .seed = 1});
  // By quadrature over tau, with mu and theta integrated out.
  const Tensor tau = linspace(0.0005, 399.9995, 400'000);
  const Tensor precisions =
      1 / (square(expand_dims(tau, 1)) + square(tensor({15., 10., 16., 11., 9., 11., 10., 18.})));
  const Tensor total = 1.0 / 25 + sum(precisions, 1);
  const Tensor weights =
      softmax(HalfCauchy(5).log_prob(tau) - 0.5 * log(total) +
              0.5 * (sum(log(precisions) - precisions * square(school_effects()), 1) +
                     square(matvec(precisions, school_effects())) / total));
  check_mean(fit["tau"] < 0.5, sum(weights * (tau < 0.5)));
  check_mean(log(fit["tau"]), sum(weights * log(tau)));
  CHECK(fit.summary().warnings.empty());
  for (const ChainInfo& chain : fit.run().chains) {
    CHECK(chain.centring["theta"].shape() == Shape{8});
    CHECK(all(chain.centring["theta"] > 0 && chain.centring["theta"] < 0.5).item<bool>());
  }

  const std::vector<double> point = model.unconstrain(
      {{"mu", fit["mu"][3][7]}, {"tau", fit["tau"][3][7]}, {"theta", fit["theta"][3][7]}});
  std::vector<double> gradient(point.size());
  CHECK(near(fit.run().statistics["log_density"][3][7], model.log_density()(point, gradient),
             {1e-11}));
  CHECK(nuts(model, {.chains = 1, .draws = 1, .reparameterize = false})
            .run()
            .chains[0]
            .centring.empty());
}

TEST_CASE("centring: precise data centre a non-centred site, and show no false modes") {
  const Fit fit = nuts(
      [](Model& m) {
        const Tensor tau = m.sample("tau", HalfNormal(100));
        m.observe("y", Normal(tau * standard(m, {20}), 0.002),
                  concatenate({ones({10}), -ones({10})}));
      },
      {.seed = 1});
  check_mean(20 / square(fit["tau"]), 19);  // which is chi-square
  CHECK(fit.modes().found.empty());
  CHECK(all(fit.run().chains[0].centring["z"] > 0.999).item<bool>());
}

TEST_CASE("centring: a chain that jumps between modes has coordinates for each") {
  const CompiledModel model = compile([](Model& m) {
    const Tensor side = m.parameter("side");
    m.factor("wells",
             logaddexp(Normal(-9, 1).log_prob(side), std::log(3) + Normal(9, 1).log_prob(side)));
    m.sample("x", Normal(0, exp(m.sample("v", Normal(0, 1)))), {3});
  });
  const Fit fit = nuts(model, {.seed = 1});
  REQUIRE(fit.modes().found.size() == 2);
  CHECK(fit.run().chains[0].centring.contains("x"));
  check_mean(fit["side"] > 0, 0.75);
  check_mean(square(fit["v"]), 1);
  check_mean(square(take(fit["x"], 0, 2) / exp(fit["v"])), 1);
  CHECK(same(resume(model, nuts(model, {.draws = 400, .seed = 1}), {.draws = 600})["x"], fit["x"]));
}

TEST_CASE("centring: a site for each step of a walk, and new data, use the same code") {
  const auto model = [](Model& m, const TensorMap& d) {
    const Tensor scale = m.sample("scale", HalfNormal(d["prior"]));
    Tensor x = 0;
    for (int t = 0; t < 60; ++t) {
      x = m.sample("x" + std::to_string(t), Normal(x, scale * d["gaps"][t]));
    }
  };
  const Tensor gaps = linspace(1, 2, 60);
  const Fit fit = nuts(
      compile(model, {{"prior", 1.0}, {"gaps", ones({60})}}).bind({{"prior", 2.0}, {"gaps", gaps}}),
      {.seed = 1});
  check_mean(square(fit["scale"]), 4);
  check_mean(square(fit["x59"] / fit["scale"]), sum(square(gaps)));
}

TEST_CASE("centring: nested levels and a walk are calibrated") {
  const Tensor group = tensor({0, 0, 1, 1, 2, 2});
  const auto model = [&](Model& m, const TensorMap& d) {
    const Tensor scales = m.sample("scales", HalfNormal(1), {3});
    const Tensor level = scales[0] * cumsum(standard(m, {3}));
    const Tensor effect = m.sample("effect", StudentT(5, level[group], scales[1]));
    m.observe("y", Normal(effect, 0.3 + scales[2]), d["y"]);
  };
  const stats::CalibrationReport report =
      stats::check_calibration(model, {{"y", zeros({6})}}, Key(1),
                               {.simulations = has_native_backend() ? 500 : 20, .progress = false});
  INFO(report);
  CHECK(report.passed);
}
