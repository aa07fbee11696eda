#include <credence/bijectors/exponential.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

Exp::Exp(BijectorOptions options) : Bijector({"Exp", 0, options.validate_args}) {}

Mapped Exp::do_forward(const Tensor& x) const { return {exp(x), x}; }

Mapped Exp::do_inverse(const Tensor& y) const {
  const Tensor x = log(y);
  return {x, -x};
}

Tensor Exp::do_in_range(const Tensor& y) const { return y >= 0; }

}  // namespace credence
