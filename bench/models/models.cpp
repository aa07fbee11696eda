#include <bench/models/models.hpp>
#include <cmath>
#include <credence/credence.hpp>

namespace posteriors {
namespace {

namespace cr = credence;
using cr::Support;
using cr::Tensor;

void eight_schools(cr::Model& m, const cr::TensorMap& d) {
  const Tensor mu = m.sample("mu", cr::Normal(0, 5));
  const Tensor tau = m.sample("tau", cr::HalfCauchy(5));
  const Tensor z = m.sample("theta_trans", cr::Normal(0, 1), d["y"].shape());
  const Tensor theta = m.record("theta", mu + tau * z);
  m.observe("y", cr::Normal(theta, d["sigma"]), d["y"]);
}

void kidscore_interaction(cr::Model& m, const cr::TensorMap& d) {
  const Tensor beta = m.parameter("beta", Support::real(), {4});
  const Tensor sigma = m.sample("sigma", cr::HalfCauchy(2.5));
  const Tensor& school = d["mom_hs"];
  const Tensor& iq = d["mom_iq"];
  const Tensor mean = beta[0] + beta[1] * school + beta[2] * iq + beta[3] * (school * iq);
  m.observe("kid_score", cr::Normal(mean, sigma), d["kid_score"]);
}

void wells(cr::Model& m, const cr::TensorMap& d) {
  const Tensor distance = (d["dist"] - cr::mean(d["dist"])) / 100;
  const Tensor arsenic = d["arsenic"] - cr::mean(d["arsenic"]);
  const Tensor x = cr::stack({distance, arsenic, distance * arsenic, d["assoc"], d["educ"] / 4}, 1);
  const Tensor alpha = m.parameter("alpha");
  const Tensor beta = m.parameter("beta", Support::real(), {5});
  m.observe("switched", cr::Bernoulli::from_logits(alpha + cr::matmul(x, beta)), d["switched"]);
}

void radon(cr::Model& m, const cr::TensorMap& d) {
  const cr::Shape counties{d["J"].item<int>()};
  const Tensor mu_alpha = m.sample("mu_alpha", cr::Normal(0, 10));
  const Tensor mu_beta = m.sample("mu_beta", cr::Normal(0, 10));
  const Tensor sigma_alpha = m.sample("sigma_alpha", cr::HalfNormal(1));
  const Tensor sigma_beta = m.sample("sigma_beta", cr::HalfNormal(1));
  const Tensor sigma_y = m.sample("sigma_y", cr::HalfNormal(1));
  const Tensor alpha = mu_alpha + sigma_alpha * m.sample("alpha_raw", cr::Normal(0, 1), counties);
  const Tensor beta = mu_beta + sigma_beta * m.sample("beta_raw", cr::Normal(0, 1), counties);
  const Tensor county = d["county_idx"] - 1;
  const Tensor mean = alpha[county] + beta[county] * d["floor_measure"];
  m.observe("log_radon", cr::Normal(mean, sigma_y), d["log_radon"]);
}

void garch11(cr::Model& m, const cr::TensorMap& d) {
  const Tensor mu = m.parameter("mu");
  const Tensor alpha0 = m.parameter("alpha0", Support::positive());
  const Tensor alpha1 = m.parameter("alpha1", Support::interval(0, 1));
  const Tensor beta1 = m.parameter("beta1", Support::interval(0, 1 - alpha1));
  const auto step = [&](const Tensor& variance, const Tensor& y) {
    return std::pair{alpha0 + alpha1 * cr::square(y - mu) + beta1 * variance, variance};
  };
  const Tensor variances = cr::scan(step, cr::square(d["sigma1"]), d["y"]).outputs;
  m.observe("y", cr::Normal(mu, cr::sqrt(variances)), d["y"]);
}

void ark(cr::Model& m, const cr::TensorMap& d) {
  const int order = d["K"].item<int>();
  const Tensor& y = d["y"];
  const Tensor alpha = m.sample("alpha", cr::Normal(0, 10));
  const Tensor beta = m.sample("beta", cr::Normal(0, 10), {order});
  const Tensor sigma = m.sample("sigma", cr::HalfCauchy(2.5));
  Tensor mean = alpha;
  for (int k = 1; k <= order; ++k) mean += beta[k - 1] * cr::slice(y, order - k, y.size() - k);
  m.observe("y", cr::Normal(mean, sigma), cr::slice(y, order, y.size()));
}

void arma11(cr::Model& m, const cr::TensorMap& d) {
  const Tensor mu = m.sample("mu", cr::Normal(0, 10));
  const Tensor phi = m.sample("phi", cr::Normal(0, 2));
  const Tensor theta = m.sample("theta", cr::Normal(0, 2));
  const Tensor sigma = m.sample("sigma", cr::HalfCauchy(2.5));
  using Last = std::pair<Tensor, Tensor>;  // value and error
  const auto step = [&](const Last& last, const Tensor& y) {
    const Tensor error = y - mu - phi * last.first - theta * last.second;
    return std::pair{Last{y, error}, error};
  };
  const Tensor errors = cr::scan(step, Last{mu, 0.0}, d["y"]).outputs;
  m.log_likelihood("y", cr::Normal(0, sigma).log_prob(errors));
}

void diamonds(cr::Model& m, const cr::TensorMap& d) {
  const Tensor x = cr::slice(d["X"], 1, d["X"].shape(1), {.axis = 1});
  const Tensor b = m.sample("b", cr::Normal(0, 1), {x.shape(1)});
  const Tensor intercept = m.sample("Intercept", cr::StudentT(3, 8, 10));
  const Tensor sigma = m.sample("sigma", cr::HalfStudentT(3, 10));
  m.observe("Y", cr::Normal(intercept + cr::matmul(x - cr::mean(x, 0), b), sigma), d["Y"]);
}

void gp_pois_regr(cr::Model& m, const cr::TensorMap& d) {
  const Tensor& x = d["x"];
  const Tensor rho = m.sample("rho", cr::Gamma(25, 4));
  const Tensor alpha = m.sample("alpha", cr::HalfNormal(2));
  const Tensor z = m.sample("f_tilde", cr::Normal(0, 1), x.shape());
  const Tensor covariance = cr::Kernel::squared_exponential(alpha, rho).matrix(x, x);
  const Tensor f =
      m.record("f", cr::matvec(cr::cholesky(covariance + 1e-10 * cr::eye(x.size())), z));
  m.observe("k", cr::Poisson::from_log_rate(f), d["k"]);
}

void hmm_example(cr::Model& m, const cr::TensorMap& d) {
  const Tensor theta1 = m.parameter("theta1", Support::simplex(), {2});
  const Tensor theta2 = m.parameter("theta2", Support::simplex(), {2});
  const Tensor mu = m.sample("mu", cr::Normal(cr::tensor({3., 10.}), 1),
                             {.support = Support::positive_ordered()});
  const cr::HiddenMarkovModel chain(cr::Categorical(cr::tensor({0.5, 0.5})),
                                    cr::Categorical(cr::stack({theta1, theta2})), cr::Normal(mu, 1),
                                    d["y"].size());
  m.observe("y", chain, d["y"]);
}

void irt_2pl(cr::Model& m, const cr::TensorMap& d) {
  const Tensor& y = d["y"];
  const Tensor sigma_theta = m.sample("sigma_theta", cr::HalfCauchy(2));
  const Tensor sigma_a = m.sample("sigma_a", cr::HalfCauchy(2));
  const Tensor sigma_b = m.sample("sigma_b", cr::HalfCauchy(2));
  const Tensor mu_b = m.sample("mu_b", cr::Normal(0, 5));
  const Tensor theta = m.sample("theta", cr::Normal(0, sigma_theta), {y.shape(1)});
  const Tensor a = m.sample("a", cr::LogNormal(0, sigma_a), {y.shape(0)});
  const Tensor b = m.sample("b", cr::Normal(mu_b, sigma_b), {y.shape(0)});
  const Tensor logits = cr::expand_dims(a, 1) * (theta - cr::expand_dims(b, 1));
  m.observe("y", cr::Bernoulli::from_logits(logits), y);
}

void low_dim_gauss_mix(cr::Model& m, const cr::TensorMap& d) {
  const Tensor mu = m.sample("mu", cr::Normal(0, 2), {.shape = {2}, .support = Support::ordered()});
  const Tensor sigma = m.sample("sigma", cr::HalfNormal(2), {2});
  const Tensor theta = m.sample("theta", cr::Beta(5, 5));
  const cr::Categorical weights(cr::stack({theta, 1 - theta}));
  m.observe("y", cr::MixtureSameFamily(weights, cr::Normal(mu, sigma)), d["y"]);
}

}  // namespace

cr::AnyModel lotka_volterra(const cr::OdeOptions& solver) {
  return [solver](cr::Model& m, const cr::TensorMap& d) {
    const cr::Normal prior(cr::tensor({1., 0.05, 1., 0.05}), cr::tensor({0.5, 0.05, 0.5, 0.05}));
    const Tensor theta = m.sample("theta", prior, {.support = Support::positive()});
    const Tensor z_init = m.sample("z_init", cr::LogNormal(std::log(10), 1), {2});
    const Tensor sigma = m.sample("sigma", cr::LogNormal(-1, 1), {2});
    const auto growth = [&](const Tensor& /*t*/, const Tensor& z) {
      return cr::stack({z[0] * (theta[0] - theta[1] * z[1]), z[1] * (theta[3] * z[0] - theta[2])});
    };
    const Tensor z = cr::odeint(growth, z_init, 0, d["ts"], solver);
    m.observe("y_init", cr::LogNormal(cr::log(z_init), sigma), d["y_init"]);
    m.observe("y", cr::LogNormal(cr::log(z), sigma), d["y"]);
  };
}

const std::map<std::string, cr::AnyModel>& models() {
  static const std::map<std::string, cr::AnyModel> all{
      {"arK", ark},
      {"arma11", arma11},
      {"diamonds", diamonds},
      {"eight_schools", eight_schools},
      {"garch11", garch11},
      {"gp_pois_regr", gp_pois_regr},
      {"hmm_example", hmm_example},
      {"irt_2pl", irt_2pl},
      {"kidscore_interaction", kidscore_interaction},
      {"lotka_volterra", lotka_volterra({.rtol = 1e-5, .atol = 1e-3, .max_steps = 500})},
      {"low_dim_gauss_mix", low_dim_gauss_mix},
      {"radon", radon},
      {"wells", wells}};
  return all;
}

}  // namespace posteriors
