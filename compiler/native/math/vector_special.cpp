// tools/polynomial_tables.py makes the fitted polynomials. The series here have exact coefficients.
#include <array>
#include <cmath>
#include <credence/compiler/native/math/polynomial_tables.hpp>
#include <credence/compiler/native/math/vector_math.hpp>
#include <credence/compiler/native/math/vector_special.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numbers>

namespace credence::detail::ir {
namespace {

// Arguments of `exp_of_square` are clamped to these, which changes no result. By 27.3, erfc(x) is 0
// and erfcx(-x) is infinite. By 38.5, the normal distribution's upper tail is 0.
constexpr double erfc_saturates_from = 30;
constexpr double ndtr_saturates_from = 40;

// exp(`sign` x^2), for exponents of up to 900 in size. It would magnify the rounding of the square,
// so that is split.
Value exp_of_square(const Value& x, double sign) {
  const Value bits = convert("bitcast", x, DType::int64);
  const Value high = convert("bitcast", bits & bits.like_bits(0xFFFFFFFF00000000), DType::float64);
  const Value low = (x - high) * (x + high) * sign;
  const Value large = exp(high * high * sign);
  // The Taylor series of expm1(low) / low. As |low| < 2e-3, the next term adds under 1e-19.
  constexpr std::array taylor{1., 1. / 2, 1. / 6, 1. / 24, 1. / 120};
  const Value small = low * polynomial(taylor, low);
  return select(less(large, x.like(infinity)), fma(large, small, large), large);
}

Value erfc_of_positive(const Value& x) {
  return erfcx_of_positive(x) * exp_of_square(at_most(x, erfc_saturates_from), -1);
}

// Below 3, three steps of the recurrence lead into the polynomial's interval.
Value trigamma_of_positive(const Value& x) {
  constexpr double polynomial_from = 3;
  const Value is_small = less(x, x.like(polynomial_from));
  const Value w = x.like(1) / select(is_small, x + 3, x);
  const Value z = w * w;
  const Value far =
      fma(z, fma(w, polynomial(polynomials::far_trigamma_float64, z), x.like(0.5)), w);
  const Value pair = (x + 1) * (x + 2);
  const Value next_two = fma(pair, x.like(2), x.like(1)) / (pair * pair);
  const Value reciprocal = x.like(1) / x;
  return select(is_small, fma(reciprocal, reciprocal, next_two + far), far);
}

}  // namespace

// Shepherd and Laframboise (1981): (1 + 2 x) erfcx(x) is smooth in (x - 4) / (x + 4), for x >= 0.
Value erfcx_of_positive(const Value& x) {
  // The quotient is 1 long before this. The clamp keeps it from being inf / inf.
  constexpr double largest_argument = 1e300;
  const Value bounded = at_most(x, largest_argument);
  const Value excess = polynomial(polynomials::erfcx_float64, (bounded - 4) / (bounded + 4));
  return fma(excess, x.like(0.5), x.like(0.5)) / (x + 0.5);
}

Value erf(const Value& x) {
  const Value size = abs(x);
  // The end of the polynomial's interval. Beyond it erfc is under 0.16, so 1 - erfc does not
  // cancel.
  constexpr double polynomial_below = 1;
  const Value near = fma(x, polynomial(polynomials::erf_float64, x * x), x);
  const Value far = copysign(x.like(1) - erfc_of_positive(size), x);
  return select(less(size, x.like(polynomial_below)), near, far);
}

Value erfc(const Value& x) {
  const Value tail = erfc_of_positive(abs(x));
  return select(less(x, x.like(0)), x.like(2) - tail, tail);
}

Value erfcx(const Value& x) {
  const Value size = abs(x);
  const Value scaled = erfcx_of_positive(size);
  return select(less(x, x.like(0)),
                exp_of_square(at_most(size, erfc_saturates_from), 1) * 2 - scaled, scaled);
}

Value log_ndtr(const Value& x) {
  const Value size = abs(x);
  const Value scaled = erfcx_of_positive(size * (std::numbers::sqrt2 / 2)) * 0.5;
  const Value upper = log1p(-(scaled * exp_of_square(at_most(size, ndtr_saturates_from), -0.5)));
  return select(less(x.like(0), x), upper, log(scaled) - x * 0.5 * x);
}

FastPath lgamma(const Value& x) {
  // From here, the first term that is left out of Stirling's series is at most 3e-17.
  constexpr double stirling_from = 10;
  // Subnormal numbers, and those near 2.6e305 where the result overflows, take the slow path.
  constexpr double fast_from = 1e-300;
  constexpr double fast_below = 1e300;
  // Below `stirling_from`, x is 2 + u plus a whole number, and the factors between them make one
  // product. Around the minimum at 1.46 there is none, since its logarithm would cancel.
  const Value whole = call("nearbyint", {x + 0.2});
  const Value u = x - whole;
  const Value below_two = less(whole, x.like(2));
  Value product = select(less(whole, x.like(1)), fma(x, x, x), select(below_two, x, x.like(1)));
  for (int k = 2; k < stirling_from; ++k) {
    product = product * select(less(x.like(k), whole), u + k, x.like(1));
  }
  const Value is_small = less(x, x.like(stirling_from));
  const Value logarithm = log_of_normal(select(is_small, product, x));
  // lgamma(2 + u) / u, for -0.7 <= u <= 0.3.
  const Value small =
      fma(u, polynomial(polynomials::lgamma_float64, u), select(below_two, -logarithm, logarithm));
  const Value step = x.like(1) / x;
  const Value series = polynomial(stirling_coefficients, step * step);
  const Value large = fma(x - 0.5, logarithm - 1, fma(series, step, x.like(half_log_two_pi - 0.5)));
  return {select(is_small, small, large), is_between(fast_from, x, fast_below)};
}

FastPath digamma(const Value& x) {
  const Value w = x.like(1) / x;
  const Value z = w * w;
  const Value far = log(x) - fma(z, polynomial(polynomials::far_digamma_float64, z), w * 0.5);
  // Below 2 it is digamma(1 + u), less 1 / x below 1. Taking out the root keeps the digits there.
  const Value below_one = less(x, x.like(1));
  const Value u = select(below_one, x, x - 1);
  const Value from_root = (u - 0x1.d8b618d5af8fep-2) + 0x1.1e563779a1f5bp-56;
  const Value near = fma(from_root, polynomial(polynomials::digamma_float64, u - 0.5),
                         select(below_one, -w, x.like(0)));
  return {select(less(x, x.like(2)), near, far), less(x.like(0), x)};
}

// The order is a constant, so LLVM keeps just one of the two.
FastPath polygamma(const Value& order, const Value& x) {
  const FastPath first = digamma(x);
  return {select(equal(order, order.like(0)), first.value, trigamma_of_positive(x)),
          first.is_valid & less(order, order.like(2))};
}

// After Giles (2010), "Approximating the erfinv function".
FastPath ndtri(const Value& p) {
  const Value spread = p * 4 * (p.like(1) - p);
  const Value w = -log_of_normal(spread);
  // The end of the polynomial's interval, on whose middle it is centred. It leaves 0.097% of the
  // probability to the slow path.
  constexpr double largest_w = 6.25;
  const Value ratio = polynomial(polynomials::ndtri_float64, w - (largest_w / 2));
  return {(p * 2 - 1) * ratio, less(p.like(std::exp(-largest_w)), spread)};
}

}  // namespace credence::detail::ir
