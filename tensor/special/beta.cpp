#include <credence/tensor/special/functions.hpp>
#include <credence/tensor/special/incomplete_gamma.hpp>
#include <credence/tensor/special/tails.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace scalar {
namespace {

// DiDonato and Morris (1992), algorithm 708. Unlike the usual fraction it takes `excess`, the
// distance a y - b x from the mean, and so does not cancel when x is near 1.
template <class T>
T beta_fraction(const T& a, const T& b, const T& x, const T& y, const T& excess) {
  return continued_fraction<T>((excess + 1) * (a / (a + 1)), [&](double m) {
    const T spread = a + (2 * m - 1);
    const T inner = m * ((b - m) * x) / spread;
    return std::pair(inner * ((a + (m - 1)) / spread) * ((a + b + (m - 1)) * x),
                     m + inner + (a + m) / (spread + 2) * (excess + 1 + m * (1 + y)));
  });
}

// log(x^a y^b / B(a, b)), whose plain formula cancels only for large shapes.
template <class T>
T log_beta_kernel(const T& a, const T& b, const T& x, const T& y, const T& normalizer) {
  const T rest = known_or(normalizer, [&] { return beta_tail_normalizer(a, b); });
  if (a < stirling_from && b < stirling_from) return a * log(x) + b * log(y) - rest;
  return -(binomial_deviance(a, b, x, y) + rest);
}

// log I_x(a, b), for an x below (a + 1) / (a + b + 2).
template <class T>
T log_lower_beta_tail(const T& a, const T& b, const T& x, const T& y, const T& normalizer) {
  if (a < small_shape) {
    T power = 1;
    const T series = sum_series([&](double n) { return (power *= (n - b) * x / n) / (a + n); });
    return a * (log(x) + lgamma_slope(b, a) - lgamma_slope<T>(1, a)) + log1p(a * series);
  }
  // For a whole b, as in the cdfs of counts, it is x^a times b positive terms. That has no
  // derivative in b.
  if constexpr (std::is_same_v<T, double>) {
    if (b <= 16 && a <= 16 && b == static_cast<int>(b)) {
      double terms = 1;
      for (int j = static_cast<int>(b) - 1; j > 0; --j) {
        terms = 1 + (terms * (y * ((a + (j - 1)) / j)));
      }
      return (a * log(x)) + log(terms);
    }
  }
  const T log_kernel = log_beta_kernel(a, b, x, y, normalizer);
  const T excess = a * y - b * x;
  if (is_beta_central(a, b, y, excess)) {
    const T slope = (excess + x - y) / (x * y);
    const auto fall = [&](const T& t) {
      return (a - 1) * log1pmx(-t / x) + (b - 1) * log1pmx(t / y) - slope * t;
    };
    const Fall start{value_of(slope), value_of(a / x / x + b / y / y)};
    return log_kernel + log(integrate_decay<T>(fall, start) / (x * y));
  }
  return log_kernel - log(beta_fraction(a, b, x, y, excess));
}

constexpr KernelFunction beta_normalizer_kernel = kernel_function<2>(
    "log_beta_tail_normalizer", [](auto a, auto b) { return beta_tail_normalizer(a, b); });

constexpr KernelFunction beta_tail_kernel =
    kernel_function<4>("log_beta_tail", []<class T>(T a, T b, T odds, T normalizer) -> T {
      if (a <= 0 || b <= 0 || a + b == infinity || odds < 0) return not_a_number;
      const T y = 1 / (1 + odds);
      const T x = odds < 1 ? odds * y : 1 - y;
      if (odds * (b + 1) < a + 1) return log_lower_beta_tail(a, b, x, y, normalizer);
      return log1mexp(log_lower_beta_tail(b, a, y, x, normalizer));
    });

}  // namespace
}  // namespace scalar

namespace {

// Odds beyond this, or its reciprocal, are taken from their logarithm.
double least_odds(bool single) { return single ? 1e-30 : 1e-50; }

// At either extreme one tail is a power of the odds, and is continued as one from within range.
Tensor log_beta_by_kernel(const Tensor& a, const Tensor& b, const Magnitude& odds) {
  const double least = least_odds(is_single(a, b, odds.value));
  const Tensor huge = odds.value > 1 / least;
  const Tensor extreme = huge || (odds.value < least && odds.value >= 0);
  // The kernel is asked for the tail that it finds first, and vector code takes the complement.
  const Tensor upper = huge || (!extreme && odds.value * (b + 1) > a + 1);
  const Tensor near = where(upper, b, a);
  const Tensor own_odds = where(extreme, least, where(upper, 1 / odds.value, odds.value));
  const Tensor tail =
      apply_normalized(scalar::beta_tail_kernel, {near, where(upper, a, b), own_odds},
                       scalar::beta_normalizer_kernel, {a, b});
  const Tensor continued = where(extreme, tail - near * (abs(odds.log) + std::log(least)), tail);
  return where(upper, log1mexp(continued), continued);
}

// log I_x(n, shape) if `is_first`, and otherwise log I_x(shape, n). For a whole n, one is the
// complement of a sum of n negative binomial masses, and the other is such a sum.
Tensor log_beta_by_masses(int n, bool is_first, const Tensor& shape, const Magnitude& odds) {
  const double least = least_odds(is_single(odds.value));
  // The odds of the event that the masses count.
  const Tensor counted = is_first ? odds.value : 1 / abs(odds.value);
  const Tensor log_counted = is_first ? odds.log : -odds.log;
  const Tensor growth = where(counted > 1 / least, log_counted, log1p(counted));
  const Tensor hazard =
      where(odds.value >= 0 && shape > 0 && shape < infinity, shape * growth, not_a_number);
  if (n == 1) {
    if (!is_first) return -hazard;
    const Tensor log_hazard = log(shape) + where(counted < least, log_counted, log(growth));
    return where(hazard < least, log_hazard, log1mexp(-hazard));
  }
  const Tensor chance = 1 / (1 + (is_first ? 1 / odds.value : odds.value));
  Tensor terms = 0;
  for (int k = n - 1; k > 0; --k) terms = (1 + terms) * (chance * ((shape + (k - 1)) / k));
  return tail_from_sum(log1p(terms) - hazard, is_first, [&](const Tensor& needed) {
    const Magnitude own{where(needed, odds.value, not_a_number), odds.log};
    return is_first ? log_beta_by_kernel(n, shape, own) : log_beta_by_kernel(shape, n, own);
  });
}

}  // namespace

Tensor log_beta_lower(const Tensor& a, const Tensor& b, const Magnitude& odds) {
  const std::optional<int> first = few_terms(a);
  const std::optional<int> second = few_terms(b);
  // Run one by one, the formula's many operations would cost more than the kernel.
  if (is_concrete(odds.value) || (!first && !second)) return log_beta_by_kernel(a, b, odds);
  const Tensors all = promote_all({a, b, odds.value, odds.log}, AtLeast::floating);
  if (first && (!second || *first < *second)) {
    return log_beta_by_masses(*first, true, all[1], {all[2], all[3]});
  }
  return log_beta_by_masses(second.value_or(1), false, all[0], {all[2], all[3]});
}

}  // namespace credence::detail
