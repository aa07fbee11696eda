#include <bit>
#include <cmath>
#include <credence/compiler/native/math/polynomial_tables.hpp>
#include <credence/compiler/native/math/vector_math.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numbers>
#include <optional>

namespace credence::detail::ir {
namespace {

// What depends on the floating format. tools/polynomial_tables.py makes the polynomials.
struct Format {
  DType bits;
  int fraction_bits;
  int bias;
  double ln2_high;  // short enough that its product with any exponent is exact
  double ln2_low;   // log(2) - ln2_high
  // Arguments are clamped to these, where exp is already 0 or infinite, so that 2^n stays in range.
  double exp_lowest;
  double exp_highest;
  Coefficients exp;       // (exp(r) - 1 - r) / r^2, for |r| <= log(2) / 2
  Coefficients log;       // (2 atanh(s) / s - 2) / z with z = s^2, for |s| <= 3 - 2 sqrt(2)
  Coefficients wide_log;  // the same, for s <= 1 / 3
};

const Format& format_of(const Value& x) {
  static const Format for_float32{.bits = DType::int32,
                                  .fraction_bits = 23,
                                  .bias = 127,
                                  .ln2_high = 0x1.62e4p-1,
                                  .ln2_low = 1.4286068203094173e-06,
                                  .exp_lowest = -105,
                                  .exp_highest = 89,
                                  .exp = polynomials::exp_float32,
                                  .log = polynomials::log_float32,
                                  .wide_log = polynomials::wide_log_float32};
  static const Format for_float64{.bits = DType::int64,
                                  .fraction_bits = 52,
                                  .bias = 1023,
                                  .ln2_high = 0x1.62e42feep-1,
                                  .ln2_low = 1.9082149292705877e-10,
                                  .exp_lowest = -746,
                                  .exp_highest = 710,
                                  .exp = polynomials::exp_float64,
                                  .log = polynomials::log_float64,
                                  .wide_log = polynomials::wide_log_float64};
  return x.kind.dtype == DType::float32 ? for_float32 : for_float64;
}

Value bits_of(const Value& x) { return convert("bitcast", x, format_of(x).bits); }
Value float_of(const Value& bits, const Value& like) {
  return convert("bitcast", bits, like.kind.dtype);
}

// A number with up to twice the digits of its format, as an unevaluated sum (Dekker 1971).
struct Extended {
  Value high;
  Value low;

  // The addend may not be the larger, unless `high` is 0.
  Extended plus(const Value& addend) const {
    const Value sum = high + addend;
    return {sum, ((high - sum) + addend) + low};
  }

  Extended times(const Value& factor) const {
    const Value product = high * factor;
    return {product, fma(low, factor, exact_fma(high, factor, -product))};
  }
};

// exp(x + low) = 2^n (1 + excess), by Cody and Waite's reduction.
struct Exponential {
  explicit Exponential(const Value& x, const std::optional<Value>& low = std::nullopt) {
    const Format& format = format_of(x);
    // Adding this rounds to a whole number, which then sits in the lowest bits.
    const Value rounder = x.like(std::ldexp(1.5, format.fraction_bits));
    const Value shifted = fma(x, x.like(std::numbers::log2e), rounder);
    const Value whole = shifted - rounder;
    reduced.high = fma(whole, x.like(-format.ln2_high), x);
    reduced.low = fma(whole, x.like(-format.ln2_low), low.value_or(x.like(-0.0)));
    r = low ? reduced.high + reduced.low : fma(whole, x.like(-format.ln2_low), reduced.high);
    series = polynomial(format.exp, r);
    excess = fma(series, r * r, r);
    const Value low_bits = bits_of(shifted);
    n = low_bits - bits_of(rounder);
  }

  Value power_of_two(const Value& biased) const {
    return float_of(biased << format_of(excess).fraction_bits, excess);
  }

  // Two factors, each a normal number, so that the product overflows and underflows as it should.
  Value result() const {
    const Value both = n + 2.0 * format_of(excess).bias;
    const Value half = both >> 1;
    const Value first = power_of_two(half);
    const Value scaled = fma(excess, first, first);
    return scaled * power_of_two(both - half);
  }

  // The same where the result is a normal number.
  Value normal_result() const {
    const Value scale = power_of_two(n + format_of(excess).bias);
    return fma(excess, scale, scale);
  }

  // The same with what rounding took from r and from 1 + r put back, so that little error is left
  // but that of the last addition.
  Value precise_result() const {
    const Value lost = (reduced.high - r) + reduced.low;
    const Extended sum = Extended{r.like(1), fma(series, r * r, fma(lost, r, lost))}.plus(r);
    const Value both = n + 2.0 * format_of(excess).bias;
    const Value half = both >> 1;
    return (sum.high + sum.low) * power_of_two(half) * power_of_two(both - half);
  }

  Value n;
  Extended reduced;  // x - n log(2)
  Value r;           // that, rounded
  Value series;
  Value excess;
};

Value exp_of_minus_abs(const Value& x) {
  return Exponential(at_least(-abs(x), format_of(x).exp_lowest)).result();
}

// f - (log(1 + f) + correction), through log(1 + f) = 2 atanh(f / (2 + f)). The leading term is f
// itself, so that the rounding of the quotient matters little.
Value log_shortfall(const Value& f, Coefficients series, const Value& correction) {
  const Value s = f / (f + 2);
  const Value z = s * s;
  const Value half_square = f * f * 0.5;
  return half_square - fma(s, fma(polynomial(series, z), z, half_square), correction);
}

// A positive normal number as 2^exponent times a fraction from sqrt(1/2) to sqrt(2).
struct Decomposed {
  explicit Decomposed(const Value& x) {
    const Format& format = format_of(x);
    const Value low = bits_of(x.like(std::numbers::sqrt2 / 2));
    const Value nudge = bits_of(x.like(1)) - low;
    const Value nudged = bits_of(x) + nudge;
    const Value mask = low.like_bits((std::uint64_t{1} << format.fraction_bits) - 1);
    fraction = float_of((nudged & mask) + low, x);
    biased = nudged >> format.fraction_bits;
    // Small integers become floats by way of the lowest bits of a large power of two.
    const double carrier = std::ldexp(1.0, format.fraction_bits);
    exponent = float_of(biased | bits_of(x.like(carrier)), x) - (carrier + format.bias);
  }

  Value fraction;
  Value biased;
  Value exponent;
};

Value log_from_parts(const Value& exponent, const Value& f) {
  const Format& format = format_of(f);
  return fma(exponent, f.like(format.ln2_high),
             f - log_shortfall(f, format.log, exponent * format.ln2_low));
}

// Any positive and finite number as 2^exponent (1 + f), and its logarithm in three precisions. They
// start alike, so that LLVM shares the work among a power and its derivatives.
struct Logarithm {
  explicit Logarithm(const Value& x) {
    const Format& format = format_of(x);
    const Value subnormal = less(x, x.like(std::ldexp(1.0, 1 - format.bias)));
    const Decomposed parts(select(subnormal, x * std::ldexp(1.0, format.fraction_bits), x));
    exponent = select(subnormal, parts.exponent - format.fraction_bits, parts.exponent);
    f = parts.fraction - 1;
  }

  Value rounded() const { return log_from_parts(exponent, f); }

  // In float64, to 2e-17.
  Extended extended() const {
    const Format& format = format_of(f);
    const Value lead = fma(exponent, f.like(format.ln2_high), f);
    const Value lost = fma(exponent, f.like(format.ln2_high), -lead) + f;
    return Extended{lead, lost}.plus(-log_shortfall(f, format.log, exponent * format.ln2_low));
  }

  // In float64, to a relative 1e-19: the first two terms of 2 atanh(s) are extended too.
  Extended precise() const {
    const Format& format = format_of(f);
    const Value divisor = f + 2;
    const Value s = f / divisor;
    const Value s_low = (exact_fma(-s, divisor, f) - s * (f - (divisor - 2))) / divisor;
    const Value z = s * s;
    const Extended cube = Extended{z, exact_fma(s, s, -z)}.times(s);
    constexpr double two_thirds_low = 0x1.5555555555555p-55;
    const Extended second = cube.times(f.like(2.0 / 3));
    const Value low = fma(s_low * 2, fma(z, z, z) + 1, second.low + cube.high * two_thirds_low);
    const Value rest = fma(cube.high * z, polynomial(polynomials::precise_log_float64, z),
                           exponent * format.ln2_low);
    return Extended{exponent * format.ln2_high, low}.plus(s * 2).plus(second.high).plus(rest);
  }

  Value exponent;
  Value f;
};

// `usual`, but the logarithm of `x` where that is not a finite number.
Value with_log_edges(const Value& x, const Value& usual) {
  const Value finite = select(less(x, x.like(infinity)), usual, x);
  const Value edge = select(equal(x, x.like(0)), x.like(-infinity), x.like(not_a_number));
  return select(less(x.like(0), x), finite, edge);
}

// log(x) times a constant, which is `high` + `low`.
Value scaled_log(const Value& x, double high, double low) {
  const Extended natural = Logarithm(x).extended();
  const Value rest = fma(natural.low, x.like(high), natural.high * low);
  return with_log_edges(x, exact_fma(natural.high, x.like(high), rest));
}

Value is_whole(const Value& x) { return equal(call("floor", {x}), x); }

// For all arguments, with the special cases of the C library.
Value precise_pow(const Value& x, const Value& p) {
  const Format& format = format_of(x);
  const Value size = abs(x);
  const Extended logarithm = Logarithm(size).precise();
  const Extended y = Extended{with_log_edges(size, logarithm.high), logarithm.low}.times(p);
  const Value in_range = is_between(format.exp_lowest, y.high, format.exp_highest);
  const Value power = Exponential(at_most(at_least(y.high, format.exp_lowest), format.exp_highest),
                                  select(in_range, y.low, x.like(0)))
                          .precise_result();
  const Value is_odd = is_whole(p) & !is_whole(p * 0.5);
  const Value is_complex = is_between(-infinity, x, 0) & !is_whole(p);
  const Value is_one = equal(p, p.like(0)) | equal(x, x.like(1)) |
                       (equal(size, x.like(1)) & equal(abs(p), p.like(infinity)));
  const Value real = select(is_odd, copysign(power, x), power);
  return select(is_one, x.like(1), select(is_complex, x.like(not_a_number), real));
}

}  // namespace

Value at_least(const Value& x, double low) { return select(less(x, x.like(low)), x.like(low), x); }
Value at_most(const Value& x, double high) {
  return select(less(x.like(high), x), x.like(high), x);
}

// Estrin's scheme, whose chain of dependent operations is short. The constant term is added last,
// so that the others' rounding is small beside it.
Value polynomial(Coefficients coefficients, const Value& x) {
  std::vector<Value> terms;
  for (const double each : coefficients.subspan(1)) terms.push_back(x.like(each));
  for (Value power = x; terms.size() > 1; power = power * power) {
    std::vector<Value> pairs;
    for (std::size_t i = 0; i < terms.size(); i += 2) {
      pairs.push_back(i + 1 < terms.size() ? fma(terms[i + 1], power, terms[i]) : terms[i]);
    }
    terms = std::move(pairs);
  }
  return fma(terms[0], x, x.like(coefficients[0]));
}

Value exp(const Value& x) {
  const Format& format = format_of(x);
  return Exponential(at_most(at_least(x, format.exp_lowest), format.exp_highest)).result();
}

Value expm1(const Value& x) {
  const Format& format = format_of(x);
  // Below this, exp(x) is under half an ulp of 1, and the result is -1.
  const double saturates_below = -format.fraction_bits;
  // Within this, x^2 / 2 is under half an ulp of x, and the result is x with its sign.
  const double linear_within = std::ldexp(1.0, -format.fraction_bits - 2);
  const Exponential parts(at_most(at_least(x, saturates_below), format.exp_highest));
  // Half the result, since 2^n itself may overflow.
  const Value scale = parts.power_of_two(parts.n + (format.bias - 1));
  const Value result = fma(scale, parts.excess, scale - 0.5) * 2;
  return select(less(abs(x), x.like(linear_within)), x, result);
}

Value log(const Value& x) { return with_log_edges(x, Logarithm(x).rounded()); }

Value log_of_normal(const Value& x) {
  const Decomposed parts(x);
  return log_from_parts(parts.exponent, parts.fraction - 1);
}

Value log2(const Value& x) { return scaled_log(x, std::numbers::log2e, 0x1.777d0ffda0d24p-56); }

Value log10(const Value& x) { return scaled_log(x, std::numbers::log10e, 0x1.95355baaafad3p-57); }

Value pow(const Value& x, const Value& exponent) {
  // The error of the logarithm, times an exponent up to this, is about an ulp of the result.
  constexpr double largest_exponent = 6;
  constexpr double normal_within = 700;
  const Extended y = Logarithm(x).extended().times(exponent);
  const Value usual = Exponential(y.high, y.low).normal_result();
  const Value is_usual = (less(abs(exponent), x.like(largest_exponent)) & !is_whole(exponent * 2)) &
                         is_between(0, x, infinity) & less(abs(y.high), x.like(normal_within));
  return x.builder->replace_unless(all_lanes(is_usual), usual, [&] {
    return select(is_usual, usual, precise_pow(x, exponent));
  });
}

Value log1p(const Value& x) {
  const Format& format = format_of(x);
  const Value sum = x + 1;
  const Decomposed parts(sum);
  // What rounding took from the sum goes back into the fraction, until it is too small to matter.
  const Value unscale =
      float_of((parts.biased.like(2.0 * format.bias) - parts.biased) << format.fraction_bits, x);
  const Value lost = (x - (sum - 1)) * unscale;
  // From here the 1 is far below an ulp of x, and further up `unscale` would leave its range.
  constexpr double one_is_negligible_from = 0x1p60;
  const Value kept = select(less(x, x.like(one_is_negligible_from)), lost, x.like(0));
  const Value result =
      with_log_edges(sum, log_from_parts(parts.exponent, parts.fraction - 1 + kept));
  return select(equal(x, x.like(0)), x, result);
}

Value tanh(const Value& x) {
  // 1 - tanh(20) is 8.5e-18, which rounds away. The clamp keeps the quotient from being inf / inf.
  constexpr double saturates_from = 20;
  const Value grown = expm1(at_most(abs(x), saturates_from) * 2);
  return copysign(grown / (grown + 2), x);
}

Value sigmoid(const Value& x) {
  const Value small = exp_of_minus_abs(x);
  const Value numerator = select(less(x, x.like(0)), small, x.like(1));
  return numerator / (small + 1);
}

Value softplus_excess(const Value& x) {
  const Value f = exp_of_minus_abs(x);
  return f - log_shortfall(f, format_of(x).wide_log, x.like(-0.0));
}

}  // namespace credence::detail::ir
