// Loop rerolling. A C++ loop leaves a copy of its body in the trace for each iteration. This pass
// finds the copies by what they compute, and not by their order, so that nested loops, branches on
// the data and sums of uneven lengths need no rules of their own.
//
//   dataflow      sees slices as views, and chains of additions as sums
//   recurrences   finds cycles among statements that are alike; `schedule` lays each out in steps
//   packs         groups the other statements that are alike, in the order that readers want
//   lanes, steps  record a pack as array operations, and a recurrence as a `scan`
//   values, grid  read each operand as a broadcast, a slice or a gather
#pragma once

#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// `program` with its repeated work as array operations and scans, in time linear in its size. One
/// without repetition comes back as it is. Its first `bound_inputs` inputs are bound data. A long
/// sum may be added in another order, and if several checks fail, another may be the first.
Program roll_loops(Program program, int bound_inputs);

}  // namespace credence::detail
