#include <algorithm>
#include <credence/tensor/arrays/repetition.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/sizes.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence {

using detail::fail;

namespace {

// `count` copies along a new axis at `place`, which is then merged with what was `axis`.
Tensor copies_along(const Tensor& x, int axis, int place, std::int64_t count,
                    const char* function) {
  const Tensor apart = expand_dims(x, place);
  const Shape copies = apart.shape().with(place, count);
  detail::validate_shape(copies, function);
  return reshape(broadcast_to(apart, copies),
                 x.shape().with(axis, detail::multiply_sizes(x.shape(axis), count)));
}

}  // namespace

Tensor tile(const Tensor& x, const Shape& repeats) {
  detail::validate_shape(repeats, "tile");
  const int ndim = std::max(x.ndim(), repeats.ndim());
  Tensor tiled = reshape(x, detail::unit_shape(ndim - x.ndim()) + x.shape());
  for (int back = 1; back <= repeats.ndim(); ++back) {
    tiled = copies_along(tiled, ndim - back, ndim - back, repeats[-back], "tile");
  }
  return tiled;
}

Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis) {
  if (!axis) return repeat(flatten(x), repeats, 0);
  const int along = detail::resolve_axis(*axis, x.shape(), "repeat");
  if (repeats.ndim() > 1 || (repeats.size() != 1 && repeats.size() != x.shape(along))) {
    fail<ShapeError>(
        "repeat: repeats has shape {}, but must be one count, or one for each element along axis "
        "{} of {}.",
        repeats.shape(), *axis, x.shape());
  }
  check(repeats >= 0 && repeats == floor(repeats), repeats, "repeat: repeats",
        "must be a whole number of at least 0.");
  if (repeats.size() == 1) {
    return copies_along(x, along, along + 1, repeats.item<std::int64_t>(), "repeat");
  }
  const std::vector<std::int64_t> counts = repeats.to_vector<std::int64_t>();
  const detail::Fresh sources =
      detail::allocate({{sum(tensor(counts)).item<std::int64_t>()}, DType::int64});
  auto* next = static_cast<std::int64_t*>(sources.data);
  for (std::int64_t i = 0; i < std::ssize(counts); ++i) next = std::fill_n(next, counts[i], i);
  return take(x, sources.tensor, along);
}

Tensor roll(const Tensor& x, const Tensor& shift, std::optional<int> axis) {
  if (!axis) return reshape(roll(flatten(x), shift, 0), x.shape());
  const std::int64_t size = x.shape(detail::resolve_axis(*axis, x.shape(), "roll"));
  if (shift.ndim() != 0) {
    fail<ShapeError>("roll: shift has shape {}, but must be a scalar.", shift.shape());
  }
  check(shift == floor(shift), shift, "roll: shift", "must be a whole number.");
  if (size == 0) return x;
  const Tensor places = remainder(astype(shift, DType::int64), size);
  if (!detail::is_concrete(places)) return take(x, remainder(arange(size) - places, size), *axis);
  const std::int64_t cut = size - places.item<std::int64_t>();
  return concatenate({slice(x, cut, size, {.axis = *axis}), slice(x, 0, cut, {.axis = *axis})},
                     *axis);
}

}  // namespace credence
