#pragma once

#include <credence/distributions/distribution.hpp>
#include <optional>

namespace credence {

/// The mass rate^x exp(-rate) / x!.
class Poisson final : public Distribution {
 public:
  explicit Poisson(const Tensor& rate);
  /// With rate = exp(log_rate).
  static Poisson from_log_rate(const Tensor& log_rate);

  Support support() const override;

 private:
  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_mode() const override;

  explicit Poisson(const NamedParameter& log_rate);

  Tensor rate_;
  std::optional<Tensor> log_rate_;
};

}  // namespace credence
