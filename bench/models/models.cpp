#include <bench/models/models.hpp>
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

}  // namespace

const std::map<std::string, cr::AnyModel>& models() {
  static const std::map<std::string, cr::AnyModel> all{
      {"eight_schools", eight_schools},
      {"garch11", garch11},
      {"kidscore_interaction", kidscore_interaction},
      {"radon", radon},
      {"wells", wells}};
  return all;
}

}  // namespace posteriors
