#pragma once

#include <credence/flows/flow.hpp>

namespace credence::detail {

/// Of all that `Flow::save` writes but the values of the variables.
std::uint32_t architecture_checksum(const Flow& flow);

}  // namespace credence::detail
