#include <credence/distributions/continuous/half_line/gamma.hpp>
#include <credence/distributions/detail/gamma_draws.hpp>
#include <credence/distributions/detail/gamma_family.hpp>
#include <credence/distributions/detail/logarithms.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/functions.hpp>

namespace credence {

using detail::above_zero;
using detail::gamma_entropy;
using detail::gamma_quantile_guess;
using detail::GammaDraws;
using detail::log_gamma_density;
using detail::log_gamma_lower;
using detail::log_gamma_upper;
using detail::Magnitude;

Gamma::Gamma(const Parameter& concentration, const Parameter& rate)
    : Distribution("Gamma", {{"concentration", concentration, Constraint::positive},
                             {"rate", rate, Constraint::positive}}) {}

Support Gamma::support() const { return Support::positive(); }

Tensor Gamma::do_log_prob(const Tensor& x) const {
  const auto [a, rate] = parameters<2>();
  return log_gamma_density(a, rate, x);
}

Tensor Gamma::do_sample(const Key& key, const Shape& whole_shape) const {
  const auto [a, rate] = parameters<2>();
  return above_zero(GammaDraws(key, a, whole_shape).value() / rate, dtype());
}

Tensor Gamma::do_log_cdf(const Tensor& x) const {
  const auto [a, rate] = parameters<2>();
  return log_gamma_lower(a, Magnitude::product(rate, x));
}

Tensor Gamma::do_log_survival(const Tensor& x) const {
  const auto [a, rate] = parameters<2>();
  return log_gamma_upper(a, Magnitude::product(rate, x));
}

Tensor Gamma::do_quantile(const Tensor& p) const {
  const auto [a, rate] = parameters<2>();
  return invert_cdf(p, gamma_quantile_guess(a, p) / rate);
}

Tensor Gamma::do_mean() const {
  const auto [a, rate] = parameters<2>();
  return a / rate;
}

Tensor Gamma::do_variance() const {
  const auto [a, rate] = parameters<2>();
  return a / rate / rate;
}

Tensor Gamma::do_mode() const {
  const auto [a, rate] = parameters<2>();
  return maximum(a - 1, 0) / rate;
}

Tensor Gamma::do_entropy() const {
  const auto [a, rate] = parameters<2>();
  return gamma_entropy(a) - log(rate);
}

}  // namespace credence
