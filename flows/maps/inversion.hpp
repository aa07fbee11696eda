#pragma once

#include <credence/flows/maps/softly_bounded.hpp>
#include <credence/flows/scalar_map.hpp>

namespace credence::detail {

/// The inverse of the increasing `map` at `target`, exact to rounding and differentiable. Each
/// element lies from `low` to `high`.
Mapped invert_increasing(const flows::ScalarMap::Function& map, const Tensor& target,
                         const MapParameters& raw, const Tensor& low, const Tensor& high);

}  // namespace credence::detail
