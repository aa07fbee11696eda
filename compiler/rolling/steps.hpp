#pragma once

#include <credence/compiler/rolling/values.hpp>

namespace credence::detail::rolling {

/// Records the recurrence with this `number` as a `scan`, and defines the results of its packs.
void record_recurrence(const Dataflow& flow, const Packing& packing, int number, Values& values);

}  // namespace credence::detail::rolling
