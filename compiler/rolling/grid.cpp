#include <algorithm>
#include <credence/compiler/rolling/grid.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/kernels/strides.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/trace.hpp>
#include <numeric>

namespace credence::detail::rolling {
namespace {

// The offset and strides that give each of the cells, if there are any such.
std::optional<Strided> affine_fit(const Grid& grid) {
  const std::vector<std::int64_t>& cells = grid.cells;
  const Dims steps = row_major_strides(grid.lanes);
  const auto coordinate = [&](std::int64_t cell, int axis) {
    return steps[axis] == 0 ? 0 : cell / steps[axis] % grid.lanes[axis];
  };
  Strided fit{0, Dims(steps.size(), 0)};
  for (int axis = 0; axis < steps.size(); ++axis) {
    for (std::int64_t i = 0; i + steps[axis] < std::ssize(cells); ++i) {
      if (cells[i] == hole || cells[i + steps[axis]] == hole) continue;
      if (steps[axis] > 0 && coordinate(i, axis) + 1 == grid.lanes[axis]) continue;
      fit.strides[axis] = cells[i + steps[axis]] - cells[i];
      break;
    }
  }
  std::optional<std::int64_t> origin;
  for (std::int64_t i = 0; i < std::ssize(cells); ++i) {
    if (cells[i] == hole) continue;
    std::int64_t own = cells[i];
    for (int axis = 0; axis < steps.size(); ++axis) own -= coordinate(i, axis) * fit.strides[axis];
    if (origin.value_or(own) != own) return std::nullopt;
    origin = own;
  }
  fit.offset = origin.value_or(0);
  return fit;
}

// A window of an array, and the order in which a walk takes that window's long axes.
struct Cut {
  Window window;
  std::vector<int> axes;
};

std::optional<Cut> cut_from(const Shape& whole, const Dims& sizes, const Strided& walk) {
  if (walk.offset < 0 || walk.offset >= whole.element_count()) return std::nullopt;
  const Dims strides = row_major_strides(whole);
  Dims counts(whole.ndim(), 1);
  Cut cut{{Dims(whole.ndim(), 0), counts, {}}, {}};
  for (int axis = 0; axis < whole.ndim(); ++axis) {
    if (strides[axis] > 0) cut.window.starts[axis] = walk.offset / strides[axis] % whole[axis];
  }
  for (int i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 1) continue;
    const auto fits = [&](int axis) {
      if (strides[axis] == 0 || counts[axis] > 1 || walk.strides[i] % strides[axis] != 0) {
        return false;
      }
      const std::int64_t reach = (sizes[i] - 1) * (walk.strides[i] / strides[axis]);
      const std::int64_t last = cut.window.starts[axis] + reach;
      return reach != 0 && last >= 0 && last < whole[axis];
    };
    int axis = 0;
    while (axis < whole.ndim() && !fits(axis)) ++axis;
    if (axis == whole.ndim()) return std::nullopt;
    counts[axis] = sizes[i];
    cut.window.steps[axis] = walk.strides[i] / strides[axis];
    cut.axes.push_back(axis);
  }
  cut.window.shape = Shape(counts);
  return cut;
}

Tensor apply_cut(Tensor x, const Cut& cut) {
  if (cut.window.shape != x.shape() || cut.window.steps != Dims(x.ndim(), 1)) {
    x = apply(slice_p, {x}, cut.window);
  }
  if (std::ranges::is_sorted(cut.axes)) return x;
  Dims long_sizes;
  for (const std::int64_t size : x.shape()) {
    if (size > 1) long_sizes.push_back(size);
  }
  std::vector<int> order;
  for (const int axis : cut.axes) {
    order.push_back(std::ranges::count_if(cut.axes, [&](int other) { return other < axis; }));
  }
  return transpose(reshaped(x, Shape(long_sizes)), order);
}

// The shape in which each of a walk's strides is that of an axis, if there is one.
std::optional<Shape> shape_along(const Dims& sizes, const Dims& strides) {
  std::map<std::int64_t, std::int64_t, std::greater<>> by_stride;
  for (int i = 0; i < sizes.size(); ++i) by_stride[std::abs(strides[i])] = sizes[i];
  if (by_stride.contains(0)) return std::nullopt;
  by_stride.emplace(1, 1);
  Dims shape;
  std::int64_t outer = by_stride.begin()->first * by_stride.begin()->second;
  for (const auto& [stride, size] : by_stride) {
    if (outer % stride != 0) return std::nullopt;
    shape.push_back(outer / stride);
    outer = stride;
  }
  return Shape(shape);
}

// The elements of a walk over `x`, unless it leaves `x` or meets an element twice.
std::optional<Tensor> strided_view(const Tensor& x, const Shape& shape, const Strided& walk) {
  const LoopNest merged = merge_loops({sizes_of(shape), {walk.strides}});
  const Dims& strides = merged.strides[0];
  if (walk.offset == 0 && merged.sizes == Dims{x.size()} && (strides[0] == 1 || x.size() == 1)) {
    return reshaped(x, shape);
  }
  if (const auto cut = cut_from(x.shape(), sizes_of(shape), walk)) {
    return reshaped(apply_cut(x, *cut), shape);
  }
  const auto within = [&](const Shape& whole, std::int64_t start) -> std::optional<Tensor> {
    const std::int64_t stop = start + whole.element_count();
    if (start < 0 || stop > x.size()) return std::nullopt;
    const auto cut = cut_from(whole, merged.sizes, {walk.offset - start, strides});
    if (!cut) return std::nullopt;
    const Tensor run = slice(reshaped(x, {x.size()}), start, stop);
    return reshaped(apply_cut(reshaped(run, whole), *cut), shape);
  };
  if (merged.sizes.size() == 1) return within({x.size()}, 0);
  const std::optional<Shape> whole = shape_along(merged.sizes, strides);
  if (!whole) return std::nullopt;
  std::int64_t lowest = walk.offset;
  for (int i = 0; i < strides.size(); ++i) {
    lowest += (merged.sizes[i] - 1) * std::min<std::int64_t>(strides[i], 0);
  }
  const std::int64_t row = whole->element_count() / (*whole)[0];
  for (const std::int64_t start :
       {lowest - (lowest % row), lowest, x.size() - whole->element_count()}) {
    if (std::optional<Tensor> found = within(*whole, start)) return found;
  }
  return std::nullopt;
}

Dims strides_of_both(Dims outer, const Dims& inner) {
  for (const std::int64_t stride : inner) outer.push_back(stride);
  return outer;
}

}  // namespace

std::optional<Grid> collapsed(const Grid& grid, int axis) {
  const AroundAxis around(grid.lanes, axis);
  Grid result{grid.lanes.with(axis, 1), std::vector(around.outer * around.inner, hole)};
  const std::int64_t* cell = grid.cells.data();
  for (std::int64_t i = 0; i < around.outer * around.size; ++i) {
    std::int64_t* row = &result.cells[i / around.size * around.inner];
    for (std::int64_t j = 0; j < around.inner; ++j, ++cell) {
      if (row[j] == hole) row[j] = *cell;
      if (*cell != hole && *cell != row[j]) return std::nullopt;
    }
  }
  return result;
}

Grid collapsed(Grid grid) {
  for (int axis = 0; axis < grid.lanes.ndim(); ++axis) {
    if (std::optional<Grid> smaller = collapsed(grid, axis)) grid = std::move(*smaller);
  }
  if (grid.cells.size() == 1) grid.lanes = {};
  return grid;
}

Tensor Batch::filled(const Shape& all) const { return broadcast_to(value, all + element()); }

Tensor reshaped(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape || is_concrete(x)) return reshape(x, shape);
  const Trace& trace = *x.impl().trace->trace;
  const Node* node = trace.producer(x.impl().id);
  return reshape(node != nullptr && node->is(reshape_p) ? trace.tensor_at(node->inputs[0]) : x,
                 shape);
}

Tensor gather_rows(const Tensor& table, const Tensor& indices) {
  const Shape column = unit_shape(table.ndim()).with(0, indices.size());
  return apply(gather_p, {table, reshaped(indices, column)}, OnAxis{0});
}

Batch Reader::read(const Tensor& source, const Pattern& pattern, const Grid& offsets) {
  if (pattern.shape.element_count() == 0) return {zeros(pattern.shape, pattern.dtype)};
  Grid distinct = collapsed(offsets);
  const Shape shape = distinct.lanes + pattern.shape;
  if (const std::optional<Strided> fit = affine_fit(distinct)) {
    const Strided walk{fit->offset, strides_of_both(fit->strides, pattern.strides)};
    if (const auto view = strided_view(source, shape, walk)) return {*view, distinct.lanes};
  }
  return {reshaped(gathered(source, pattern, std::move(distinct.cells)), shape), distinct.lanes};
}

Tensor Reader::table(std::vector<std::int64_t> numbers) {
  std::ranges::replace(numbers, hole, 0);
  const auto [entry, is_new] = tables_.try_emplace(std::move(numbers));
  if (is_new) entry->second = tensor(entry->first);
  return entry->second;
}

Tensor Reader::positions(const Pattern& pattern, const std::vector<std::int64_t>& offsets) {
  std::vector<std::int64_t> within;
  for_each_row(pattern.shape, {pattern.strides},
               [&](const std::int64_t* at, const std::int64_t* step, std::int64_t count) {
                 for (std::int64_t i = 0; i < count; ++i) within.push_back(*at + (i * *step));
               });
  std::vector<std::int64_t> all;
  all.reserve(offsets.size() * within.size());
  for (const std::int64_t offset : offsets) {
    for (const std::int64_t inner : within) all.push_back(offset == hole ? hole : offset + inner);
  }
  return table(std::move(all));
}

// The offsets pick rows of a table that is as coarse as they allow. So b[g][0] and b[g][1] read two
// columns with one index.
Tensor Reader::gathered(const Tensor& source, const Pattern& pattern,
                        std::vector<std::int64_t> offsets) {
  const std::int64_t first = *std::ranges::max_element(offsets);
  std::int64_t step = 0;
  for (const std::int64_t offset : offsets) {
    if (offset != hole) step = std::gcd(step, offset - first);
  }
  std::int64_t reach = 0;
  for (int axis = 0; axis < pattern.shape.ndim(); ++axis) {
    reach += (pattern.shape[axis] - 1) * std::max<std::int64_t>(pattern.strides[axis], 0);
  }
  if (step > 0) {
    const std::int64_t start = first % step;
    const Shape rows{((source.size() - 1 - reach - start) / step) + 1};
    const Strided walk{start, strides_of_both({step}, pattern.strides)};
    if (const std::optional<Tensor> view = strided_view(source, rows + pattern.shape, walk)) {
      for (std::int64_t& offset : offsets) offset = offset == hole ? hole : offset / step;
      return gather_rows(*view, table(std::move(offsets)));
    }
  }
  return gather_rows(reshaped(source, {source.size()}), positions(pattern, offsets));
}

}  // namespace credence::detail::rolling
