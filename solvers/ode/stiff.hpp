#pragma once

#include <credence/solvers/ode/solver.hpp>

namespace credence::detail {

/// The stiff method's Jacobian is dense, so it takes no more elements in the state than this.
inline constexpr std::int64_t most_stiff_elements = 2000;

/// Records the states at `times` by the stiff method. An earlier try got as far as `tried`.
Tensors solve_stiff(const Equation& equation, const Tensors& start, const Tensor& t0,
                    const Tensor& times, const Tensor& span, const Tensor& tried,
                    const OdeOptions& options);

}  // namespace credence::detail
