// Pieces from which densities are built without subtracting large log-gammas, after Loader (2000),
// "Fast and accurate computation of binomial probabilities". `T` is a tensor, or a plain or dual
// number, so that densities and the kernels that sum them share one formula.
#pragma once

#include <array>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/dual.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::detail::scalar {

/// `where`, which computes only one side for single numbers.
template <class A, class B>
auto either(bool condition, const A& a, const B& b) {
  return condition ? a() : b();
}

template <class A, class B>
Tensor either(const Tensor& condition, const A& a, const B& b) {
  return where(condition, a(), b());
}

/// log(1 + x) - x.
template <class T>
T log1pmx(const T& x) {
  const auto near_zero = [&] {
    const T s = x / (2 + x);  // log(1 + x) = 2 atanh(s)
    T series = 0;
    for (int k = 23; k > 1; k -= 2) series = (series + 1.0 / k) * (s * s);
    return (2 * series - x) * s;
  };
  return either(abs(x) > 0.3, [&] { return log1p(x) - x; }, near_zero);
}

/// Whether arithmetic on these is in float32.
template <class T, class... Rest>
bool is_single(const T& x, const Rest&... rest) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return common_dtype(std::array{x, rest...}, AtLeast::floating) == DType::float32;
  } else {
    return false;
  }
}

/// log(1 + a / b), even where the quotient overflows.
template <class T>
T log1p_ratio(const T& a, const T& b) {
  const auto [huge, shift] = is_single(a, b) ? std::pair(0x1p120, 90) : std::pair(0x1p1000, 940);
  const auto overflows = a > b * huge;
  return log1p(a / where(overflows, b * std::ldexp(1.0, shift), b)) +
         where(overflows, shift * std::numbers::ln2, 0.0);
}

/// log(a / b) for positive numbers whose difference a - b is `gap`.
template <class T>
T log_ratio(const T& a, const T& b, const T& gap) {
  const auto above = gap > 0;
  const T size = log1p_ratio<T>(where(above, gap, -gap), where(above, b, a));
  return where(above, size, -size);
}

/// x log(x / mean) - `gap`, where that is x - mean. It is at least 0.
template <class T>
T deviance(const T& x, const T& mean, const T& gap) {
  return where(x == 0 || mean == infinity, mean, x * log_ratio(x, mean, gap) - gap);
}

inline constexpr double stirling_from = 10;

/// lgamma(x) less Stirling's (x - 1/2) log(x) - x + log(2 pi) / 2, for x >= `stirling_from`.
template <class T>
T stirling_series(const T& x) {
  const T step = 1 / (x * x);
  T series = 1.0 / 156;
  for (const double term :
       {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) {
    series = term + step * series;
  }
  return series / x;
}

/// lgamma(x) - x log(x) + x.
template <class T>
T gamma_rest(const T& x) {
  const T log_x = log(x);
  return either(
      x < stirling_from, [&] { return lgamma(x) - x * log_x + x; },
      [&] { return stirling_series(x) + (half_log_two_pi - 0.5 * log_x); });
}

/// log(x!) - x log(x) + x, for any real x of at least 0.
template <class T>
T factorial_rest(const T& x) {
  const T log_x = where(x == 0, 0.0, log(x));
  return either(
      x < stirling_from, [&] { return lgamma(x + 1) - x * log_x + x; },
      [&] { return stirling_series(x) + (half_log_two_pi + 0.5 * log_x); });
}

/// log(rate^x exp(-rate) / x!).
template <class T>
T log_poisson(const T& x, const T& rate) {
  return -(deviance<T>(x, rate, x - rate) + factorial_rest(x));
}

/// log((k / n)^k (j / n)^j / (p^k q^j)), where n = k + j and p + q = 1.
template <class T>
T binomial_deviance(const T& k, const T& j, const T& p, const T& q) {
  const T gap = k * q - j * p;
  return deviance<T>(k, (k + j) * p, gap) + deviance<T>(j, (k + j) * q, -gap);
}

/// The log probability of `k` successes and `j` failures, where p + q = 1.
template <class T>
T log_binomial(const T& k, const T& j, const T& p, const T& q) {
  return (factorial_rest<T>(k + j) - factorial_rest(j) - factorial_rest(k)) -
         binomial_deviance(k, j, p, q);
}

/// The log probability of `k` successes before failure number `r`, where p + q = 1.
template <class T>
T log_negative_binomial(const T& k, const T& r, const T& p, const T& q) {
  return (gamma_rest<T>(k + r) - gamma_rest(r) - factorial_rest(k)) - binomial_deviance(k, r, p, q);
}

/// gamma_rest(a) + gamma_rest(b) - gamma_rest(a + b).
template <class T>
T beta_rest(const T& a, const T& b) {
  return gamma_rest(a) + gamma_rest(b) - gamma_rest<T>(a + b);
}

/// log B(a, b).
template <class T>
T log_beta(const T& a, const T& b) {
  return beta_rest(a, b) - (a * log1p_ratio(b, a) + b * log1p_ratio(a, b));
}

/// lgamma(a + b) - lgamma(a) - b log(a), which tends to 0 as `a` grows.
template <class T>
T log_rising_excess(const T& a, const T& b) {
  return ((a + b) * log1p_ratio(b, a) - b) + (gamma_rest<T>(a + b) - gamma_rest(a));
}

/// One class's term in the log mass of Polya's urn: `k` of `n` draws, and concentration `a` of
/// `total`. Bayes' rule holds at any probability of the class, and is used at its posterior mean.
template <class T>
T polya_term(const T& k, const T& n, const T& a, const T& total) {
  const T p = (a + k) / (total + n);
  const T gap = (k * total - n * a) / (total + n);
  return (gamma_rest<T>(a + k) - gamma_rest(a) - factorial_rest(k)) -
         (deviance<T>(k, n * p, gap) + deviance<T>(a, total * p, -gap));
}

/// What is left of that log mass once every class has its term.
template <class T>
T polya_normalizer(const T& n, const T& total) {
  return factorial_rest(n) - (gamma_rest<T>(total + n) - gamma_rest(total));
}

}  // namespace credence::detail::scalar

namespace credence::detail {

using scalar::beta_rest, scalar::binomial_deviance, scalar::deviance, scalar::factorial_rest;
using scalar::gamma_rest, scalar::is_single, scalar::log1p_ratio, scalar::log_beta;
using scalar::log_binomial, scalar::log_negative_binomial, scalar::log_poisson, scalar::log_ratio;
using scalar::log_rising_excess, scalar::polya_normalizer, scalar::polya_term;

}  // namespace credence::detail
