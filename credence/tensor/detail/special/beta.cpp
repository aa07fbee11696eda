#include <credence/tensor/detail/special/functions.hpp>
#include <credence/tensor/detail/special/incomplete_gamma.hpp>
#include <credence/tensor/detail/special/kernel_function.hpp>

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

// log I_x(a, b), for an x below (a + 1) / (a + b + 2).
template <class T>
T log_lower_beta_tail(const T& a, const T& b, const T& x, const T& y) {
  if (a < small_shape) {
    T power = 1;
    const T series = sum_series([&](double n) { return (power *= (n - b) * x / n) / (a + n); });
    return a * (log(x) + lgamma_slope(b, a) - lgamma_slope<T>(1, a)) + log1p(a * series);
  }
  const T log_kernel = -(binomial_deviance(a, b, x, y) + beta_rest(a, b));
  const T excess = a * y - b * x;
  // Near the mean the fraction takes some sqrt(min(a, b)) terms, so the density is integrated.
  if (a > 1000 && b > 1000 && excess * excess < 9 * a * y) {
    const T slope = (excess + x - y) / (x * y);
    const auto fall = [&](const T& t) {
      return (a - 1) * log1pmx(-t / x) + (b - 1) * log1pmx(t / y) - slope * t;
    };
    const Fall start{value_of(slope), value_of(a / x / x + b / y / y)};
    return log_kernel + log(integrate_decay<T>(fall, start) / (x * y));
  }
  return log_kernel - log(beta_fraction(a, b, x, y, excess));
}

constexpr KernelFunction beta_tail_kernel =
    kernel_function<3>("log_beta_tail", []<class T>(T a, T b, T odds) -> T {
      if (a <= 0 || b <= 0 || a + b == infinity || odds < 0) return not_a_number;
      const T y = 1 / (1 + odds);
      const T x = odds < 1 ? odds * y : 1 - y;
      if (odds * (b + 1) < a + 1) return log_lower_beta_tail(a, b, x, y);
      return log1mexp(log_lower_beta_tail(b, a, y, x));
    });

}  // namespace
}  // namespace scalar

// At either extreme one tail is a power of the odds, and is continued as one from within range.
Tensor log_beta_lower(const Tensor& a, const Tensor& b, const Magnitude& odds) {
  const double least = is_single(a, b, odds.value) ? 1e-30 : 1e-50;
  const Tensor huge = odds.value > 1 / least;
  const Tensor extreme = huge || (odds.value < least && odds.value >= 0);
  const Tensor near = where(huge, b, a);
  const Tensor tail = apply_kernel(scalar::beta_tail_kernel,
                                   {near, where(huge, a, b), where(extreme, least, odds.value)});
  const Tensor continued = tail - near * (abs(odds.log) + std::log(least));
  return where(huge, log1mexp(continued), where(extreme, continued, tail));
}

}  // namespace credence::detail
