#pragma once

#include <credence/compiler/detail/native/ir.hpp>
#include <credence/compiler/detail/plan.hpp>
#include <vector>

namespace credence::detail::ir {

/// A plan, with the addresses of its buffers in the function that is being written.
struct Placed {
  Builder& builder;
  const Plan& plan;
  std::vector<Pointer> addresses;
  int vector_bytes;
};

/// Writes one vectorised loop nest for `ops`, which share a domain.
void emit_loops(const Placed& placed, const std::vector<const Op*>& ops);

}  // namespace credence::detail::ir
