#include <credence/distributions/composed/members.hpp>
#include <credence/distributions/slicing.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {
namespace {

int batch_axis(const Shape& batch, int axis) {
  if (axis < -batch.ndim() || axis >= batch.ndim()) {
    detail::fail<ShapeError>(
        "The batch shape is {}, and has no axis {} to choose members along. An event cannot be "
        "sliced.",
        batch, axis);
  }
  detail::known_size(batch, axis, "Choosing members of a batch");
  return axis < 0 ? axis + batch.ndim() : axis;
}

}  // namespace

AnyDistribution detail::take_from_batch(const AnyDistribution& whole, const Tensor& indices,
                                        int axis) {
  const Shape& batch = whole.batch_shape();
  const int along = batch_axis(batch, axis);
  const BatchIndex index{take(arange(batch[along]), indices), batch[along],
                         batch.ndim() - 1 - along, true};
  if (std::optional<AnyDistribution> same_class = Distribution::take_members(whole, index)) {
    return *same_class;
  }
  return Members(whole, index);
}

Tensor detail::sliced_positions(const Shape& batch, std::int64_t start, std::int64_t stop,
                                SliceOptions options) {
  return slice(arange(batch[batch_axis(batch, options.axis)]), start, stop, {.step = options.step});
}

AnyDistribution Distribution::operator[](const Tensor& index) const {
  const std::optional<AnyDistribution> whole = do_copy();
  if (!whole) {
    detail::fail<TypeError>(
        "{}: operator[] cannot copy a class of your own. Write take(distribution, index).", name());
  }
  const std::int64_t count = batch_shape()[batch_axis(batch_shape(), 0)];
  return take(*whole,
              index.is_weak() ? where(index < 0 && index >= -count, index + count, index) : index);
}

}  // namespace credence
