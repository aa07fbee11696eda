#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <functional>

namespace credence {

struct IntegrateOptions {
  /// Each element's error is within atol + rtol times the integral of its absolute value. Where
  /// the function works in float32, it is at least 1e-5.
  double rtol = 1e-8;
  double atol = 0;
  std::int64_t max_splits = 1000;  ///< how often a part of the range may be halved
};

/// The integral of `f` from the scalar `lower` to `upper`, either of which may be infinite. `f`
/// maps a scalar to a tensor, and the result has that shape, in float64. It is differentiable in
/// the limits and in what `f` captures. To miss the tolerance is a `DomainError`.
Tensor integrate(const std::function<Tensor(const Tensor&)>& f, const Tensor& lower,
                 const Tensor& upper, const IntegrateOptions& options = {});

}  // namespace credence
