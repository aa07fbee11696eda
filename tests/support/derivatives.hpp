#pragma once

#include <functional>
#include <tests/support/testing.hpp>

namespace testing {

using Unary = std::function<Tensor(const Tensor&)>;

/// The derivative of `f` at `x` along `direction`, from a five-point stencil.
Tensor finite_difference(const Unary& f, const Tensor& x, const Tensor& direction,
                         double step = 1e-3);

/// Checks `f` at `x`: forward mode, reverse mode and second derivatives against finite differences,
/// `vmap` against a loop, and the compiled value and gradient against the eager ones.
void check_transforms(const Unary& f, const Tensor& x);

}  // namespace testing
