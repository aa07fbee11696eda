#include <credence/bijectors/constraint.hpp>
#include <credence/bijectors/sigmoid.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

Sigmoid::Sigmoid(BijectorOptions options) : Sigmoid(0, 1, options) {}

Sigmoid::Sigmoid(const Tensor& low, const Tensor& high, BijectorOptions options)
    : Bijector({"Sigmoid", 0, options.validate_args}),
      low_(checked(Constraint::finite, low, "Sigmoid: low")) {
  Validity validity;
  validity.require(high > low && isfinite(high), high, "Sigmoid: high",
                   "must be finite and greater than low.");
  high_ = validity.mark(high);
}

Mapped Sigmoid::do_forward(const Tensor& x) const {
  // Measured from the nearer end, the value keeps its digits and stays inside.
  const Tensor width = high_ - low_;
  return {where(x < 0, low_ + width * sigmoid(x), high_ - width * sigmoid(-x)),
          log(width) - softplus(x) - softplus(-x)};
}

Mapped Sigmoid::do_inverse(const Tensor& y) const {
  const Tensor below = log(y - low_);
  const Tensor above = log(high_ - y);
  return {below - above, log(high_ - low_) - below - above};
}

Tensor Sigmoid::do_in_range(const Tensor& y) const { return y >= low_ && y <= high_; }

}  // namespace credence
