#pragma once

#include <credence/compiler/detail/structure/origin.hpp>

namespace credence::detail {

/// The sum of all the elements of the float64 tensor `x`, if there is a way with less work at each
/// call: scalars move out, terms in the data alone are summed once, affine functions and their
/// squares are reduced by QR, and lookups run as segments.
std::optional<Tensor> cheaper_sum(const Tensor& x);

}  // namespace credence::detail
