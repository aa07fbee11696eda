#include <credence/distributions/time_series/stepwise.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

Gaps Gaps::and_where(const char* owner, const Tensor& mask, const Shape& event) const {
  const int ndims = event.ndim();
  if (mask.ndim() < ndims || mask.shape(-ndims) != event[0] ||
      !broadcasts_to(mask.shape().last(ndims), event)) {
    fail<ShapeError>("{}::observed_where: the mask has shape {}, but must end in {}, {}.", owner,
                     mask.shape(), event,
                     ndims == 1 ? "one for each step. For vectors, reduce it with all(mask, -1)"
                                : "one for each element of each step");
  }
  if (mask.dtype() != DType::boolean) {
    check(mask == 0 || mask == 1, mask, fmt::format("{}::observed_where: mask", owner),
          "must be true or false.");
  }
  const Shape batch = broadcast_for(owner, drop_last(mask.shape(), ndims), batch_shape(ndims - 1));
  return {broadcast_to(observed.value_or(true) && mask != 0, batch + event), lengths};
}

Gaps Gaps::cut_to(const char* owner, const Tensor& new_lengths, const Shape& event) const {
  check(new_lengths >= 0 && new_lengths <= event[0] && new_lengths == floor(new_lengths),
        new_lengths, fmt::format("{}::with_lengths: lengths", owner),
        fmt::format("must be a whole number from 0 to num_steps, which is {}.", event[0]));
  const Tensor ends = astype(stop_gradient(new_lengths), DType::int64);
  const Tensor inside = arange(event[0]) < expand_dims(ends, -1);
  Gaps cut =
      and_where(owner, reshape(inside, inside.shape() + unit_shape(event.ndim() - 1)), event);
  cut.lengths = lengths ? minimum(*lengths, ends) : ends;
  return cut;
}

Shape Gaps::batch_shape(int ndims) const {
  return observed ? drop_last(observed->shape(), 1 + ndims) : Shape{};
}

}  // namespace credence::detail
