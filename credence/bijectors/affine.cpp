#include <credence/bijectors/affine.hpp>
#include <credence/bijectors/constraint.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

Identity::Identity() : Bijector({.name = "Identity"}) {}

Mapped Identity::do_forward(const Tensor& x) const { return {x, 0}; }

Mapped Identity::do_inverse(const Tensor& y) const { return {y, 0}; }

Shift::Shift(const Tensor& shift)
    : Bijector({.name = "Shift"}), shift_(checked(Constraint::finite, shift, "Shift: shift")) {}

Mapped Shift::do_forward(const Tensor& x) const { return {x + shift_, 0}; }

Mapped Shift::do_inverse(const Tensor& y) const { return {y - shift_, 0}; }

Scale::Scale(const Tensor& scale)
    : Bijector({.name = "Scale"}), scale_(checked(Constraint::nonzero, scale, "Scale: scale")) {}

Mapped Scale::do_forward(const Tensor& x) const { return {x * scale_, log(abs(scale_))}; }

Mapped Scale::do_inverse(const Tensor& y) const { return {y / scale_, -log(abs(scale_))}; }

}  // namespace credence
