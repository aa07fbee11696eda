#include <credence/nn/arguments.hpp>
#include <credence/nn/set_encoder.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::nn {
namespace {

MLPOptions options_of_part(const SetEncoderOptions& options, const char* part) {
  detail::positive_size(options.name, "pooled", options.pooled);
  return {.hidden = options.hidden,
          .activation = options.activation,
          .dtype = options.dtype,
          .name = options.name + "/" + part};
}

}  // namespace

SetEncoder::SetEncoder(const Key& key, std::int64_t inputs, std::int64_t outputs,
                       const SetEncoderOptions& options)
    : Module(options.name),
      member_(add_module("member", MLP(key.fold_in(0), inputs, options.pooled,
                                       options_of_part(options, "member")))),
      set_(add_module("set", MLP(key.fold_in(1), options.pooled + 1, outputs,
                                 options_of_part(options, "set")))) {}

Tensor SetEncoder::operator()(const Tensor& x, const std::optional<Tensor>& mask) const {
  const Shape members = detail::drop_last(x.shape(), std::min(x.ndim(), 1));
  if (x.ndim() < 2 || (mask && !broadcasts_to(mask->shape(), members))) {
    detail::fail<ShapeError>(
        "{}: the input has shape {}, but must be [..., members, inputs], and any mask [..., "
        "members].",
        name(), x.shape());
  }
  const Tensor present =
      expand_dims(broadcast_to(detail::truth_values(name(), mask.value_or(true)), members), -1);
  const Tensor each = member_(where(present, x, 0));
  const Tensor count = astype(sum(present, -2), each.dtype());
  return set_(
      concatenate({sum(where(present, each, 0), -2) / maximum(count, 1), log1p(count)}, -1));
}

}  // namespace credence::nn
