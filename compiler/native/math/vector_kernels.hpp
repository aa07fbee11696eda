// Kernel functions inside a loop. Those with vector code are too long to inline, so each is
// compiled once for the process, and loops call it.
#pragma once

#include <credence/compiler/native/ir.hpp>
#include <credence/tensor/program/attributes.hpp>

namespace credence::detail::ir {

/// Whether `partial` runs on whole vectors, and not one lane at a time.
bool has_vector_code(const Partial& partial);

/// `partial` of float64 `arguments`. The eager kernel's code computes the lanes that vector code
/// leaves, and all of them unless `may_approximate`. Lanes with a NaN argument cost next to
/// nothing.
Value call_kernel_function(const Partial& partial, const std::vector<Value>& arguments,
                           bool may_approximate);

}  // namespace credence::detail::ir
