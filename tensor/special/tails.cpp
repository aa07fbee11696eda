#include <cmath>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/program.hpp>
#include <credence/tensor/special/tails.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::detail {

Tensor apply_normalized(const KernelFunction& tail, Tensors arguments,
                        const KernelFunction& normalizer, Tensors shapes) {
  const DType dtype = common_dtype(arguments, AtLeast::floating);
  const auto widened = [&](const Tensor& x) { return promote(promote(x, dtype), DType::float64); };
  for (Tensor& x : arguments) x = widened(x);
  for (Tensor& x : shapes) x = stop_gradient(widened(x));
  arguments.push_back(apply_kernel(normalizer, std::move(shapes)));
  return promote(apply_kernel(tail, std::move(arguments)), dtype);
}

std::optional<int> few_terms(const Tensor& terms) {
  constexpr int most = 8;
  if (!is_literal(terms)) return std::nullopt;
  const auto count = terms.item<double>();
  if (count >= 1 && count <= most && count == std::floor(count)) return static_cast<int>(count);
  return std::nullopt;
}

Tensor log_total(const Tensors& logs) {
  if (logs.size() == 1) return logs[0];
  Tensor top = logs[0];
  for (std::size_t i = 1; i < logs.size(); ++i) top = maximum(top, logs[i]);
  top = stop_gradient(where(isfinite(top), top, 0));
  Tensor total = exp(logs[0] - top);
  for (std::size_t i = 1; i < logs.size(); ++i) total += exp(logs[i] - top);
  return top + log(total);
}

Tensor tail_from_sum(const Tensor& log_sum, bool complement,
                     const std::function<Tensor(const Tensor& needed)>& exact) {
  // A complement of this size has lost four bits.
  constexpr double least_complement = 1.0 / 16;
  const Tensor holds = log_sum < -least_complement;
  return where(holds, complement ? log1p(-exp(log_sum)) : log_sum, exact(!holds));
}

}  // namespace credence::detail
