#include <credence/distributions/detail/gamma_draws.hpp>
#include <credence/distributions/detail/student.hpp>
#include <credence/tensor/special/functions.hpp>
#include <credence/tensor/special/saddle_point.hpp>

namespace credence::detail {
namespace {

Magnitude squared_ratio(const Tensor& a, const Tensor& b) {
  const Magnitude ratio = Magnitude::ratio(a, b);
  return {square(ratio.value), 2 * ratio.log};
}

}  // namespace

Tensor log_student_normalizer(const Tensor& df, std::int64_t size) {
  return log_rising_excess<Tensor>(df / 2, Tensor(size) / 2) - Tensor(size) * half_log_two_pi;
}

Tensor student_entropy(const Tensor& df, std::int64_t size) {
  const Tensor half = (df + size) / 2;
  const Tensor digammas = log1p(size / df) + (digamma_deficit(df / 2) - digamma_deficit(half));
  return half * digammas - log_student_normalizer(df, size);
}

Tensor log_student_outside(const Tensor& df, const Tensor& scale, const Tensor& distance) {
  return log_beta_lower(df / 2, 0.5, squared_ratio(scale * sqrt(df), distance));
}

Tensor log_student_inside(const Tensor& df, const Tensor& scale, const Tensor& distance) {
  return log_beta_lower(0.5, df / 2, squared_ratio(distance, scale * sqrt(df)));
}

Tensor student_quantile_guess(const Tensor& df, const Tensor& z) {
  return sign(z) * sqrt(df * expm1(square(z) / df));
}

Tensor student_scale_draws(const Key& key, const Tensor& df, const Shape& shape) {
  const GammaDraws draws(key, df / 2, shape);
  return draws.scaled(sqrt(df / 2 / draws.base), -0.5);
}

}  // namespace credence::detail
