#include <credence/bijectors/powers.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

using detail::not_a_number;

namespace {

Mapped to_power(const Tensor& x, const Tensor& power) {
  return {where(x < 0, not_a_number, pow(x, power)), log(abs(power)) + xlogy(power - 1, x)};
}

}  // namespace

Power::Power(const Parameter& power, BijectorOptions options)
    : Bijector({"Power", 0, options.validate_args}, {{"power", power, Constraint::nonzero}}) {}

Mapped Power::do_forward(const Tensor& x) const {
  const auto [power] = parameters<1>();
  return to_power(x, power);
}

Mapped Power::do_inverse(const Tensor& y) const {
  const auto [power] = parameters<1>();
  return to_power(y, 1 / power);
}

Tensor Power::do_in_domain(const Tensor& x) const { return x >= 0; }

Tensor Power::do_in_range(const Tensor& y) const { return y >= 0; }

Square::Square(BijectorOptions options) : Bijector({"Square", 0, options.validate_args}) {}

Mapped Square::do_forward(const Tensor& x) const {
  return {where(x < 0, not_a_number, square(x)), log(2 * x)};
}

Mapped Square::do_inverse(const Tensor& y) const {
  const Tensor x = sqrt(y);
  return {x, -log(2 * x)};
}

Tensor Square::do_in_domain(const Tensor& x) const { return x >= 0; }

Tensor Square::do_in_range(const Tensor& y) const { return y >= 0; }

Reciprocal::Reciprocal(BijectorOptions options)
    : Bijector({"Reciprocal", 0, options.validate_args}) {}

Mapped Reciprocal::do_forward(const Tensor& x) const { return {1 / x, -2 * log(abs(x))}; }

Mapped Reciprocal::do_inverse(const Tensor& y) const { return do_forward(y); }

Tensor Reciprocal::do_in_domain(const Tensor& x) const { return x != 0; }

Tensor Reciprocal::do_in_range(const Tensor& y) const { return y != 0; }

}  // namespace credence
