// Transcendental functions as straight-line vector code, for float32 and float64. They treat
// infinities, NaN, signed zeros and subnormal numbers as the C library does.
#pragma once

#include <credence/compiler/native/ir.hpp>
#include <span>

namespace credence::detail::ir {

inline Value fma(const Value& a, const Value& b, const Value& c) {
  return call("fmuladd", {a, b, c});
}
/// a b + c with one rounding, on any CPU.
inline Value exact_fma(const Value& a, const Value& b, const Value& c) {
  return call("fma", {a, b, c});
}
inline Value abs(const Value& x) { return call("fabs", {x}); }
inline Value sqrt(const Value& x) { return call("sqrt", {x}); }
inline Value copysign(const Value& size, const Value& sign) {
  return call("copysign", {size, sign});
}
inline Value is_nan(const Value& x) { return compare("uno", "", x, x); }
/// Whether low < x < high.
inline Value is_between(double low, const Value& x, double high) {
  return less(x.like(low), x) & less(x, x.like(high));
}
inline Value operator!(const Value& truth) { return equal(truth, truth.like(0)); }
// Both let NaN through.
Value at_least(const Value& x, double low);
Value at_most(const Value& x, double high);

using Coefficients = std::span<const double>;  ///< from the constant term up
Value polynomial(Coefficients coefficients, const Value& x);

/// A value that is right only where `is_valid`, which is nearly everywhere that matters for speed.
struct FastPath {
  Value value;
  Value is_valid;
};

Value exp(const Value& x);
Value expm1(const Value& x);
Value log(const Value& x);
/// The same for a positive, finite and normal number.
Value log_of_normal(const Value& x);
Value log1p(const Value& x);
Value tanh(const Value& x);
Value sigmoid(const Value& x);
/// log(1 + exp(-|x|)), which softplus and logaddexp add to a maximum.
Value softplus_excess(const Value& x);

// These are for float64 only.
Value log2(const Value& x);
Value log10(const Value& x);
/// For an exponent that is whole or half a whole number, a result that a double can hold is exact.
Value pow(const Value& x, const Value& exponent);

}  // namespace credence::detail::ir
