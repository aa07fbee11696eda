#pragma once

#include <credence/distributions/any_distribution.hpp>
#include <credence/distributions/distribution.hpp>

namespace credence {

/// `bijector` applied to draws from `distribution`. Scalar ones have a cdf and quantiles, whether
/// the bijector increases or decreases. A discrete one keeps its masses. A support that reaches
/// outside the bijector's domain is invalid, as a parameter would be. Under an affine bijector it
/// has the moments, mode and entropy that `distribution` has.
class TransformedDistribution final : public Distribution {
 public:
  TransformedDistribution(const AnyDistribution& distribution, const AnyBijector& bijector);

  const AnyDistribution& distribution() const { return base_; }
  const AnyBijector& bijector() const { return bijector_; }

  Support support() const override;

 private:
  Tensor do_log_prob(const Tensor& x) const override;
  std::optional<Tensor> do_vanishing_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  SampleAndLogProb do_sample_and_log_prob(const Key& key, const Shape& whole_shape) const override;
  Tensor do_log_cdf(const Tensor& x) const override;
  Tensor do_log_survival(const Tensor& x) const override;
  Tensor do_quantile(const Tensor& p) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_covariance() const override;
  Tensor do_mode() const override;
  Tensor do_entropy() const override;

  struct Outline;
  TransformedDistribution(const AnyDistribution& distribution, const AnyBijector& bijector,
                          const Outline& outline);

  /// Whether the bijector decreases, for scalar events.
  Tensor decreases() const;
  /// The inverse of `y`, moved onto a point with mass if it misses one only by rounding.
  Tensor original(const Tensor& y) const;
  Tensor log_tail(const Tensor& y, bool upper) const;

  AnyDistribution base_;
  AnyBijector bijector_;
};

}  // namespace credence
