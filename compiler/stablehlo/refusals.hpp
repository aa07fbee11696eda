// StableHLO cannot throw. So a program for an accelerator tells instead whether the CPU might have.
#pragma once

#include <credence/tensor/program/program.hpp>

namespace credence::detail::hlo {

/// Whether `node` needs no lowering there, since it is an assertion, or a solver's last resort
/// which is left to the CPU.
bool is_refusal(const Node& node);

/// Whether the CPU could refuse some inputs of `program`.
bool may_refuse(const Program& program);

/// `program` without assertions, and with a bool scalar as one more output. Where that is true, the
/// CPU would refuse nothing; where it is false, the other outputs mean nothing. Loops end at a
/// refusal.
Program with_verdict(const Program& program);

}  // namespace credence::detail::hlo
