#pragma once

#include <credence/bijectors/bijector.hpp>

namespace credence {

/// y = x.
class Identity final : public Bijector {
 public:
  Identity();

 private:
  Mapped do_forward(const Tensor& x) const override;
  Mapped do_inverse(const Tensor& y) const override;
};

/// y = x + shift.
class Shift final : public Bijector {
 public:
  explicit Shift(const Tensor& shift);

 private:
  Mapped do_forward(const Tensor& x) const override;
  Mapped do_inverse(const Tensor& y) const override;

  Tensor shift_;
};

/// y = scale x, for a scale that is not 0.
class Scale final : public Bijector {
 public:
  explicit Scale(const Tensor& scale);

 private:
  Mapped do_forward(const Tensor& x) const override;
  Mapped do_inverse(const Tensor& y) const override;

  Tensor scale_;
};

}  // namespace credence
