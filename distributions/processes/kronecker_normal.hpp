#pragma once

#include <credence/distributions/multivariate/multivariate_normal_base.hpp>
#include <vector>

namespace credence {

struct KroneckerOptions {
  Parameter noise_variance = 0;
};

/// The multivariate normal whose covariance is the Kronecker product of `factors`, plus
/// `noise_variance` on the diagonal: a Gaussian process on a grid, in row-major order. Densities
/// and draws decompose only the factors, which must be positive semidefinite. A density has two
/// derivatives, and is a `DomainError` where rounding would decide it.
class KroneckerNormal final : public MultivariateNormalBase {
 public:
  KroneckerNormal(const Parameter& loc, const std::vector<Parameter>& factors,
                  const KroneckerOptions& options = {});

  /// A dense matrix, as is `covariance`.
  Tensor scale_tril() const override;

 private:
  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_covariance() const override;
  Tensor do_entropy() const override;

  std::vector<Tensor> factors() const;
  /// With an axis for the elements.
  Tensor noise_variance() const;

  std::size_t factor_count_;
};

}  // namespace credence
