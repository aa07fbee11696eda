#include <algorithm>
#include <array>
#include <credence/tensor/program/chain_rule.hpp>
#include <credence/tensor/program/elementwise.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/kernel_evaluation.hpp>
#include <credence/tensor/special/kernel_function.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::detail {
namespace {

template <class T>
using Point = std::array<T, KernelFunction::most_arguments>;

double evaluate_at(const Partial& partial, const Point<double>& x) {
  if (std::ranges::any_of(x, [](double each) { return std::isnan(each); })) return not_a_number;
  if (partial.first < 0) return partial.function->value(x.data());
  Point<KernelFunction::First> once;
  std::ranges::copy(x, once.begin());
  once[partial.first].tangent = 1;
  // A derivative means nothing where the value is not a number.
  const auto known = [](double value, double slope) { return std::isnan(value) ? value : slope; };
  if (partial.second < 0) {
    const KernelFunction::First result = partial.function->first(once.data());
    return known(result.value, result.tangent);
  }
  Point<KernelFunction::Second> twice;
  for (std::size_t i = 0; i < x.size(); ++i) twice[i].value = once[i];
  twice[partial.second].tangent = 1;
  const KernelFunction::Second result = partial.function->second(twice.data());
  return known(value_of(result), result.tangent.tangent);
}

template <class T>
void run_elements(const KernelCall& call) {
  const Shape& shape = call.output().shape;
  const int count = call.input_types.size();
  decltype(LoopNest::strides) strides;
  for (int i = 0; i < count; ++i) strides.push_back(broadcast_strides(call.input(i).shape, shape));
  T* out = call.write<T>();
  for_each_row(shape, strides, [&](const auto* at, const auto* step, std::int64_t length) {
    for (std::int64_t element = 0; element < length; ++element) {
      Point<double> x{};
      for (int i = 0; i < count; ++i) x[i] = call.read<T>(i)[at[i] + (element * step[i])];
      *out++ = static_cast<T>(evaluate_at(call.get<Partial>(), x));
    }
  });
}

Tangents kernel_function_jvp(const JvpCall& call) {
  const auto& partial = call.get<Partial>();
  if (partial.second >= 0) {
    fail<GraphError>("{} has first and second derivatives, but no third.", partial.name);
  }
  Tangent total;
  for (int i = 0; i < std::ssize(call.inputs); ++i) {
    if (!call.tangents[i]) continue;
    Partial next = partial;
    (partial.first < 0 ? next.first : next.second) = i;
    const Tensor slope = apply_all(call.primitive, call.inputs, next)[0];
    total = add_tangents(total, steep_times(call.tangents[i], slope));
  }
  return {total};
}

constexpr Primitive kernel_function_p{.name = "kernel",
                                      .infer = infer_elementwise,
                                      .kernel =
                                          [](const KernelCall& call) {
                                            return call.output().dtype == DType::float32
                                                       ? run_elements<float>(call)
                                                       : run_elements<double>(call);
                                          },
                                      .jvp = kernel_function_jvp,
                                      .batch = batch_by_broadcasting,
                                      .elementwise = true};

}  // namespace

double evaluate_kernel(const Partial& partial, const double* arguments, int arity,
                       std::int64_t stride) {
  Point<double> x{};
  for (int i = 0; i < arity; ++i) x[i] = arguments[i * stride];
  return evaluate_at(partial, x);
}

Tensor apply_kernel(const KernelFunction& function, Tensors arguments) {
  return kernel_slope(function, -1, std::move(arguments));
}

Tensor kernel_slope(const KernelFunction& function, int position, Tensors arguments) {
  return apply_all(kernel_function_p, promote_all(std::move(arguments), AtLeast::floating),
                   Partial{&function, function.name, position})[0];
}

}  // namespace credence::detail
