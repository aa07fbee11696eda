// Where to cut a range of integration: at the jumps, kinks and peaks of the function, which are its
// switches in the sense of ode/switches.hpp.
#pragma once

#include <credence/solvers/detail/closure.hpp>

namespace credence::detail {

/// The point of the range that is nearest to 0, or 0 if that is not finite.
Tensor anchor_of(const Tensor& low, const Tensor& high);

/// A vector of points of the range, in any order, which move with the switches of `f`. They are
/// sought outwards from the anchor, which is among them, and fills the places that are left over.
Tensor find_breaks(const Closure& f, const Tensor& low, const Tensor& high);

}  // namespace credence::detail
