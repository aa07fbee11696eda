#pragma once

#include <credence/bijectors/bijector.hpp>

namespace credence {

/// y = low + (high - low) / (1 + exp(-x)), by default from 0 to 1.
class Sigmoid final : public Bijector {
 public:
  explicit Sigmoid(BijectorOptions options = {});
  Sigmoid(const Tensor& low, const Tensor& high, BijectorOptions options = {});

 private:
  Mapped do_forward(const Tensor& x) const override;
  Mapped do_inverse(const Tensor& y) const override;
  Tensor do_in_range(const Tensor& y) const override;

  Tensor low_;
  Tensor high_;
};

}  // namespace credence
