// The order in which discrete sites are summed out: variable elimination, by least degree.
#pragma once

#include <cstdint>
#include <vector>

namespace credence::detail {

/// Some sites that are summed out together, and the others on which their densities depend. What is
/// left is a message to the clique that sums out the first of those others.
struct Clique {
  std::vector<int> sites;  ///< in the order in which they are summed out
  std::size_t summed = 0;  ///< how many of them are summed out here
  std::vector<std::size_t> terms{};
  std::vector<std::size_t> children{};  ///< the cliques whose messages come here

  bool is_root() const { return summed == sites.size(); }
};

/// More sites than this have far too many joint cases, unless nearly all have one value.
inline constexpr std::size_t largest_clique = 32;

/// Children come before their parents. `sizes` has each site's number of elements, and `scopes` the
/// sites that each term depends on. A site of one element goes after its neighbours of more. If a
/// clique would be over the largest, that one alone is returned.
std::vector<Clique> cliques_of(const std::vector<std::int64_t>& sizes,
                               const std::vector<std::vector<int>>& scopes);

}  // namespace credence::detail
