#include <algorithm>
#include <bit>
#include <cmath>
#include <credence/tensor/arrays/interpolation.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence {
namespace {

// `take` for positions that are in range by construction, and so need no check.
Tensor entries_at(const Tensor& table, const Tensor& positions) {
  const Tensor flat = flatten(astype(positions, DType::int64));
  return reshape(detail::apply(detail::gather_p, {table, flat}, detail::OnAxis{0}),
                 positions.shape());
}

Tensor sorts_before(const Tensor& a, const Tensor& b) { return a < b || (isnan(b) && !isnan(a)); }

std::int64_t table_size(const Tensor& table, const char* function, const char* name) {
  if (table.ndim() != 1) {
    detail::fail<ShapeError>("{}: {} has shape {}, but must be a vector.", function, name,
                             table.shape());
  }
  const std::int64_t size = detail::known_size(table.shape(), 0, function);
  if (size < 2) return size;
  const Tensor previous = concatenate({slice(table, 0, 1), slice(table, 0, -1)});
  check(!sorts_before(table, previous), table, fmt::format("{}: {}", function, name),
        "must be at least the element before it. Sort them first.");
  return size;
}

// For known float64 numbers, where the search below would write several arrays for each bit.
Tensor known_insertion_points(const Tensor& sorted, const Tensor& values, SearchSide side) {
  const auto is_before = [](double a, double b) {
    return a < b || (std::isnan(b) && !std::isnan(a));
  };
  const std::span<const double> table = sorted.data<double>();
  std::vector<std::int64_t> positions;
  positions.reserve(values.size());
  for (const double value : values.data<double>()) {
    const auto found = side == SearchSide::left ? std::ranges::lower_bound(table, value, is_before)
                                                : std::ranges::upper_bound(table, value, is_before);
    positions.push_back(found - table.begin());
  }
  return tensor(positions, values.shape());
}

// A binary search that settles one bit of every position at a time.
Tensor insertion_points(const Tensor& sorted, const Tensor& values, SearchSide side) {
  const auto is_known = [](const Tensor& x) {
    return detail::is_concrete(x) && x.dtype() == DType::float64 && !x.is_weak();
  };
  if (is_known(sorted) && is_known(values)) return known_insertion_points(sorted, values, side);
  const std::int64_t size = sorted.shape(0);
  Tensor passed = zeros(values.shape(), DType::int64);
  for (auto step = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(size)); step > 0;
       step /= 2) {
    const Tensor further = minimum(passed + step, size);
    const Tensor last = entries_at(sorted, further - 1);
    const Tensor is_passed =
        side == SearchSide::left ? sorts_before(last, values) : !sorts_before(values, last);
    passed = where(is_passed, further, passed);
  }
  return passed;
}

}  // namespace

Tensor searchsorted(const Tensor& sorted, const Tensor& values, SearchSide side) {
  table_size(sorted, "searchsorted", "sorted");
  return insertion_points(sorted, values, side);
}

Tensor interp(const Tensor& x, const Tensor& knots, const Tensor& values,
              const InterpOptions& options) {
  const std::int64_t size = table_size(knots, "interp", "knots");
  if (size == 0 || values.shape() != knots.shape()) {
    detail::fail<ShapeError>(
        "interp: knots and values have shapes {} and {}, but must be vectors of one positive size.",
        knots.shape(), values.shape());
  }
  check(isfinite(knots), knots, "interp: knots", "must be finite.");
  const detail::Tensors real = detail::promote_all({x, knots, values}, detail::AtLeast::floating);
  const Tensor& at = real[0];
  const Tensor& xs = real[1];
  const Tensor& ys = real[2];
  const Tensor next = minimum(maximum(insertion_points(xs, at, SearchSide::right), 1), size - 1);
  const Tensor previous = maximum(next - 1, 0);
  const Tensor start = entries_at(xs, previous);
  const Tensor width = entries_at(xs, next) - start;
  const Tensor share = where(width > 0, (at - start) / width, 1);
  const Tensor low = entries_at(ys, previous);
  const Tensor high = entries_at(ys, next);
  const Tensor rise = high - low;
  // From the nearer end, so that each knot gives its own value exactly.
  const Tensor usual = where(share < 0.5, low + share * rise, high - (1 - share) * rise);
  const Tensor wide =
      where(share == 0, low, where(share == 1, high, (1 - share) * low + share * high));
  const Tensor inside = where(isnan(at), at, where(isfinite(rise), usual, wide));
  return where(at < xs[0], options.left.value_or(ys[0]),
               where(at > xs[-1], options.right.value_or(ys[-1]), inside));
}

}  // namespace credence
