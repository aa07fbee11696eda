#include <credence/inference/prediction/stacking.hpp>
#include <credence/tensor/linalg.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {

// The minimum of sum(w) - mean(log(P w)) over positive w sums to 1, and the problem is convex. It
// is solved by Newton's method with a log barrier, in steps relative to w.
Tensor stacking_weights(const Tensor& log_densities) {
  const std::int64_t models = log_densities.shape(1);
  const Tensor densities = exp(log_densities - expand_dims(max(log_densities, 1), 1));
  if (!all(isfinite(densities)).item<bool>()) return full({models}, not_a_number);
  const auto count = static_cast<double>(densities.shape(0));
  Tensor weights = full({models}, 1.0 / static_cast<double>(models));
  for (const double barrier : {1e-1, 1e-3, 1e-5, 1e-7, 1e-9, 1e-11}) {
    const auto objective = [&](const Tensor& w) {
      return (sum(w) - mean(log(matvec(densities, w))) - (barrier * sum(log(w)))).item<double>();
    };
    for (int iteration = 0; iteration < 50; ++iteration) {
      const Tensor shares = densities * weights / expand_dims(matvec(densities, weights), 1);
      const Tensor gradient = weights - mean(shares, 0) - barrier;
      const Tensor hessian = (matmul(transpose(shares), shares) / count) + (barrier * eye(models));
      const Tensor step = -flatten(solve(hessian, expand_dims(gradient, 1)));
      const auto gain = -sum(gradient * step).item<double>();
      if (!(gain > 1e-14)) break;
      double length = 0.99 / std::max(0.99, -min(step).item<double>());
      const double before = objective(weights);
      while (length > 1e-10 &&
             objective(weights * (1 + (length * step))) > before - (0.1 * length * gain)) {
        length /= 2;
      }
      weights = weights * (1 + (length * step));
      if (length <= 1e-10) break;
    }
  }
  return weights / sum(weights);
}

}  // namespace credence::detail
