#include <algorithm>
#include <credence/compiler/structure/positions.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <numeric>

namespace credence::detail {
namespace {

// Each comparison of two bound indices is repeated at every `bind`.
constexpr int most_compared_indices = 8;

}  // namespace

bool is_same_tensor(const Tensor& a, const Tensor& b) {
  if (is_concrete(a) != is_concrete(b)) return false;
  if (!is_concrete(a)) return a.impl().id == b.impl().id;
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         (a.impl().data == b.impl().data || bytes_of(a) == bytes_of(b));
}

Tensor rows_at(const Tensor& x, const Tensor& rows) {
  const Tensor lanes = reshape(rows, unit_shape(x.ndim()).with(0, rows.size()));
  return reshape(apply(gather_p, {x, lanes}, OnAxis{0}), rows.shape() + drop_first(x.shape(), 1));
}

bool Positions::same_as(const Positions& other) const {
  return start == other.start && step == other.step && extent == other.extent &&
         index.has_value() == other.index.has_value() &&
         (!index || is_same_tensor(*index, *other.index));
}

Tensor Positions::window_of(const Tensor& x) const {
  const Shape shape = x.shape().with(0, is_fixed() ? 1 : extent);
  if (shape == x.shape() && start == 0) return x;
  Window window{Dims(x.ndim(), 0), Dims(x.ndim(), 1), shape};
  window.starts[0] = start;
  if (shape[0] > 1) window.steps[0] = step;
  return apply(slice_p, {x}, window);
}

Positions Indexer::from_values(const Tensor& index) {
  const std::span<const std::int64_t> values = index.data<std::int64_t>();
  const std::int64_t gap = values[1] - values[0];
  const auto breaks_step = [gap](std::int64_t a, std::int64_t b) { return b - a != gap; };
  if (std::ranges::adjacent_find(values, breaks_step) == values.end()) {
    return {values[0], gap, gap == 0 ? 1 : rows_};
  }
  const auto [low, high] = std::ranges::minmax(values);
  std::int64_t step = 0;
  for (std::size_t i = 0; i < values.size() && step != 1; ++i) {
    step = std::gcd(step, values[i] - low);
  }
  Positions at{low, step, ((high - low) / step) + 1, index};
  if (low != 0 || step != 1) at.index = floor_divide(index - low, step);
  for (const Positions& known : indices_) {
    if (!is_same_tensor(known.index.value(), *at.index)) continue;
    at.index = known.index;
    return at;
  }
  return indices_.emplace_back(at);
}

Positions Indexer::from_index(const Tensor& index, std::int64_t extent) {
  if (is_concrete(index)) return from_values(index);
  if (extent == 1) return {};
  int compared = 0;
  for (const Positions& known : indices_) {
    const Tensor& other = known.index.value();
    if (is_concrete(other) || known.extent != extent) continue;
    if (is_same_tensor(other, index) ||
        (compared++ < most_compared_indices && data_.holds(other == index))) {
      return known;
    }
  }
  return indices_.emplace_back(Positions{0, 1, extent, index});
}

Tensor Indexer::listed(const Positions& at) const {
  const Tensor index = at.index ? *at.index : arange(rows_);
  return at.start == 0 && at.step == 1 ? index : at.start + at.step * index;
}

Tensor Indexer::read(const Tensor& x, const Positions& at) {
  const Tensor window = at.window_of(flatten(x));
  if (at.is_fixed()) return reshape(window, {});
  return at.index ? rows_at(window, *at.index) : window;
}

Coordinate Indexer::split(const Positions& at, const Shape& shape) {
  const Dims strides = row_major_strides(shape);
  Coordinate along(shape.ndim());
  int moving = 0;
  bool is_even = true;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    if (shape[axis] == 1) continue;
    along[axis].start = at.start / strides[axis] % shape[axis];
    if (along[axis].start == at.last() / strides[axis] % shape[axis]) continue;
    ++moving;
    is_even = is_even && at.step % strides[axis] == 0;
    along[axis] = {along[axis].start, at.step / strides[axis], at.extent, at.index, at.was_strided};
  }
  if (moving <= 1 && is_even) return along;

  for (const Split& known : splits_) {
    if (known.shape == shape && known.at.same_as(at)) return known.along;
  }
  const Tensor all = listed(at);
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    if (shape[axis] == 1) continue;
    along[axis] = from_index(remainder(floor_divide(all, strides[axis]), shape[axis]), shape[axis]);
    along[axis].was_strided = true;
  }
  splits_.push_back({at, shape, along});
  return along;
}

Positions Indexer::combine(const Coordinate& along, const Strided& layout, std::int64_t size) {
  std::int64_t start = layout.offset;
  std::vector<Positions> moving;
  for (int axis = 0; axis < std::ssize(along); ++axis) {
    const std::int64_t stride = layout.strides[axis];
    start += stride * along[axis].start;
    if (stride == 0 || along[axis].is_fixed()) continue;
    moving.push_back(along[axis]);
    moving.back().start = 0;
    moving.back().step *= stride;
  }
  if (moving.empty()) return {start};
  moving[0].start = start;
  if (moving.size() == 1) return moving[0];
  Tensor all = listed(moving[0]);
  for (std::size_t i = 1; i < moving.size(); ++i) all += listed(moving[i]);
  Positions at = from_index(all, size);
  at.was_strided = std::ranges::any_of(moving, &Positions::was_strided);
  return at;
}

Positions Indexer::combine(const Coordinate& along, const Shape& shape) {
  const Dims strides = pad_strides(row_major_strides(shape), static_cast<int>(along.size()));
  return combine(along, {0, strides}, shape.element_count());
}

}  // namespace credence::detail
