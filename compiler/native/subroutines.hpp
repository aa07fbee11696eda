#pragma once

#include <credence/tensor/program/primitive.hpp>

namespace credence::detail::ir {

/// Runs a kernel for machine code. If it is a driver, such as CVODES, what it calls is compiled
/// too.
void run_kernel(const KernelCall& call);

}  // namespace credence::detail::ir
