// The states of a process in which no new machine code can be made.
#pragma once

#include <optional>
#include <string>

namespace credence::detail::ir {

/// Whether memory may be made executable, which a sandbox may forbid at any time.
bool can_map_code();

/// Call this after each use of LLVM, which makes static objects as it first needs them.
void watch_for_exit();

/// Whether `exit` may have destroyed any of those.
bool is_exiting();

/// Which of these states the process is in, as a clause.
std::optional<std::string> why_no_code();

}  // namespace credence::detail::ir
