// Passes that make the steps of a scan do less.
#pragma once

#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// Loop distribution: leaves in each scan only what one step needs of the last. Work on the
/// sequences alone goes before it, and work that feeds only outputs and running sums after it, for
/// all steps at once. A scan whose steps are independent disappears.
Program distribute_scans(Program program);

/// Where a scan stacks a large carry that each step changes little, only for a scan in the other
/// direction to read, that one carries the array instead and undoes the changes.
Program undo_histories(Program program);

/// Where a scan's one carry is a number, and each step scales and shifts it, the carries are found
/// four steps at a time, and all else in the steps becomes array operations. The result cannot be
/// differentiated or batched.
Program look_ahead_in_scans(Program program);

}  // namespace credence::detail
