#include <cmath>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/detail/elementwise.hpp>
#include <credence/tensor/detail/trace.hpp>
#include <limits>

namespace credence {
namespace detail {
namespace {

template <class To, class From>
To convert(From x) {
  if constexpr (std::is_floating_point_v<From> && is_integer(dtype_of<To>)) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(x)) return 0;
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(x);
}

}  // namespace

constinit const Primitive cast_p{
    .name = "cast",
    .infer = [](const InferCall& call) -> Types {
      return {{call[0].shape, call.get<ToDType>().dtype, call.get<ToDType>().weak}};
    },
    .kernel =
        [](const KernelCall& call) {
          dispatch(call.input(0).dtype, [&]<class From>(From) {
            dispatch(call.output().dtype, [&]<class To>(To) {
              map_elements<To, From>(call, [](From x) { return convert<To>(x); });
            });
          });
        },
    .jvp = linear_jvp,
    .transpose = [](const TransposeCall& call) -> Tangents {
      return {astype(call.cotangent(), call.types[0]->dtype)};
    },
    .batch = batch_by_broadcasting,
    .elementwise = true};

constinit const Primitive stop_gradient_p{
    .name = "stop_gradient",
    .infer = same_type,
    .batch = batch_by_broadcasting,
    .evaluate = [](const Call&, std::span<const Tensor> inputs) { return Tensors{inputs[0]}; },
    .elementwise = true};

Tensor cast(const Tensor& x, DType dtype, bool weak) {
  if (x.dtype() == dtype && x.is_weak() == weak) return live(x, "astype");
  return apply(cast_p, {x}, ToDType{dtype, weak});
}

}  // namespace detail

Tensor astype(const Tensor& x, DType dtype) { return detail::cast(x, dtype, false); }

Tensor stop_gradient(const Tensor& x) { return detail::apply(detail::stop_gradient_p, {x}); }

}  // namespace credence
