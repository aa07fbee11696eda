// Roots of equations. A root is differentiable in every tensor that the function captures, by the
// implicit function theorem. If none is found, that is a `DomainError`.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <functional>

namespace credence {

struct RootOptions {
  /// The search ends with a Newton step of at most rtol |x|, which leaves a simple root exact to
  /// rounding. In float32 it is at least 1e-4.
  double rtol = 1e-8;
  double atol = 1e-12;  ///< is added to that once steps no longer help, as for a root at 0
  std::int64_t max_iterations = 200;
};

/// Two scalars at which a function has opposite signs.
struct Bracket {
  Tensor low;
  Tensor high;
};

/// An x with `f(x)` = 0, by Newton's method with a line search from `guess`. The result of `f` has
/// the shape of `guess`, and all its elements make one system of equations.
Tensor find_root(const std::function<Tensor(const Tensor&)>& f, const Tensor& guess,
                 const RootOptions& options = {});

/// A root of the scalar function `f` within `bracket`. It is always found if `f` is continuous.
Tensor find_root(const std::function<Tensor(const Tensor&)>& f, const Bracket& bracket,
                 const RootOptions& options = {});

}  // namespace credence
