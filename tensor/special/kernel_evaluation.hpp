// What a back end needs to run a kernel function inside a loop of its own.
#pragma once

#include <credence/tensor/program/attributes.hpp>
#include <cstdint>

namespace credence::detail {

/// `partial` at one point, whose `arity` arguments lie `stride` elements apart.
double evaluate_kernel(const Partial& partial, const double* arguments, int arity,
                       std::int64_t stride);

}  // namespace credence::detail
