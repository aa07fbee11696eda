// The trigonometric and hyperbolic functions and their inverses as vector code, for float64.
#pragma once

#include <credence/compiler/native/math/vector_math.hpp>

namespace credence::detail::ir {

// For arguments up to 1e12. Beyond that, reducing them takes hundreds of digits of pi.
FastPath sin(const Value& x);
FastPath cos(const Value& x);
FastPath tan(const Value& x);

Value asin(const Value& x);
Value acos(const Value& x);
Value atan(const Value& x);

// For arguments that leave no square or exponential out of range.
FastPath atan2(const Value& y, const Value& x);
FastPath hypot(const Value& a, const Value& b);
FastPath sinh(const Value& x);
FastPath cosh(const Value& x);
FastPath asinh(const Value& x);
FastPath acosh(const Value& x);

Value atanh(const Value& x);

}  // namespace credence::detail::ir
