#include <credence/distributions/detail/axes.hpp>
#include <credence/distributions/time_series/stepped.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

Tensor rows_at(const Tensor& x, const Tensor& positions, int ndims) {
  if (positions.ndim() == 1) return take(x, positions, -1 - ndims);
  const int ndim = std::max(x.ndim(), positions.ndim() + ndims);
  const Tensor aligned = reshape(positions, positions.shape() + unit_shape(ndims));
  return take_along_axis(with_ndim(x, ndim), with_ndim(aligned, ndim), -1 - ndims);
}

void require_rows(const std::string& owner, const char* name, std::int64_t rows,
                  std::int64_t needed, const std::string& purpose) {
  if (rows >= needed) return;
  fail<ShapeError>("{}: {} is given for {} steps, but needs {} for {}.", owner, name, rows, needed,
                   purpose);
}

void require_steps(const std::string& owner, std::int64_t num_steps) {
  if (num_steps >= 1) return;
  fail<ValueError>("{}: num_steps is {}, but must be at least 1.", owner, num_steps);
}

Shape Stepped::batch_shape() const { return drop_last(value.shape(), ndims + (varies ? 1 : 0)); }

Tensor Stepped::rows() const { return varies ? value : expand_dims(value, -1 - ndims); }

Tensor Stepped::sequence() const { return varies ? moveaxis(value, -1 - ndims, 0) : value; }

Tensor Stepped::first() const {
  return varies ? squeeze(slice(value, 0, 1, {.axis = -1 - ndims}), -1 - ndims) : value;
}

Stepped Stepped::fitted(std::int64_t steps) const {
  const int axis = -1 - ndims;
  if (!varies || value.shape(axis) == steps) return *this;
  const std::int64_t lack = steps - value.shape(axis);
  return {lack > 0 ? pad(value, 0, lack, {.axis = axis}) : slice(value, 0, steps, {.axis = axis}),
          ndims, true};
}

Stepped Stepped::earlier() const {
  if (!varies) return *this;
  const int axis = -1 - ndims;
  const Tensor rest = slice(value, 0, value.shape(axis) - 1, {.axis = axis});
  return {concatenate({slice(value, 0, 1, {.axis = axis}), rest}, axis), ndims, true};
}

Stepped Stepped::later() const {
  if (!varies) return *this;
  const int axis = -1 - ndims;
  const std::int64_t steps = value.shape(axis);
  const Tensor last = slice(value, steps - 1, steps, {.axis = axis});
  return {concatenate({slice(value, 1, steps, {.axis = axis}), last}, axis), ndims, true};
}

}  // namespace credence::detail
