#pragma once

#include <credence/autodiff/odeint.hpp>
#include <credence/tensor/detail/storage.hpp>

namespace credence::detail {

/// Records the solution at each of `times`, stacked. `slope` takes the float64 time and then the
/// state.
Tensors dormand_prince(const FlatFunction& slope, const Tensors& start, const Tensor& t0,
                       const Tensor& times, const OdeOptions& options);

}  // namespace credence::detail
