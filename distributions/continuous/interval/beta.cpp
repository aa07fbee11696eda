#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/continuous/interval/beta.hpp>
#include <credence/distributions/detail/gamma_draws.hpp>
#include <credence/distributions/detail/gamma_family.hpp>
#include <credence/distributions/detail/logarithms.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/special/functions.hpp>
#include <credence/tensor/special/saddle_point.hpp>

namespace credence {

using detail::concatenate_last;
using detail::dirichlet_entropy;
using detail::gamma_rest;
using detail::GammaDraws;
using detail::inside_unit_interval;
using detail::log_beta_lower;
using detail::log_gamma_density;
using detail::Magnitude;
using detail::not_a_number;
using detail::where_rarely;

Beta::Beta(const Parameter& concentration1, const Parameter& concentration0)
    : Distribution("Beta", {{"concentration1", concentration1, Constraint::positive},
                            {"concentration0", concentration0, Constraint::positive}}) {}

Support Beta::support() const { return Support::interval(0, 1); }

Tensor Beta::do_log_prob(const Tensor& x) const {
  const auto [a, b] = parameters<2>();
  const Tensor gap = a * (1 - x) - b * x;
  return log_gamma_density(a, a + b, x, gap) + log_gamma_density(b, a + b, 1 - x, -gap) +
         gamma_rest(a + b);
}

Tensor Beta::do_sample(const Key& key, const Shape& whole_shape) const {
  const auto [a, b] = parameters<2>();
  const auto [first, second] = key.split();
  const GammaDraws own(first, a, whole_shape);
  const GammaDraws other(second, b, whole_shape);
  const Tensor odds = own.base / other.base;
  const auto by_logs = [&] { return sigmoid(log(odds) + (own.log_factor - other.log_factor)); };
  const Tensor share = 1 / (1 + other.base / own.base);
  return inside_unit_interval(where_rarely(own.has_factor || other.has_factor, by_logs, share),
                              dtype());
}

Tensor Beta::do_log_cdf(const Tensor& x) const {
  const auto [a, b] = parameters<2>();
  return log_beta_lower(a, b, Magnitude::ratio(x, 1 - x));
}

Tensor Beta::do_log_survival(const Tensor& x) const {
  const auto [a, b] = parameters<2>();
  return log_beta_lower(b, a, Magnitude::ratio(1 - x, x));
}

Tensor Beta::do_quantile(const Tensor& p) const {
  const auto [a, b] = parameters<2>();
  return invert_cdf(p, sigmoid(log(a / b) + ndtri(p) * sqrt(1 / a + 1 / b)));
}

Tensor Beta::do_mean() const {
  const auto [a, b] = parameters<2>();
  return a / (a + b);
}

Tensor Beta::do_variance() const {
  const auto [a, b] = parameters<2>();
  return a / (a + b) * (b / (a + b)) / (a + b + 1);
}

Tensor Beta::do_mode() const {
  const auto [a, b] = parameters<2>();
  return where(a > 1 && b > 1, (a - 1) / (a + b - 2), where(a == b, not_a_number, a > b));
}

Tensor Beta::do_entropy() const {
  const auto [a, b] = parameters<2>();
  return dirichlet_entropy(concatenate_last({expand_dims(a, -1), expand_dims(b, -1)}));
}

}  // namespace credence
