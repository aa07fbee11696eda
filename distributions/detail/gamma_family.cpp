#include <credence/distributions/detail/gamma_draws.hpp>
#include <credence/distributions/detail/gamma_family.hpp>
#include <credence/distributions/detail/logarithms.hpp>
#include <credence/tensor/special/saddle_point.hpp>

namespace credence::detail {

Tensor log_gamma_density(const Tensor& a, const Tensor& rate, const Tensor& x, const Tensor& gap) {
  const Tensor z = rate * x;
  // The plain formula cancels only for large shapes.
  return where(z < negligible_below(z) || (a < scalar::stirling_from && z < infinity),
               xlogy(a - 1, x) + (a * log(rate) - lgamma(a)) - z,
               -(deviance(a, z, gap) + (gamma_rest(a) + log(x))));
}

Tensor log_gamma_density(const Tensor& a, const Tensor& rate, const Tensor& x) {
  return log_gamma_density(a, rate, x, a - rate * x);
}

Tensor gamma_entropy(const Tensor& a) { return factorial_rest(a) + (a - 1) * digamma_deficit(a); }

Tensor dirichlet_entropy(const Tensor& concentration) {
  const Tensor total = sum(concentration, -1);
  const std::int64_t size = concentration.shape(-1);
  return sum(gamma_entropy(concentration), -1) - size * log(total) - gamma_rest(total) -
         (total - size) * digamma_deficit(total);
}

Tensor gamma_quantile_guess(const Tensor& a, const Tensor& p, bool upper) {
  // Wilson and Hilferty's cube, or the leading term of the series where that is larger.
  const Tensor root = 1 - 1 / (9 * a) + (upper ? -ndtri(p) : ndtri(p)) / (3 * sqrt(a));
  return maximum(a * root * square(root), exp(((upper ? log1p(-p) : log(p)) + lgamma(a + 1)) / a));
}

Tensor log_gamma_draws(const Key& key, const Tensor& a, const Shape& shape) {
  const GammaDraws draws(key, a, shape);
  return log(draws.base) + draws.log_factor;
}

Tensor unconstrained_sum_term(const Tensor& weight, const Tensor& parts) {
  return weight * sum(parts - stop_gradient(parts), -1);
}

}  // namespace credence::detail
