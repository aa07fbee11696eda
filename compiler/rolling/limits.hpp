// When rolling pays.
#pragma once

#include <cstdint>

namespace credence::detail::rolling {

/// One AVX-512 register of float64. Fewer lanes gain less than it costs to collect their operands.
inline constexpr int fewest_lanes = 8;

/// Up to this many copies of an operation on arrays are left as they are. They are vector code
/// already, and as separate arrays they fuse into one loop.
inline constexpr int most_unrolled = 32;

/// A value of up to this many elements leaves most of a loop's vector registers idle.
inline constexpr std::int64_t largest_small_value = 16;

/// Whether `count` copies of an operation on `size` elements are better done as one.
inline bool is_worth_packing(std::int64_t count, std::int64_t size) {
  return count > most_unrolled || (count >= fewest_lanes && size <= largest_small_value);
}

}  // namespace credence::detail::rolling
