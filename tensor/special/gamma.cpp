#include <credence/tensor/special/functions.hpp>
#include <credence/tensor/special/incomplete_gamma.hpp>
#include <credence/tensor/special/tails.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {
namespace scalar {
namespace {

constexpr KernelFunction gamma_normalizer_kernel = kernel_function<1>(
    "log_gamma_tail_normalizer", [](auto a) { return gamma_tail_normalizer(a); });

constexpr KernelFunction gamma_tail_kernel =
    kernel_function<4>("log_gamma_tail", [](auto a, auto x, auto upper, auto normalizer) {
      return log_gamma_tail(a, x, upper != 0, normalizer);
    });

constexpr KernelFunction exponential_integral_kernel =
    kernel_function<1>("scaled_exponential_integral", []<class T>(T x) -> T {
      if (x >= 1) return 1 / upper_gamma_fraction<T>(0, x);
      return -exp(x) * (std::numbers::egamma + log(x) + alternating_gamma_series<T>(0, x));
    });

constexpr KernelFunction slope_kernel =
    kernel_function<2>("lgamma_slope", [](auto x, auto step) { return lgamma_slope(x, step); });

constexpr KernelFunction curvature_kernel = kernel_function<2>(
    "lgamma_curvature", [](auto x, auto step) { return lgamma_curvature(x, step); });

}  // namespace
}  // namespace scalar

namespace {

// The sum of the products of the first k `factor`s, times t^k, from k = 1 to `count`.
Tensor power_series(const Tensor& t, int count, const std::function<double(int)>& factor) {
  std::vector<double> coefficients{factor(1)};
  for (int k = 2; k <= count; ++k) coefficients.push_back(coefficients.back() * factor(k));
  Tensor total = coefficients.back() * t;
  for (int k = count - 2; k >= 0; --k) total = (total + coefficients[k]) * t;
  return total;
}

// For a whole shape n, Q is a sum of n Poisson masses. P is the rest of them, and where that is the
// smaller, a fixed number will do.
Tensor log_erlang_side(int n, const Magnitude& x, bool upper, double least) {
  if (n == 1) {
    if (upper) return where(x.value < 0, not_a_number, -x.value);
    return where(x.value < least, x.log, log1mexp(-x.value));
  }
  const double turn = n - (std::sqrt(n) / 2);
  int terms = 0;
  for (double term = 1; term > (is_single(x.value) ? 0x1p-28 : 0x1p-58);) {
    term *= turn / (n + ++terms);
  }
  const Tensor is_lower = x.value < turn;
  const Tensor later = power_series(x.value, terms, [&](int k) { return 1.0 / (n + k); });
  const Tensor earlier = power_series(1 / x.value, n - 1, [&](int k) { return n - k; });
  const Tensor log_x = where(x.value < least, x.log, log(x.value));
  const Tensor log_mass =
      where(is_lower, n * log_x - scalar::lgamma(n + 1), (n - 1) * log_x - scalar::lgamma(n)) -
      x.value;
  const Tensor tail =
      where(x.value == infinity, -infinity, log_mass + log1p(where(is_lower, later, earlier)));
  const Tensor other = log1p(-exp(tail));
  return upper ? where(is_lower, other, tail) : where(is_lower, tail, other);
}

// Near 0, P is a power of x, and is continued as one from a point that is within range.
Tensor log_gamma_side(const Tensor& a, const Magnitude& x, bool upper) {
  const DType dtype = common_dtype(std::array{a, x.value}, AtLeast::floating);
  const double least = dtype == DType::float32 ? 1e-30 : 1e-50;
  // Run one by one, the formula's many operations would cost more than the kernel.
  if (const std::optional<int> n = few_terms(a); n && !is_concrete(x.value)) {
    return log_erlang_side(*n, {promote(x.value, dtype), promote(x.log, dtype)}, upper, least);
  }
  const Tensor tiny = x.value < least && x.value >= 0;
  const Tensor tail = apply_normalized(scalar::gamma_tail_kernel,
                                       {a, where(tiny, least, x.value), Tensor(upper) && !tiny},
                                       scalar::gamma_normalizer_kernel, {a});
  const Tensor continued = tail + a * (x.log - std::log(least));
  return where(tiny, upper ? log1mexp(continued) : continued, tail);
}

}  // namespace

Magnitude Magnitude::of(const Tensor& x) { return {x, credence::log(x)}; }

Magnitude Magnitude::of_log(const Tensor& log_x) { return {exp(log_x), log_x}; }

Magnitude Magnitude::ratio(const Tensor& a, const Tensor& b) {
  return {a / b, credence::log(a) - credence::log(b)};
}

Magnitude Magnitude::product(const Tensor& a, const Tensor& b) {
  return {a * b, credence::log(a) + credence::log(b)};
}

Tensor log_gamma_lower(const Tensor& a, const Magnitude& x) { return log_gamma_side(a, x, false); }

Tensor log_gamma_upper(const Tensor& a, const Magnitude& x) { return log_gamma_side(a, x, true); }

Tensor scaled_exponential_integral(const Tensor& x) {
  return apply_kernel(scalar::exponential_integral_kernel, {x});
}

Tensor lgamma_slope(const Tensor& x, const Tensor& step) {
  return apply_kernel(scalar::slope_kernel, {x, step});
}

Tensor lgamma_curvature(const Tensor& x, const Tensor& step) {
  return apply_kernel(scalar::curvature_kernel, {x, step});
}

Tensor lgamma_curvature_change(const Tensor& x, const Tensor& step, const Tensor& shift) {
  Tensor slope = 0;
  for (const auto& [position, weight] : scalar::short_rule()) {
    slope += weight * kernel_slope(scalar::curvature_kernel, 0, {x + position * shift, step});
  }
  return shift * slope;
}

Tensor digamma_deficit(const Tensor& x) {
  const Tensor step = 1 / square(x);
  Tensor series = -3617.0 / 8160;
  for (const double term :
       {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12}) {
    series = term + step * series;
  }
  return where(x < scalar::stirling_from, log(x) - digamma(x), 0.5 / x + step * series);
}

}  // namespace credence::detail
