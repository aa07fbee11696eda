#pragma once

#include <credence/compiler/native/loops.hpp>

namespace credence::detail::ir {

/// Writes `loop` as its blocks, which threads can share, and without the initialisers. The totals
/// of the blocks are combined in order.
void emit_parallel_loop(const EmitContext& context, const Loop& loop);

}  // namespace credence::detail::ir
