// Draws from gamma distributions, in a form that never underflows and mostly takes no logarithm.
#pragma once

#include <credence/tensor/random.hpp>
#include <functional>

namespace credence::detail {

/// Draws of Gamma(a, 1) in float64, each `base` exp(`log_factor`). The factor is a constant, and is
/// 1 unless a is under 1. The base carries the derivatives that keep a draw's cdf fixed.
struct GammaDraws {
  GammaDraws(const Key& key, const Tensor& a, const Shape& shape);

  /// `x` times this power of the factor.
  Tensor scaled(const Tensor& x, double power = 1) const;
  Tensor value() const { return scaled(base); }

  Tensor has_factor;
  Tensor log_factor = 0.0;
  Tensor base;
};

/// `where`, which leaves out `rare` if the condition is known to be false everywhere. Compiled code
/// skips it by itself.
Tensor where_rarely(const Tensor& condition, const std::function<Tensor()>& rare,
                    const Tensor& usual);

}  // namespace credence::detail
