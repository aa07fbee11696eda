#include <algorithm>
#include <credence/tensor/arithmetic.hpp>
#include <credence/tensor/check.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/indexing.hpp>
#include <credence/tensor/kernels/strides.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/reduction.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/sorting.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <credence/tensor/types/sizes.hpp>
#include <cstring>
#include <numeric>

namespace credence {
namespace detail {
namespace {

// The false positions and then the true ones. The only branch is for a word of eight truths, which
// is the usual one where a sampler looks for its rejections.
void partition_truths(const bool* truths, std::int64_t size, std::int64_t* order) {
  constexpr std::int64_t word = 8;
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto trues_in_word = [&](std::int64_t start) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, truths + start, word);
    return static_cast<std::int64_t>((bytes * ones) >> 56U);
  };
  const std::int64_t in_words = size - (size % word);
  std::int64_t next_false = 0;
  std::int64_t next_true = size - std::count(truths + in_words, truths + size, true);
  for (std::int64_t i = 0; i < in_words; i += word) next_true -= trues_in_word(i);
  const auto place = [&](std::int64_t i) {
    const auto truth = static_cast<std::int64_t>(truths[i]);
    order[next_false + ((next_true - next_false) & -truth)] = i;
    next_true += truth;
    next_false += 1 - truth;
  };
  for (std::int64_t i = 0; i < in_words; i += word) {
    if (trues_in_word(i) == word) {
      std::iota(order + next_true, order + next_true + word, i);
      next_true += word;
    } else {
      for (std::int64_t j = i; j < i + word; ++j) place(j);
    }
  }
  for (std::int64_t i = in_words; i < size; ++i) place(i);
}

void argsort_kernel(const KernelCall& call) {
  const AroundAxis view(call.input(0).shape, call.get<OnAxis>().axis);
  if (call.input(0).dtype == DType::boolean && view.inner == 1) {
    return view.for_each_lane([&](std::int64_t start, std::int64_t /*lane*/) {
      partition_truths(call.read<bool>(0) + start, view.size, call.write<std::int64_t>() + start);
    });
  }
  thread_local std::vector<std::int64_t> order;  // kept, so that repeated calls do not allocate
  order.resize(view.size);
  dispatch(call.input(0).dtype, [&]<class T>(T) {
    view.for_each_lane([&](std::int64_t start, std::int64_t /*lane*/) {
      const auto rank = [&](std::int64_t i) {
        const T value = call.read<T>(0)[start + (i * view.inner)];
        const bool missing = value != value;
        return std::tuple(missing, missing ? T() : value, i);
      };
      std::iota(order.begin(), order.end(), 0);
      std::sort(order.begin(), order.end(), [&](auto a, auto b) { return rank(a) < rank(b); });
      for (std::int64_t i = 0; i < view.size; ++i) {
        call.write<std::int64_t>()[start + (i * view.inner)] = order[i];
      }
    });
  });
}

constexpr Primitive argsort_p{
    .name = "argsort",
    .infer = [](const InferCall& call) -> Types { return {{call[0].shape, DType::int64}}; },
    .kernel = argsort_kernel,
    .batch = [](const BatchCall& call) -> Tensors {
      return {argsort(call.inputs[0], call.get<OnAxis>().axis + 1)};
    }};

using Reduction = Tensor (*)(const Tensor&, const Axes&, ReduceOptions);

Tensor first_extreme(const Tensor& x, int given_axis, Reduction extreme, const char* function) {
  const int axis = resolve_axis(given_axis, x.shape(), function);
  const std::int64_t size = x.shape(axis);
  if (size == 0) {
    fail<ShapeError>("{}: axis {} of the shape {} has no elements to choose from.", function, axis,
                     x.shape());
  }
  const Tensor wins = x == extreme(x, axis, {.keepdims = true}) || isnan(x);
  const Tensor positions = reshape(arange(size), unit_shape(x.ndim()).with(axis, size));
  const Tensor first = min(where(wins, positions, size), axis);
  if (is_symbol(size)) {
    check(first < size, first, fmt::format("{}: the result", function),
          "the axis has no elements to choose from.");
  }
  return first;
}

}  // namespace
}  // namespace detail

Tensor argsort(const Tensor& x, int axis) {
  return detail::apply(detail::argsort_p, {x},
                       detail::OnAxis{detail::resolve_axis(axis, x.shape(), "argsort")});
}

Tensor sort(const Tensor& x, int axis) {
  return take_along_axis(x, argsort(x, detail::resolve_axis(axis, x.shape(), "sort")), axis);
}

Tensor argmax(const Tensor& x, int axis) { return detail::first_extreme(x, axis, max, "argmax"); }

Tensor argmax(const Tensor& x) { return argmax(flatten(x), 0); }

Tensor argmin(const Tensor& x, int axis) { return detail::first_extreme(x, axis, min, "argmin"); }

Tensor argmin(const Tensor& x) { return argmin(flatten(x), 0); }

Tensor quantile(const Tensor& x, const Tensor& p) {
  const std::int64_t size = detail::size_of(x.shape());
  if (size == 0) detail::fail<ShapeError>("quantile: the shape {} has no elements.", x.shape());
  check(p >= 0 && p <= 1, p, "quantile: p", "must be from 0 to 1.");
  const Tensor sorted = sort(flatten(detail::floating(x)));
  const Tensor position = astype(p, DType::float64) * (size - 1);
  const Tensor first = minimum(floor(position), detail::larger_size(size - 2, 0));
  const Tensor low = take(sorted, first);
  const Tensor high = take(sorted, minimum(first + 1, size - 1));
  const Tensor share = position - first;
  const Tensor weight = astype(share, sorted.dtype());
  const Tensor rest = astype(1 - share, sorted.dtype());
  const Tensor gap = high - low;
  const Tensor usual = where(share < 0.5, low + weight * gap, high - rest * gap);
  // The rounding of `p` must not carry a quantile from an element to the infinity next to it.
  const Tensor slack = position * (p.dtype() == DType::float32 ? 0x1p-23 : 0x1p-51);
  const Tensor wide =
      where(share <= slack, low, where(1 - share <= slack, high, rest * low + weight * high));
  const Tensor between = where(isfinite(gap), usual, wide);
  return where(isnan(sorted[-1]), sorted[-1], between);
}

}  // namespace credence
