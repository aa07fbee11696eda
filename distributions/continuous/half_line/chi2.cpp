#include <credence/distributions/continuous/half_line/chi2.hpp>
#include <credence/distributions/detail/gamma_draws.hpp>
#include <credence/distributions/detail/gamma_family.hpp>
#include <credence/distributions/detail/logarithms.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/functions.hpp>
#include <numbers>

namespace credence {

using detail::above_zero;
using detail::gamma_entropy;
using detail::gamma_quantile_guess;
using detail::GammaDraws;
using detail::log_gamma_density;
using detail::log_gamma_lower;
using detail::log_gamma_upper;
using detail::Magnitude;
using std::numbers::ln2;

Chi2::Chi2(const Parameter& df) : Distribution("Chi2", {{"df", df, Constraint::positive}}) {}

Support Chi2::support() const { return Support::positive(); }

Tensor Chi2::do_log_prob(const Tensor& x) const {
  const auto [df] = parameters<1>();
  return log_gamma_density(df / 2, 0.5, x);
}

Tensor Chi2::do_sample(const Key& key, const Shape& whole_shape) const {
  const auto [df] = parameters<1>();
  return above_zero(2 * GammaDraws(key, df / 2, whole_shape).value(), dtype());
}

Tensor Chi2::do_log_cdf(const Tensor& x) const {
  const auto [df] = parameters<1>();
  return log_gamma_lower(df / 2, Magnitude::product(0.5, x));
}

Tensor Chi2::do_log_survival(const Tensor& x) const {
  const auto [df] = parameters<1>();
  return log_gamma_upper(df / 2, Magnitude::product(0.5, x));
}

Tensor Chi2::do_quantile(const Tensor& p) const {
  const auto [df] = parameters<1>();
  return invert_cdf(p, 2 * gamma_quantile_guess(df / 2, p));
}

Tensor Chi2::do_mean() const {
  const auto [df] = parameters<1>();
  return df;
}

Tensor Chi2::do_variance() const {
  const auto [df] = parameters<1>();
  return 2 * df;
}

Tensor Chi2::do_mode() const {
  const auto [df] = parameters<1>();
  return maximum(df - 2, 0);
}

Tensor Chi2::do_entropy() const {
  const auto [df] = parameters<1>();
  return gamma_entropy(df / 2) + ln2;
}

}  // namespace credence
