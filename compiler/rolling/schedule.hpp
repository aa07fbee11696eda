// Lays the statements of a cycle out in steps and lanes.
#pragma once

#include <credence/compiler/rolling/packs.hpp>
#include <vector>

namespace credence::detail::rolling {

struct Schedule {
  enum class Verdict : std::uint8_t {
    no_chain,   ///< statements that only look alike
    too_short,  ///< a chain that is as fast, and soon compiled, as it stands
    irregular,
    rolled,
  };

  Verdict verdict;
  Recurrence recurrence{};
};

/// `members` are the statements, in order, of classes that lead to each other; `classes` has that
/// of every statement. If `is_strict`, all steps must be alike. Otherwise a step does the work of
/// every class, and masks choose what counts. The first and last few steps may be left out.
Schedule schedule_cycle(const Dataflow& flow, const std::vector<int>& members,
                        const std::vector<int>& classes, bool is_strict);

}  // namespace credence::detail::rolling
