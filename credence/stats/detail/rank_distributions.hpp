// The exact null distributions of rank statistics.
#pragma once

#include <credence/stats/detail/samples.hpp>
#include <credence/stats/detail/tails.hpp>
#include <cstdint>

namespace credence::detail {

/// Of Mann and Whitney's U, without ties. A `u` that is not whole counts towards both tails.
Tails rank_sum_tails(double u, std::int64_t m, std::int64_t n);
/// Of the sum of a random subset of `ranks`, each of which is a multiple of 1/2.
Tails signed_rank_tails(double sum, const Values& ranks);
/// Of the number of inversions in a random permutation of `n` values.
Tails inversion_tails(std::int64_t inversions, std::int64_t n);

}  // namespace credence::detail
