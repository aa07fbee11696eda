#include <algorithm>
#include <credence/tensor/arrays/sequences.hpp>
#include <credence/tensor/arrays/vector_pairs.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {
namespace detail {
namespace {

// `x` moved one place on along its last axis, with 0 in front.
Tensor delayed(const Tensor& x) { return slice(pad(x, 1, 0, {.axis = -1}), 0, -1, {.axis = -1}); }

// y[i] = a[i] y[i - 1] + b[i], from y[0] = b[0]. A running product is one, and so are all its
// derivatives, which therefore need no division by elements that may be 0.
void recurrence_kernel(const KernelCall& call) {
  const std::int64_t size = call.output().shape[-1];
  const auto run = [&]<class T>(T /*kind*/) {
    for_each_vector_pair<T>(call, [&](const T* a, const T* b, T* y) {
      std::copy_n(b, size, y);
      for (std::int64_t i = 1; i < size; ++i) {
        T product = 0;
        if constexpr (std::is_floating_point_v<T>) {
          product = a[i] * y[i - 1];
        } else if (__builtin_mul_overflow(a[i], y[i - 1], &product)) {
          fail<DomainError>("cumprod: {} times {} does not fit in int64.", y[i - 1], a[i]);
        }
        y[i] += product;
      }
    });
  };
  return is_floating(call.output().dtype) ? run(double{}) : run(std::int64_t{});
}

constexpr Primitive recurrence_p{
    .name = "linear_recurrence",
    .infer = [](const InferCall& call) { return vector_for_each_pair(call, call[1].shape[-1]); },
    .kernel = recurrence_kernel,
    .jvp = [](const JvpCall& call) -> Tangents {
      const Tangent carried = tangent_times(call.tangents[0], delayed(call.outputs[0]));
      return {
          apply(call.primitive, {call.inputs[0], add_tangents(call.tangents[1], carried).value()})};
    },
    .transpose = [](const TransposeCall& call) -> Tangents {
      const Tensor factors = delayed(flip(call.constant(0), -1));
      return {{}, flip(apply(call.primitive, {factors, flip(call.cotangent(), -1)}), -1)};
    },
    .batch = batch_by_broadcasting};

// `count` elements of the full convolution, from `start` on.
Tensor convolution_window(const Tensor& a, const Tensor& b, std::int64_t start, std::int64_t count);

void convolution_kernel(const KernelCall& call) {
  const std::int64_t start = call.get<Window>().starts[0];
  const std::int64_t count = call.output().shape[-1];
  // The inner loop runs along the longer operand.
  const int shorter = call.input(0).shape[-1] <= call.input(1).shape[-1] ? 0 : 1;
  const std::int64_t m = call.input(shorter).shape[-1];
  const std::int64_t n = call.input(1 - shorter).shape[-1];
  for_each_vector_pair<double>(call, [&](const double* a, const double* b, double* out) {
    if (shorter == 1) std::swap(a, b);
    std::fill_n(out, count, 0.0);
    for (std::int64_t j = 0; j < m; ++j) {
      const double weight = a[j];
      const std::int64_t end = std::min(count, n + j - start);
      for (std::int64_t i = std::max<std::int64_t>(0, j - start); i < end; ++i) {
        out[i] += weight * b[i + start - j];
      }
    }
  });
}

constexpr Primitive convolution_p{
    .name = "convolve",
    .infer =
        [](const InferCall& call) {
          return vector_for_each_pair(call, call.get<Window>().shape[0]);
        },
    .kernel = convolution_kernel,
    .jvp = [](const JvpCall& call) -> Tangents {
      const auto through = [&](int i) -> Tangent {
        if (!call.tangents[i]) return {};
        return apply(call.primitive, {*call.tangents[i], call.inputs[1 - i]}, call.attributes);
      };
      return {add_tangents(through(0), through(1))};
    },
    .transpose =
        [](const TransposeCall& call) {
          const int linear = call.is_linear(0) ? 0 : 1;
          const Tensor& other = call.constant(1 - linear);
          Tangents cotangents(2);
          cotangents[linear] = convolution_window(
              call.cotangent(), flip(other, -1), other.shape(-1) - 1 - call.get<Window>().starts[0],
              call.types[linear]->shape[-1]);
          return cotangents;
        },
    .batch = batch_by_broadcasting};

Tensor convolution_window(const Tensor& a, const Tensor& b, std::int64_t start,
                          std::int64_t count) {
  return apply(convolution_p, {a, b}, Window{{start}, {1}, {count}});
}

}  // namespace
}  // namespace detail

Tensor diff(const Tensor& x, int order, int axis) {
  if (order < 0) detail::fail<ValueError>("diff: order is {}, but must be at least 0.", order);
  const int along = detail::resolve_axis(axis, x.shape(), "diff");
  Tensor result = x;
  for (int i = 0; i < order && result.shape(along) != 0; ++i) {
    const Tensor later = slice(result, 1, result.shape(along), {.axis = along});
    const Tensor earlier = slice(result, 0, -1, {.axis = along});
    result = x.dtype() == DType::boolean ? later != earlier : later - earlier;
  }
  return result;
}

Tensor cumprod(const Tensor& x, int axis) {
  const int along = detail::resolve_axis(axis, x.shape(), "cumprod");
  const bool is_real = is_floating(x.dtype());
  const Tensor factors = moveaxis(astype(x, is_real ? DType::float64 : DType::int64), along, -1);
  const Tensor first = where(arange(x.shape(along)) == 0, factors, 0);
  const Tensor products =
      moveaxis(detail::apply(detail::recurrence_p, {factors, first}), -1, along);
  return is_real ? astype(products, x.dtype()) : products;
}

Tensor convolve(const Tensor& a, const Tensor& b, ConvolveMode mode) {
  if (a.ndim() == 0 || b.ndim() == 0 || a.shape(-1) == 0 || b.shape(-1) == 0) {
    detail::fail<ShapeError>(
        "convolve: the shapes are {} and {}, but each must have an element along a last axis.",
        a.shape(), b.shape());
  }
  const auto [shorter, longer] = std::minmax({detail::known_size(a.shape(), -1, "convolve"),
                                              detail::known_size(b.shape(), -1, "convolve")});
  std::int64_t start = 0;
  std::int64_t count = shorter + longer - 1;
  if (mode == ConvolveMode::same) std::tie(start, count) = std::pair((shorter - 1) / 2, longer);
  if (mode == ConvolveMode::valid) {
    std::tie(start, count) = std::pair(shorter - 1, longer - shorter + 1);
  }
  return astype(detail::convolution_window(astype(a, DType::float64), astype(b, DType::float64),
                                           start, count),
                detail::common_dtype(std::array{a, b}, detail::AtLeast::floating));
}

}  // namespace credence
