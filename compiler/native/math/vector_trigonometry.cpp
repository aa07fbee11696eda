#include <array>
#include <credence/compiler/native/math/polynomial_tables.hpp>
#include <credence/compiler/native/math/vector_trigonometry.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numbers>

namespace credence::detail::ir {
namespace {

// Their sum is pi / 2 to 161 bits.
constexpr std::array half_pi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

constexpr double largest_to_square = 1e150;
constexpr double largest_to_exponentiate = 709;

// NaN counts as within the limit, since the formulas pass it on.
Value is_within(const Value& x, double limit) { return !less(x.like(limit), abs(x)); }

Value bit_pattern(const Value& x) { return convert("bitcast", x, DType::int64); }

// `x`, negated where the highest of `bits` is set.
Value flipped(const Value& x, const Value& bits) {
  const Value sign = bits & bits.like_bits(std::uint64_t{1} << 63U);
  return convert("bitcast", binary("", "xor", bit_pattern(x), sign), DType::float64);
}

// |x| as a number of right angles plus a remainder, with the sine and cosine of the remainder.
struct Quadrant {
  explicit Quadrant(const Value& x) {
    // Up to here the rounding of the quotient leaves the remainder within the polynomials' margin.
    constexpr double largest_argument = 1e12;
    is_valid = is_within(x, largest_argument);
    // Adding this rounds to a whole number, which then sits in the lowest bits.
    const Value rounder = x.like(0x1.8p52);
    const Value shifted = fma(abs(x), x.like(2 * std::numbers::inv_pi), rounder);
    const Value whole = shifted - rounder;
    turns = bit_pattern(shifted);
    is_even = equal(turns & turns.like(1), turns.like(0));

    const Value rough = exact_fma(whole, x.like(-half_pi[0]), abs(x));
    const Value rest = whole * half_pi[1];
    const Value r = rough - rest;
    const Value rest_low =
        fma(whole, x.like(half_pi[2]), exact_fma(whole, x.like(half_pi[1]), -rest));
    const Value low = ((rough - r) - rest) - rest_low;
    const Value z = r * r;
    sine = r + fma(r * z, polynomial(polynomials::sin_float64, z), low);
    const Value fourth_order = fma(z * z, polynomial(polynomials::cos_float64, z), -(r * low));
    cosine = fma(z, x.like(-0.5), fourth_order) + 1;
  }

  Value is_valid;
  Value turns;
  Value is_even;
  Value sine;
  Value cosine;
};

// The angle of the point (`run`, `rise`), or of (-`run`, `rise`) where it `is_obtuse`. Neither is
// negative. It is a multiple of pi / 4 and the arctangent of a quotient of at most 1 / 2.
Value angle(const Value& rise, const Value& run, const Value& is_obtuse) {
  const Value is_steep = less(run, rise);
  const Value shorter = select(is_steep, run, rise);
  const Value longer = select(is_steep, rise, run);
  const Value is_diagonal = less(longer, shorter * 2);
  const Value t = select(is_diagonal, shorter - longer, shorter) /
                  select(is_diagonal, shorter + longer, longer);
  const Value turned = select(equal(is_steep, is_obtuse), t, -t);
  const Value acute = select(is_diagonal, t.like(0.5), select(is_steep, t.like(1), t.like(0)));
  const Value right_angles = select(is_obtuse, t.like(2) - acute, acute);
  const Value z = t * t;
  const Value rest =
      fma(turned * z, polynomial(polynomials::atan_float64, z), right_angles * half_pi[1]);
  return fma(right_angles, t.like(half_pi[0]), turned + rest);
}

Value acute_angle(const Value& rise, const Value& run) {
  return angle(rise, run, rise.builder->constant(rise.kind.as(DType::boolean), 0));
}

// sqrt(1 - x^2).
Value other_side(const Value& x) { return sqrt(exact_fma(-x, x, x.like(1))); }

}  // namespace

FastPath sin(const Value& x) {
  const Quadrant q(x);
  return {flipped(flipped(select(q.is_even, q.sine, q.cosine), q.turns << 62), bit_pattern(x)),
          q.is_valid};
}

FastPath cos(const Value& x) {
  const Quadrant q(x);
  return {flipped(select(q.is_even, q.cosine, q.sine), (q.turns + 1) << 62), q.is_valid};
}

FastPath tan(const Value& x) {
  const Quadrant q(x);
  const Value ratio = select(q.is_even, q.sine, -q.cosine) / select(q.is_even, q.cosine, q.sine);
  return {flipped(ratio, bit_pattern(x)), q.is_valid};
}

Value asin(const Value& x) { return copysign(acute_angle(abs(x), other_side(x)), x); }

Value acos(const Value& x) { return angle(other_side(x), abs(x), less(x, x.like(0))); }

Value atan(const Value& x) { return copysign(acute_angle(abs(x), x.like(1)), x); }

FastPath atan2(const Value& y, const Value& x) {
  const Value is_obtuse = less(bit_pattern(x), bit_pattern(x).like(0));
  return {copysign(angle(abs(y), abs(x), is_obtuse), y),
          is_between(0, abs(x) + abs(y), largest_to_square * largest_to_square)};
}

FastPath hypot(const Value& a, const Value& b) {
  const Value size = abs(a) + abs(b);
  return {sqrt(fma(a, a, b * b)),
          is_between(1 / largest_to_square, size, largest_to_square) | equal(size, size.like(0))};
}

FastPath sinh(const Value& x) {
  const Value grown = expm1(abs(x));
  return {copysign((grown + grown / (grown + 1)) * 0.5, x), is_within(x, largest_to_exponentiate)};
}

FastPath cosh(const Value& x) {
  const Value grown = exp(abs(x));
  return {fma(grown, x.like(0.5), x.like(0.5) / grown), is_within(x, largest_to_exponentiate)};
}

FastPath asinh(const Value& x) {
  const Value excess = x * x / (sqrt(fma(x, x, x.like(1))) + 1);
  return {copysign(log1p(abs(x) + excess), x), is_within(x, largest_to_square)};
}

FastPath acosh(const Value& x) {
  const Value t = select(less(x, x.like(1)), x.like(not_a_number), x - 1);
  return {log1p(t + sqrt(fma(t, t, t * 2))), is_within(t, largest_to_square)};
}

// The argument of log1p is 2 |x| / (1 - |x|), with its leading term apart.
Value atanh(const Value& x) {
  const Value twice = abs(x) * 2;
  const Value ratio = abs(x) / (x.like(1) - abs(x));
  const Value is_small = less(abs(x), x.like(0.5));
  return copysign(log1p(select(is_small, fma(twice, ratio, twice), ratio * 2)) * 0.5, x);
}

}  // namespace credence::detail::ir
