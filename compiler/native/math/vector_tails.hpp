// The kernel functions for the incomplete gamma and beta functions, as vector code. Each takes the
// arguments that its kernel function does, and gives NaN in the lanes that it leaves to that.
#pragma once

#include <credence/compiler/native/math/vector_dual.hpp>
#include <span>

namespace credence::detail::ir {

Dual log_gamma_tail_normalizer(std::span<const Dual> arguments);
Dual log_gamma_tail(std::span<const Dual> arguments);
Dual log_beta_tail_normalizer(std::span<const Dual> arguments);
Dual log_beta_tail(std::span<const Dual> arguments);

}  // namespace credence::detail::ir
