// The densities that are added up in summing out discrete sites.
#pragma once

#include <credence/distributions/composed/mass.hpp>

namespace credence::detail {

/// A value for each case, broadcast to [cases] + `whole` in float64.
Tensor for_all_elements(const Tensor& each, const Shape& whole);

/// A density in each case, as [cases, its elements], and which of the `count` elements of the
/// discrete sites each of those depends on.
struct Term {
  Tensor values;
  Tensor site_indices;
  std::int64_t run = 0;  ///< if those indices come in order, each in a run of this length
  Mass mass{};           ///< the same with its slopes at 0, as `arranged` gives it

  /// A value for each case that broadcasts to [cases] + `whole`, with its runs along an axis.
  Tensor arranged(const Tensor& each, const Shape& whole, std::int64_t count) const;
  Tensor by_site_element(const Tensor& each, std::int64_t count) const;
  /// The product of the elements for each site element. Of several zeros, none has a slope.
  Mass mass_by_site_element(std::int64_t count) const;
  /// For each element, the sum of the others that have its site index.
  Tensor others(std::int64_t count) const;
};

/// The logarithm of the sum over cases, for each element or for all alike.
Tensor log_marginal(const Mass& cases);

}  // namespace credence::detail
