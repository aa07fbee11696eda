#include <credence/bijectors/detail/triangles.hpp>
#include <credence/bijectors/detail/vectors.hpp>
#include <credence/distributions/detail/axes.hpp>
#include <credence/distributions/detail/classes.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {

Tensor look_up(const Tensor& table, const Tensor& x) {
  const Tensor index = stop_gradient(where(x >= 0 && x < table.shape(-1), floor(x), 0));
  if (table.ndim() == 1) return take(table, index);
  const int ndim = std::max(table.ndim(), index.ndim() + 1);
  return squeeze(
      take_along_axis(with_ndim(table, ndim), with_ndim(expand_dims(index, -1), ndim), -1), -1);
}

Tensor multinomial_covariance(const Tensor& probs) {
  // The other classes' sum keeps the digits that 1 - p loses near 1.
  const Tensor others = sums_before(probs) + flip(sums_before(flip(probs, -1)), -1);
  return with_diagonal(-outer(probs, probs), probs * others);
}

Support counts_support(const Tensor& total) {
  const auto contains = [total](const Tensor& x) {
    return all(x >= 0 && x == floor(x), -1) && sum(x, -1) == total;
  };
  return Support({.description = "a vector of counts that sum to the number of trials",
                  .event_ndims = 1,
                  .contains = contains,
                  .coordinates = Coordinates::none,
                  .is_integer = true,
                  .has_parameters = !total.is_weak()});
}

}  // namespace credence::detail
