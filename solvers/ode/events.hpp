// Events at given times. A scan goes through the events and the output times in order, and solves
// from each to the next. So the cost of a gradient is linear in the number of events, and
// derivatives in their times and amounts need no rule of their own.
#pragma once

#include <credence/solvers/odeint.hpp>

namespace credence::detail {

/// The state at the second time, given that at the first. The third is the span of the whole run.
using Advance = std::function<Tensors(const Tensors&, const Tensor&, const Tensor&, const Tensor&)>;

/// The times are float64, and the state is floating.
Tensors solve_with_events(const Advance& advance, const Tensors& start, const Tensor& t0,
                          const Tensor& times, const Events<FlatFunction>& events);

}  // namespace credence::detail
