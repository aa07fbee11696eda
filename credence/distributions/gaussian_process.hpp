#pragma once

#include <credence/distributions/kernel.hpp>
#include <credence/distributions/multivariate_normal_base.hpp>
#include <functional>

namespace credence {

struct GaussianProcessOptions {
  Parameter noise_variance = 0;
  Parameter jitter = 1e-6;  ///< also added to the variances, so that rounding leaves them definite
  /// From points [..., n, features] to their means [..., n]. By default 0.
  std::function<Tensor(const Tensor&)> mean{};
};

/// The values of a Gaussian process at `index_points` [..., n, features], or [n] for one feature,
/// plus independent noise.
class GaussianProcess final : public MultivariateNormalBase {
 public:
  GaussianProcess(const Kernel& kernel, const Parameter& index_points,
                  const GaussianProcessOptions& options = {});

  /// The process at `new_points`, given `observations` at the index points. It is that of the
  /// function itself, unless a `noise_variance` for new observations is given.
  GaussianProcess conditioned_on(const Tensor& observations, const Parameter& new_points,
                                 const Parameter& noise_variance = 0) const;

  const Kernel& kernel() const { return kernel_; }
  Tensor scale_tril() const override;

 private:
  Tensor do_mean() const override;
  Tensor do_covariance() const override;

  Kernel kernel_;
  std::function<Tensor(const Tensor&)> mean_;
};

}  // namespace credence
