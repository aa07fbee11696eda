// Finds the statements that repeat in steps, each of which needs those before it.
#pragma once

#include <credence/compiler/rolling/packs.hpp>
#include <vector>

namespace credence::detail::rolling {

/// Fills in the recurrences of `packing`, and their members' places. Returns whether each statement
/// is part of a repeating chain, even one that is too short or too irregular to become a `scan`.
std::vector<bool> find_recurrences(const Dataflow& flow, Packing& packing);

}  // namespace credence::detail::rolling
