// Special functions as vector code, for float64.
#pragma once

#include <array>
#include <credence/compiler/native/math/vector_math.hpp>

namespace credence::detail::ir {

/// Stirling's series: B(2k) / (2k (2k - 1)), with B the Bernoulli numbers.
inline constexpr std::array stirling_coefficients{1. / 12,   -1. / 360,      1. / 1260, -1. / 1680,
                                                  1. / 1188, -691. / 360360, 1. / 156};

Value erf(const Value& x);
Value erfc(const Value& x);
Value erfcx(const Value& x);
Value log_ndtr(const Value& x);

/// For x >= 0.
Value erfcx_of_positive(const Value& x);

/// For positive, finite and normal numbers.
FastPath lgamma(const Value& x);
/// For positive numbers.
FastPath digamma(const Value& x);
/// For positive numbers and the orders 0 and 1.
FastPath polygamma(const Value& order, const Value& x);
/// For all but the outer thousandth of the probability.
FastPath ndtri(const Value& p);

}  // namespace credence::detail::ir
