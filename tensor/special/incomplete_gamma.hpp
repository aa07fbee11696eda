// The logarithms of the regularised incomplete gamma functions P and Q, on single numbers.
#pragma once

#include <credence/tensor/special/gamma_differences.hpp>

namespace credence::detail::scalar {

/// Below this shape, a lower tail may be so near 1 that its logarithm needs its own series.
inline constexpr double small_shape = 0.3;

/// Near the mean, a series or a fraction takes about as many terms as the root of the smallest
/// shape. In these regions the density is integrated instead.
template <class T>
auto is_gamma_central(const T& a, const T& x) {
  return a > 200 && abs(x - a) < 0.3 * a;
}

/// `y` is 1 - x, and `excess` is a y - b x.
template <class T>
auto is_beta_central(const T& a, const T& b, const T& y, const T& excess) {
  return a > 1000 && b > 1000 && excess * excess < 9 * a * y;
}

/// The logarithm of one tail of a distribution.
template <class T>
struct LogTail {
  T value;
  bool is_upper;

  T of(bool upper) const { return upper == is_upper ? value : log1mexp(value); }
};

/// x^a exp(-x) / Gamma(a, x), by Legendre's continued fraction, for x >= a + 1.
template <class T>
T upper_gamma_fraction(const T& a, const T& x) {
  const T first = x - a + 1;
  return continued_fraction(first, [&](double m) { return std::pair(m * (a - m), first + 2 * m); });
}

/// The sum of (-x)^n / (n! (a + n)) from n = 1.
template <class T>
T alternating_gamma_series(const T& a, const T& x) {
  T power = 1;
  return sum_series([&](double n) { return (power *= -x / n) / (a + n); });
}

/// A number that the caller has computed already. It has no derivatives, so dual numbers take the
/// `formula`.
template <class T, class Formula>
T known_or(const T& known, const Formula& formula) {
  if constexpr (std::is_same_v<T, double>) {
    return known;
  } else {
    return formula();
  }
}

/// What depends on the shape alone in log(x^a exp(-x) / a!).
template <class T>
T gamma_tail_normalizer(const T& a) {
  return either(
      a < stirling_from, [&] { return lgamma(a + 1); }, [&] { return factorial_rest(a); });
}

/// What depends on the shapes alone in log(x^a y^b / B(a, b)).
template <class T>
T beta_tail_normalizer(const T& a, const T& b) {
  const T smaller = where(a < b, a, b);
  const T larger = where(a < b, b, a);
  return either(
      larger < stirling_from, [&] { return log_beta(smaller, larger); },
      [&] { return beta_rest(smaller, larger); });
}

template <class T>
LogTail<T> smaller_gamma_tail(const T& a, const T& x, const T& normalizer) {
  if (a < small_shape && x < a + 1) {
    return {a * (log(x) - lgamma_slope<T>(1, a)) + log1p(a * alternating_gamma_series(a, x)),
            false};
  }
  const T log_mass = (a < stirling_from ? a * log(x) - x : -deviance<T>(a, x, a - x)) -
                     known_or(normalizer, [&] { return gamma_tail_normalizer(a); });
  if (is_gamma_central(a, x)) {
    const bool upper = x > a - 1;
    const T slope = abs(x - a + 1) / x;
    const auto fall = [&](const T& t) {
      return (a - 1) * log1pmx((upper ? t : -t) / x) - slope * t;
    };
    const T area = integrate_decay<T>(fall, {value_of(slope), value_of(a / x / x)});
    return {log_mass + log(area * (a / x)), upper};
  }
  if (x >= a + 1) return {log_mass + log(a / upper_gamma_fraction(a, x)), true};
  T term = 1;
  return {log_mass + log1p(sum_series([&](double n) { return term *= x / (a + n); })), false};
}

template <Real T>
T log_gamma_tail(const T& a, const T& x, bool upper, const T& normalizer) {
  if (a <= 0 || a == infinity || x < 0) return not_a_number;
  if (x == 0 || x == infinity) return (x == 0) == upper ? 0 : -infinity;
  return smaller_gamma_tail(a, x, normalizer).of(upper);
}

}  // namespace credence::detail::scalar
