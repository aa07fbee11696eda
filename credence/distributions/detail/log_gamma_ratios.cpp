#include <credence/distributions/detail/log_gamma_ratios.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {

Tensor log_ratio(const Tensor& a, const Tensor& b) {
  const Tensor above = a > b;
  const Tensor size = log1p(where(above, a - b, b - a) / where(above, b, a));
  return where(above, size, -size);
}

Tensor stirling_error(const Tensor& x) {
  const Tensor step = 1 / (x * x);
  Tensor series = 1.0 / 156;
  for (const double term :
       {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) {
    series = term + step * series;
  }
  return where(x < 10, lgamma(x) - (x - 0.5) * log(x) + x - half_log_two_pi, series / x);
}

Tensor deviance(const Tensor& x, const Tensor& mean) {
  return where(x == 0, mean, x * log_ratio(x, mean) + (mean - x));
}

Tensor log_poisson(const Tensor& x, const Tensor& rate) {
  const Tensor normalizer = stirling_error(x) + 0.5 * log(x) + half_log_two_pi;
  return -(deviance(x, rate) + where(x == 0, 0, normalizer));
}

}  // namespace credence::detail
