#pragma once

#include <credence/distributions/multivariate/multivariate_normal_base.hpp>
#include <memory>
#include <optional>

namespace credence {

class SparseCholesky;

namespace detail {
class CarDeterminant;
}  // namespace detail

struct CAROptions {
  Parameter correlation;  ///< strictly between -1 and 1
  Parameter precision = 1;
  Parameter loc = 0;  ///< one number, or vectors [..., regions]
  /// The number of regions. By default the last is the last that an edge names.
  std::optional<std::int64_t> size{};
};

/// The proper conditional autoregression: a normal whose precision matrix is `precision` times
/// D - `correlation` W. W marks neighbours, and the diagonal D counts them, or is 1 for a region
/// that has none. A density takes time in proportion to the number of edges.
class CAR final : public MultivariateNormalBase {
 public:
  /// `edges` [count, 2] lists neighbours, from 0. A pair may be listed in either order or in both.
  CAR(const Tensor& edges, const CAROptions& options);

  /// A dense matrix, as is `covariance`.
  Tensor scale_tril() const override;

 private:
  CAR(const CAROptions& options, std::shared_ptr<const detail::CarDeterminant> determinant);

  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_covariance() const override;
  Tensor do_entropy() const override;

  /// Of the whole precision matrix.
  Tensor log_determinant() const;
  /// Of D - correlation W.
  SparseCholesky factor() const;

  std::shared_ptr<const detail::CarDeterminant> determinant_;
};

}  // namespace credence
