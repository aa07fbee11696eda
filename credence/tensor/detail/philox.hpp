#pragma once

#include <cstdint>

namespace credence::detail {

/// The first 64 bits of Philox4x32-10 (Salmon et al. 2011), whose counter is `counter` then
/// `stream`. Low words come first.
std::uint64_t philox(std::uint64_t key, std::uint64_t counter, std::uint64_t stream);

}  // namespace credence::detail
