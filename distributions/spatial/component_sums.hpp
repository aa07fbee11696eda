#pragma once

#include <credence/distributions/spatial/regions.hpp>
#include <credence/distributions/support.hpp>

namespace credence::detail {

/// Vectors that sum to 0 over each component. Their free coordinates are all regions but the last
/// of each component.
Support summing_to_zero_in_components(const Regions& regions);

}  // namespace credence::detail
