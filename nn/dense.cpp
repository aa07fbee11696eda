#include <credence/nn/arguments.hpp>
#include <credence/nn/dense.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence::nn {
namespace {

std::int64_t mask_size(const std::string& layer, const Tensor& mask, int axis) {
  if (mask.ndim() != 2) {
    detail::fail<ShapeError>("{}: the mask has shape {}, but must be [inputs, outputs].", layer,
                             mask.shape());
  }
  return mask.shape(axis);
}

}  // namespace

Dense::Dense(const Key& key, std::int64_t inputs, std::int64_t outputs, const DenseOptions& options)
    : Module(options.name),
      activation_(options.activation),
      kernel_(add_weight(
          "kernel", detail::initial_weights(name(), options.initializer, key,
                                            {detail::positive_size(name(), "inputs", inputs),
                                             detail::positive_size(name(), "outputs", outputs)},
                                            options.dtype))) {
  if (!options.use_bias) return;
  bias_ = add_weight("bias", detail::initial_weights(name(), options.bias_initializer,
                                                     key.fold_in(0), {outputs}, options.dtype));
}

Tensor Dense::kernel() const { return mask_ ? where(*mask_, kernel_, 0) : kernel_.read(); }

Tensor Dense::bias() const {
  return bias_ ? bias_->read() : zeros(kernel_.shape().last(1), kernel_.dtype());
}

Tensor Dense::operator()(const Tensor& x) const {
  detail::require_features(name(), x, kernel_.shape()[0]);
  const Tensor input = is_floating(x.dtype()) ? x : astype(x, kernel_.dtype());
  // One large product is faster than a batch of small ones.
  const bool is_batched = x.ndim() > 2 && !detail::has_symbol(x.shape());
  Tensor y = matmul(is_batched ? reshape(input, {-1, x.shape(-1)}) : input, kernel());
  if (is_batched) y = reshape(y, x.shape().with(-1, y.shape(-1)));
  return activate(activation_, bias_ ? y + *bias_ : y);
}

MaskedDense::MaskedDense(const Key& key, const Tensor& mask, const DenseOptions& options)
    : Dense(key, mask_size(options.name, mask, 0), mask_size(options.name, mask, 1), options) {
  set_mask(detail::truth_values(name(), mask));
}

}  // namespace credence::nn
