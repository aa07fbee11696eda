#pragma once

#include <credence/distributions/multivariate/low_rank_multivariate_normal.hpp>
#include <credence/distributions/processes/kernel.hpp>
#include <cstdint>
#include <functional>

namespace credence {

/// What becomes of the variance that the inducing points do not explain.
enum class InducingMethod : std::uint8_t {
  fitc,  ///< it is independent noise (Snelson and Ghahramani 2006)
  dtc,   ///< it is left out; the posterior is then Titsias's variational one
};

struct InducingPointOptions {
  Parameter noise_variance;  ///< positive
  InducingMethod method = InducingMethod::fitc;
  /// From points [..., n, features] to their means [..., n]. By default 0.
  std::function<Tensor(const Tensor&)> mean{};
};

/// The matrices F [..., n, m] for which F F' is the part of the kernel's covariance at `points`
/// that its values at the m `inducing_points` explain. F times standard normals is a latent
/// process.
Tensor inducing_features(const Kernel& kernel, const Tensor& inducing_points, const Tensor& points);

/// A `GaussianProcess` with noise at n `index_points`, approximated through its values at m
/// `inducing_points`. It takes time in proportion to n m^2, and computes in float64.
class InducingPointProcess final : public MultivariateNormalBase {
 public:
  InducingPointProcess(const Kernel& kernel, const Parameter& index_points,
                       const Parameter& inducing_points, const InducingPointOptions& options);

  /// Titsias's (2009) lower bound on the exact process's `log_prob`, whatever the method. Maximise
  /// it to place the inducing points.
  Tensor lower_bound(const Tensor& observations) const;

  /// The process at `new_points`, given `observations` at the index points, and with noise if a
  /// variance is given. What the inducing points do not explain is independent between points.
  LowRankMultivariateNormal conditioned_on(const Tensor& observations, const Tensor& new_points,
                                           const Tensor& noise_variance = 0) const;

  /// A dense matrix, as is `covariance`.
  Tensor scale_tril() const override;

 private:
  struct Parts;

  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_covariance() const override;
  Tensor do_entropy() const override;

  Parts parts_at(const Tensor& points) const;
  Tensor noise_variance() const;
  LowRankMultivariateNormal low_rank() const;

  Kernel kernel_;
  InducingMethod method_;
  std::function<Tensor(const Tensor&)> mean_;
};

}  // namespace credence
