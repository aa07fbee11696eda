#include <credence/bijectors/inline.hpp>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/nn/detail/arguments.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

BijectorInfo info_of(const LayerCore& core, bool is_given) {
  BijectorInfo info{.name = core.name, .min_event_ndims = core.event_ndims};
  if (core.event_ndims == 1) info.event_shape = Shape{core.options.features};
  info.is_conditional = core.options.context > 0 && !is_given;
  return info;
}

Mapped run_on_batch(const LayerCore& core, bool forwards, const Tensor& x,
                    const std::optional<Tensor>& context) {
  require_features(core.name, x, core.options.features);
  const Shape event = x.shape().last(core.event_ndims);
  Shape batch = drop_last(x.shape(), core.event_ndims);
  const DType dtype = promote_types(x.dtype(), core.options.dtype);
  if (context) {
    const std::optional<Shape> both = try_broadcast(batch, drop_last(context->shape(), 1));
    if (!both) {
      fail<ShapeError>(
          "{}: the value has shape {} and the context has shape {}, whose batches do not "
          "broadcast.",
          core.name, x.shape(), context->shape());
    }
    batch = *both;
  }
  const auto rows = [&](const Tensor& values, const Shape& each) {
    const Tensor whole = broadcast_to(astype(values, dtype), batch + each);
    return batch.ndim() == 1 ? whole : reshape(whole, Shape{batch.element_count()} + each);
  };
  const auto [value, log_det] =
      core.run(forwards, rows(x, event),
               context ? std::optional(rows(*context, {core.options.context})) : std::nullopt);
  return batch.ndim() == 1 ? Mapped{value, log_det}
                           : Mapped{reshape(value, batch + event), reshape(log_det, batch)};
}

}  // namespace

NetworkLayer::NetworkLayer(std::shared_ptr<const LayerCore> core)
    : Bijector(info_of(*core, false)), core_(std::move(core)) {
  add_variables(core_->variables);
}

const flows::LayerSpec& NetworkLayer::spec() const { return core_->spec; }

Mapped NetworkLayer::do_forward(const Tensor& x) const {
  return run_on_batch(*core_, true, x, std::nullopt);
}

Mapped NetworkLayer::do_inverse(const Tensor& y) const {
  return run_on_batch(*core_, false, y, std::nullopt);
}

AnyBijector NetworkLayer::do_given(const Tensor& context) const {
  if (context.ndim() == 0 || context.shape(-1) != core_->options.context) {
    fail<ShapeError>("{}::given: the context has shape {}, but its last axis must have size {}.",
                     name(), context.shape(), core_->options.context);
  }
  const auto towards = [&](bool forwards) {
    return [=, core = core_](const Tensor& x) { return run_on_batch(*core, forwards, x, context); };
  };
  return Inline(towards(true), towards(false), info_of(*core_, true));
}

}  // namespace credence::detail
