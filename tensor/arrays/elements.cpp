#include <algorithm>
#include <credence/tensor/arrays/elements.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <credence/tensor/types/sizes.hpp>

namespace credence {
namespace detail {
namespace {

Tensor checked_positions(const Tensor& index, std::int64_t size, const std::string& function) {
  if (index.dtype() == DType::boolean) {
    fail<TypeError>("{}: the indices are bool, but must be integers. To mask, use where.",
                    function);
  }
  return apply(check_index_p, {index}, IndexBound{function, {size}});
}

// For each of the first axes of `shape`, its indices as int64, counted from 0 and in range.
Tensors positions_in(const Shape& shape, Tensors indices, const char* function) {
  if (std::ssize(indices) > shape.ndim()) {
    fail<ShapeError>("{}: there are {} indices, but the shape {} has only {} axes.", function,
                     indices.size(), shape, shape.ndim());
  }
  Shape picked;
  for (int axis = 0; axis < std::ssize(indices); ++axis) {
    Tensor& index = indices[axis];
    const std::int64_t size = shape[axis];
    if (is_concrete(index) && index.is_weak() && is_integer(index.dtype()) && index.ndim() == 0) {
      const auto given = index.item<std::int64_t>();
      if (!is_symbol(size) && (given < -size || given >= size)) {
        fail<ValueError>("{}: index {} is out of range for axis {} of the shape {}.", function,
                         given, axis, shape);
      }
      if (given < 0) index = add_sizes(given, size);
    }
    picked = broadcast_for(function, picked, index.shape());
    index = checked_positions(index, size, fmt::format("{}, on axis {}", function, axis));
  }
  return indices;
}

// The axes that `positions` index, seen as one.
struct MergedAxes {
  MergedAxes(const Tensor& x, const Tensors& positions)
      : rest(drop_first(x.shape(), static_cast<int>(positions.size()))),
        count(size_of(drop_last(x.shape(), rest.ndim()))),
        rows(reshape(x, Shape{count} + rest)),
        row(positions.empty() ? Tensor(0) : positions[0]) {
    for (int axis = 1; axis < std::ssize(positions); ++axis) {
      row = row * x.shape(axis) + positions[axis];
    }
  }

  Shape rest;
  std::int64_t count;
  Tensor rows;
  Tensor row;
};

// For each of `count` rows, 1 plus the last place at which `targets` names it, or else 0.
Tensor last_mentions(const Tensor& targets, std::int64_t count) {
  const Tensor order = argsort(targets);
  const Tensor sorted = take(targets, order);
  const Tensor next = slice(pad(sorted, 0, 1, {.value = -1}), 1, sorted.shape(0) + 1);
  return scatter_add(zeros({count}, DType::int64), sorted, where(sorted != next, order + 1, 0));
}

// Loop rerolling knows this form, and sees which row a later read needs.
Tensor with_row(const Tensor& rows, std::int64_t row, const Tensor& value) {
  const Tensors both = promote_all({rows, value}, AtLeast::boolean);
  Tensors parts;
  if (row > 0) parts.push_back(slice(both[0], 0, row));
  const Shape one = rows.shape().with(0, 1);
  const bool is_whole = value.shape() == drop_first(one, 1);
  parts.push_back(is_whole ? reshape(both[1], one) : broadcast_to(both[1], one));
  if (row + 1 < rows.shape(0)) parts.push_back(slice(both[0], row + 1, rows.shape(0)));
  return concatenate(parts);
}

}  // namespace
}  // namespace detail

Tensor Tensor::indexed(const detail::Tensors& indices) const {
  const detail::Tensors positions = detail::positions_in(shape(), indices, "at");
  if (std::ranges::any_of(positions, [](const Tensor& index) { return index.ndim() > 0; })) {
    const detail::MergedAxes merged(*this, positions);
    return take(merged.rows, merged.row);
  }
  Tensor part = *this;
  for (const Tensor& position : positions) part = take(part, position);
  return part;
}

Tensor set_at(const Tensor& x, const std::vector<Tensor>& indices, const Tensor& value) {
  const auto [rest, count, rows, row] =
      detail::MergedAxes(x, detail::positions_in(x.shape(), indices, "set_at"));
  const Shape picked = row.shape() + rest;
  if (!broadcasts_to(value.shape(), picked)) {
    detail::fail<ShapeError>(
        "set_at: a value of shape {} does not broadcast to {}, the shape that the indices pick.",
        value.shape(), picked);
  }
  if (row.ndim() == 0 && detail::is_concrete(row) && !detail::is_symbol(count) && count > 1) {
    return reshape(detail::with_row(rows, row.item<std::int64_t>(), value), x.shape());
  }
  const auto choose = [&, column = Shape{count} + detail::unit_shape(rest.ndim()), &old = rows](
                          const Tensor& is_replaced, const Tensor& replacement) {
    return reshape(where(reshape(is_replaced, column), replacement, old), x.shape());
  };
  if (row.ndim() == 0) return choose(arange(count) == row, value);
  const Tensor targets = flatten(row);
  const Tensor mentions = detail::last_mentions(targets, count);
  if (value.ndim() <= rest.ndim()) return choose(mentions > 0, value);
  const Tensor updates = reshape(broadcast_to(value, picked), targets.shape() + rest);
  return choose(mentions > 0, take(pad(updates, 1, 0), mentions));
}

Tensor set_at(const Tensor& x, const Tensor& index, const Tensor& value) {
  return set_at(x, std::vector<Tensor>{index}, value);
}

TopK top_k(const Tensor& x, std::int64_t k, int axis) {
  const std::int64_t size = x.shape(detail::resolve_axis(axis, x.shape(), "top_k"));
  if (k < 0 || (!detail::is_symbol(size) && k > size)) {
    detail::fail<ValueError>("top_k: k is {}, but must be from 0 to the size of axis {} of {}.", k,
                             axis, x.shape());
  }
  // Reversing before and after a stable sort leaves ties in their order.
  const Tensor descending = (size - 1) - flip(argsort(flip(x, axis), axis), axis);
  const Tensor indices = slice(descending, 0, k, {.axis = axis});
  return {take_along_axis(x, indices, axis), indices};
}

Tensor segment_sum(const Tensor& x, const Tensor& segments, std::int64_t count, int axis) {
  const std::int64_t size = x.shape(detail::resolve_axis(axis, x.shape(), "segment_sum"));
  if (segments.ndim() != 1 || !detail::may_equal(segments.shape(0), size)) {
    detail::fail<ShapeError>(
        "segment_sum: segments has shape {}, but must be a vector as long as axis {} of {}.",
        segments.shape(), axis, x.shape());
  }
  const Shape totals = x.shape().with(axis, count);
  detail::validate_shape(totals, "segment_sum");
  return scatter_add(zeros(totals, x.dtype()),
                     detail::checked_positions(segments, count, "segment_sum"), x, axis);
}

}  // namespace credence
