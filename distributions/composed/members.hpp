#pragma once

#include <credence/distributions/any_distribution.hpp>

namespace credence::detail {

/// Some members of any batch. It runs the whole batch, and keeps their results.
class Members final : public Distribution {
 public:
  Members(const AnyDistribution& whole, const BatchIndex& index);

  Support support() const override;

 private:
  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_log_cdf(const Tensor& x) const override;
  Tensor do_cdf(const Tensor& x) const override;
  Tensor do_log_survival(const Tensor& x) const override;
  Tensor do_survival(const Tensor& x) const override;
  Tensor do_quantile(const Tensor& p) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_covariance() const override;
  Tensor do_mode() const override;
  Tensor do_entropy() const override;

  /// Values of these members as values of the whole, with a first axis for the rounds.
  Tensor spread(const Tensor& x) const;
  /// The reverse, for results with `event_ndims` axes after the batch.
  Tensor gathered(const Tensor& rounds, int event_ndims) const;
  /// The same for results that have no rounds.
  Tensor chosen(const Tensor& result, int event_ndims) const;

  AnyDistribution whole_;
  BatchIndex index_;
  // A member that is chosen again is run in a further round.
  Tensor sources_;  // [rounds, count]: whose value each member of the whole is given
  Tensor places_;   // of each chosen one, among those
};

}  // namespace credence::detail
