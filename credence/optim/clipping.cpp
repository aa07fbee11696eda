#include <credence/optim/clipping.hpp>
#include <credence/optim/detail/settings.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

Tensor global_norm(const std::vector<Tensor>& tensors) {
  Tensor total = 0.0;
  for (const Tensor& x : tensors) total = hypot(total, norm(x));
  return total;
}

std::vector<Tensor> clip_by_value(std::vector<Tensor> tensors, double limit) {
  detail::Settings{"clip_by_value"}.positive("limit", limit);
  for (Tensor& x : tensors) x = clip(x, -limit, limit);
  return tensors;
}

std::vector<Tensor> clip_by_global_norm(std::vector<Tensor> tensors, double limit) {
  detail::Settings{"clip_by_global_norm"}.positive("limit", limit);
  const Tensor factor = limit / maximum(global_norm(tensors), limit);
  for (Tensor& x : tensors) x *= is_floating(x.dtype()) ? astype(factor, x.dtype()) : factor;
  return tensors;
}

}  // namespace credence
