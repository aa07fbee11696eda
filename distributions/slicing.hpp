// Choosing members of a batch of distributions, with the rules that tensors have. The result shares
// the variables of the whole.
#pragma once

#include <credence/distributions/any_distribution.hpp>
#include <credence/tensor/manipulation.hpp>

namespace credence {

namespace detail {

/// The positions that `slice` keeps along an axis of `batch`.
Tensor sliced_positions(const Shape& batch, std::int64_t start, std::int64_t stop,
                        SliceOptions options);

}  // namespace detail

/// The members at `indices` along `axis` of the batch.
template <detail::IsDistribution D>
AnyDistribution take(const D& distribution, const Tensor& indices, int axis = 0) {
  return detail::take_from_batch(distribution, indices, axis);
}

/// The members from `start` up to but excluding `stop` along one axis of the batch.
template <detail::IsDistribution D>
AnyDistribution slice(const D& distribution, std::int64_t start, std::int64_t stop,
                      SliceOptions options = {}) {
  return take(distribution,
              detail::sliced_positions(distribution.batch_shape(), start, stop, options),
              options.axis);
}

}  // namespace credence
