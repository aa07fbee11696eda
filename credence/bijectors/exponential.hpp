#pragma once

#include <credence/bijectors/bijector.hpp>

namespace credence {

/// y = exp(x).
class Exp final : public Bijector {
 public:
  explicit Exp(BijectorOptions options = {});

 private:
  Mapped do_forward(const Tensor& x) const override;
  Mapped do_inverse(const Tensor& y) const override;
  Tensor do_in_range(const Tensor& y) const override;
};

}  // namespace credence
