// The regions and formulas are those of tensor/special/, but that Temme's expansion and the
// continued fraction take the place of quadrature.
#include <array>
#include <credence/compiler/native/math/polynomial_tables.hpp>
#include <credence/compiler/native/math/vector_special.hpp>
#include <credence/compiler/native/math/vector_tails.hpp>
#include <credence/tensor/special/incomplete_gamma.hpp>
#include <numbers>
#include <ranges>

namespace credence::detail::ir {
namespace {

using scalar::beta_tail_normalizer;
using scalar::gamma_tail_normalizer;
using scalar::small_shape;
using scalar::stirling_from;

// Within these ranges no product in the formulas overflows or underflows.
Value is_usual_shape(const Dual& a) { return is_between(1e-30, a.value, 1e30); }
Value is_usual_point(const Dual& x) { return is_between(1e-60, x.value, 1e60); }

Dual only_where(const Value& is_valid, const Dual& x) {
  return x * where(is_valid, 1, not_a_number);
}

// The value that the caller has computed already, with the slope of its formula.
Dual with_value(const Dual& known, const Dual& formula) { return Dual(known.value, formula.slope); }

// lgamma(1 + a), for a <= 0.3.
Dual lgamma1p(const Dual& a) { return a * polynomial(polynomials::lgamma_float64, a) - log1p(a); }

// lgamma(x + step) - lgamma(x), whose error shrinks with the step. The recurrence leads to where
// Stirling's series holds, and that is taken as a divided difference.
Dual lgamma_rise(const Dual& x, const Dual& step) {
  Dual excess = step / x;  // the product of the 1 + step / (x + k), less 1
  for (int k = 1; k < stirling_from; ++k) excess = excess + (1 + excess) * (step / (x + k));
  const Dual start = x + stirling_from;
  const Dual before = 1 / start;
  const Dual after = 1 / (start + step);
  Dual series(x.value.like(0));  // in the square of `before`
  Dual difference = series;
  for (const double term : std::views::reverse(stirling_coefficients)) {
    difference = difference * (after * after) + series;
    series = series * (before * before) + term;
  }
  const Dual slope = series + after * (before + after) * difference;
  return ((start - 0.5) * log1p(step * before) - step) +
         step * (log(start + step) - before * after * slope) - log1p(excess);
}

// Temme (1979), "The asymptotic expansion of the incomplete gamma functions": the logarithm of Q
// where u = x / a - 1 is positive, and otherwise of P.
Dual uniform_expansion(const Dual& a, const Dual& u) {
  const Dual inverse = 1 / (2 + u);
  const Dual s = u * inverse;
  // (u - log(1 + u)) / u^2, through log(1 + u) = 2 atanh(s).
  const Dual curve = (1 - s * inverse * polynomial(polynomials::wide_log_float64, s * s)) * inverse;
  const Dual eta = u * sqrt(2 * curve);
  const std::array<Coefficients, 6> orders{
      polynomials::temme_5_float64, polynomials::temme_4_float64, polynomials::temme_3_float64,
      polynomials::temme_2_float64, polynomials::temme_1_float64, polynomials::temme_0_float64};
  const Dual step = 1 / a;
  Dual series = polynomial(polynomials::temme_6_float64, eta);
  for (const Coefficients order : orders) series = series * step + polynomial(order, eta);
  const Dual side = where(u > 0, 1, -1);
  const Dual root = sqrt(0.5 * a);
  const Dual scaled =
      erfcx_of_positive(side * eta * root) + side * series * std::numbers::inv_sqrtpi / root;
  return log(0.5 * scaled) - a * u * u * curve;
}

}  // namespace

Dual log_gamma_tail_normalizer(std::span<const Dual> arguments) {
  return only_where(is_usual_shape(arguments[0]), gamma_tail_normalizer(arguments[0]));
}

Dual log_gamma_tail(std::span<const Dual> arguments) {
  const Dual& a = arguments[0];
  const Dual& x = arguments[1];
  const Dual like = a + x;
  const Value is_valid = is_usual_shape(a) & is_usual_point(x);
  // The range for which the expansion's polynomials are made.
  const Dual u = (x - a) / a;
  const Value is_central = is_valid & (a > 100) & is_between(-0.4, u.value, 0.4);
  const Value is_below = x < a + 1;
  const Value is_near_pole = is_valid & is_below & (a < small_shape);
  const Value by_series = is_valid & is_below & !is_central & !is_near_pole;
  const Value by_fraction = is_valid & !is_below & !is_central;

  // The tail is log(x^a exp(-x) / a!) + log(1 + excess), or less log(fraction / a).
  DualVariable tail(only_where(is_valid, like), like);
  tail.set_where(by_series | by_fraction, [&] {
    DualVariable log_mass(0, like);
    log_mass.set_where(a < stirling_from, [&] { return a * log(x) - x; });
    log_mass.set_where(!(a < stirling_from), [&] { return -deviance<Dual>(a, x, a - x); });
    DualVariable log_sum(0, like);
    log_sum.set_where(by_series, [&] {
      const auto ratio = [&](const Dual& n) { return std::pair(x, a + n); };
      return log1p(sum_series(ratio, 1, by_series, like));
    });
    log_sum.set_where(by_fraction, [&] {
      const Dual first = x - a + 1;
      const auto terms = [&](const Dual& m) { return std::pair(m * (a - m), first + 2 * m); };
      return log(a / continued_fraction(first, terms, by_fraction, like));
    });
    const Dual normalizer = with_value(arguments[3], gamma_tail_normalizer(a));
    return (log_mass.get() - normalizer) + log_sum.get();
  });
  tail.set_where(is_near_pole, [&] {
    const auto ratio = [&](const Dual& n) { return std::pair(-x * (a + (n - 1)), n * (a + n)); };
    return (a * log(x) - lgamma1p(a)) + log1p(sum_series(ratio, 0, is_near_pole, like));
  });
  tail.set_where(is_central, [&] { return uniform_expansion(a, u); });

  const Value is_upper = select(is_central, u > 0, by_fraction);
  tail.set_where(equal(is_upper, arguments[2] == 0), [&] { return log1mexp(tail.get()); });
  return tail.get();
}

Dual log_beta_tail_normalizer(std::span<const Dual> arguments) {
  const Dual& a = arguments[0];
  const Dual& b = arguments[1];
  return only_where(is_usual_shape(a) & is_usual_shape(b), beta_tail_normalizer(a, b));
}

Dual log_beta_tail(std::span<const Dual> arguments) {
  const Dual& a = arguments[0];
  const Dual& b = arguments[1];
  const Dual& odds = arguments[2];
  const Dual like = a + b + odds;
  const Dual y = 1 / (1 + odds);
  const Dual x = where(odds < 1, odds * y, 1 - y);
  const Dual excess = a * y - b * x;
  // The caller asks for the tail that the fraction gives, though it may round otherwise.
  const Value is_lower = odds * (b + 1) < (a + 1) * (1 + 1e-15);
  // Near the mean the fraction's terms grow in number with the shapes, and quadrature's do not.
  const Value is_slow = (a > 1e6) & (b > 1e6) & (excess * excess < 9 * a * y);
  const Value is_valid =
      is_usual_shape(a) & is_usual_shape(b) & is_usual_point(odds) & is_lower & !is_slow;
  const Value is_near_pole = is_valid & (a < small_shape);
  const Value by_fraction = is_valid & !is_near_pole;

  DualVariable tail(only_where(is_valid, like), like);
  tail.set_where(by_fraction, [&] {
    const Value is_small = (a < stirling_from) & (b < stirling_from);
    DualVariable log_powers(0, like);
    log_powers.set_where(is_small, [&] { return a * log(x) + b * log(y); });
    log_powers.set_where(!is_small, [&] { return -binomial_deviance(a, b, x, y); });
    const auto terms = [&](const Dual& m) {
      const Dual spread = a + (2 * m - 1);
      const Dual both = 1 / (spread * (spread + 2));
      const Dual inverse = both * (spread + 2);
      const Dual inner = m * ((b - m) * x) * inverse;
      return std::pair(inner * ((a + (m - 1)) * inverse) * ((a + b + (m - 1)) * x),
                       m + inner + (a + m) * (both * spread) * (excess + 1 + m * (1 + y)));
    };
    const Dual fraction =
        continued_fraction((excess + 1) * (a / (a + 1)), terms, by_fraction, like);
    const Dual normalizer = with_value(arguments[3], beta_tail_normalizer(a, b));
    return (log_powers.get() - normalizer) - log(fraction);
  });
  tail.set_where(is_near_pole, [&] {
    const auto ratio = [&](const Dual& n) {
      return std::pair((n - b) * x * (a + (n - 1)), n * (a + n));
    };
    const Dual series = sum_series(ratio, 0, is_near_pole, like);
    return (a * log(x) + lgamma_rise(b, a) - lgamma1p(a)) + log1p(series);
  });
  return tail.get();
}

}  // namespace credence::detail::ir
