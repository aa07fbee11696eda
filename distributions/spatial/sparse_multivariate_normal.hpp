#pragma once

#include <credence/distributions/multivariate/multivariate_normal_base.hpp>
#include <credence/solvers/sparse/sparse_matrix.hpp>

namespace credence {

/// The multivariate normal with a sparse precision matrix: a Gaussian Markov random field. A
/// precision that is not positive definite is a `DomainError`, in compiled code too.
class SparseMultivariateNormal final : public MultivariateNormalBase {
 public:
  SparseMultivariateNormal(const Parameter& loc, const SparseMatrix& precision);
  /// With the precision `pattern.with_values(values)`, for values that come from variables.
  SparseMultivariateNormal(const Parameter& loc, const SparseMatrix& pattern,
                           const Parameter& values);

  SparseMatrix precision() const;
  /// A dense matrix, as is `covariance`.
  Tensor scale_tril() const override;

 private:
  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_covariance() const override;
  Tensor do_entropy() const override;

  SparseMatrix pattern_;
};

}  // namespace credence
