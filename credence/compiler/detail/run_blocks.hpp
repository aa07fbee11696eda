#pragma once

namespace credence::detail {

/// Calls `block(context, i)` for each i below `count`, within this thread's `ThreadLimit`.
void run_blocks(void (*block)(void*, int), void* context, int count) noexcept;

}  // namespace credence::detail
