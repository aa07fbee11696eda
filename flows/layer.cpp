#include <credence/autodiff/state/variable_state.hpp>
#include <credence/bijectors/inline.hpp>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/flows/detail/standardizing.hpp>
#include <credence/nn/arguments.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/sizes.hpp>

namespace credence::detail {
namespace {

BijectorInfo info_of(const LayerCore& core, bool is_given) {
  BijectorInfo info{.name = core.name, .min_event_ndims = core.event_ndims};
  if (core.event_ndims == 1) info.event_shape = Shape{core.options.features};
  info.is_conditional = core.options.context > 0 && !is_given;
  return info;
}

// A layer's units are one variable: a row of centres and a row of log spreads, for the input of
// `forward`, the input of `inverse`, and the context. Data may come from either side.
Tensor side_of(const Tensor& units, const LayerCore& core, bool forwards) {
  const std::int64_t size = core.options.features;
  return slice(units, forwards ? 0 : size, forwards ? size : 2 * size, {.axis = 1});
}

void initialize_units(const LayerCore& core, const Variable& units, bool forwards, const Tensor& x,
                      const std::optional<Tensor>& context) {
  if (any(units.read() != 0).item<bool>() || !core.is_untrained()) return;
  Tensors parts(2, zeros({2, core.options.features}));
  if (!core.is_circular) parts[forwards ? 0 : 1] = unit_rows(x);
  if (context) parts.push_back(unit_rows(*context));
  units.assign(astype(concatenate(parts, 1), units.dtype()));
}

Mapped run_in_units(const LayerCore& core, const Variable& variable, bool forwards, const Tensor& x,
                    std::optional<Tensor> context) {
  if (InitializingLayers::is_active() && x.has_value()) {
    initialize_units(core, variable, forwards, x, context);
  }
  const Tensor units = astype(stop_gradient(variable), x.dtype());
  const Tensor in = side_of(units, core, forwards);
  const Tensor out = side_of(units, core, !forwards);
  if (context) {
    context = standardized(*context,
                           slice(units, 2 * core.options.features, units.shape(1), {.axis = 1}));
  }
  const auto [value, log_det] = core.run(forwards, standardized(x, in), context);
  const std::int64_t pixels = size_of(drop_last(drop_first(x.shape(), 1), 1));
  return {value * exp(out[1]) + out[0], log_det + pixels * sum(out[1] - in[1])};
}

Mapped run_on_batch(const LayerCore& core, const Variable& units, bool forwards, const Tensor& x,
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
    return batch.ndim() == 1 ? whole : reshape(whole, Shape{size_of(batch)} + each);
  };
  const auto [value, log_det] =
      run_in_units(core, units, forwards, rows(x, event),
                   context ? std::optional(rows(*context, {core.options.context})) : std::nullopt);
  return batch.ndim() == 1 ? Mapped{value, log_det}
                           : Mapped{reshape(value, batch + event), reshape(log_det, batch)};
}

}  // namespace

NetworkLayer::NetworkLayer(std::shared_ptr<const LayerCore> core)
    : Bijector(info_of(*core, false)),
      core_(std::move(core)),
      units_(
          zeros({2, (2 * core_->options.features) + core_->options.context}, core_->options.dtype),
          {name() + "/units", false}) {
  units_.state().is_optional = true;
  add_variables(core_->variables);
  add_variables({units_});
}

flows::LayerSpec NetworkLayer::spec() const { return core_->described(); }

Mapped NetworkLayer::do_forward(const Tensor& x) const {
  return run_on_batch(*core_, units_, true, x, std::nullopt);
}

Mapped NetworkLayer::do_inverse(const Tensor& y) const {
  return run_on_batch(*core_, units_, false, y, std::nullopt);
}

AnyBijector NetworkLayer::do_given(const Tensor& context) const {
  if (context.ndim() == 0 || context.shape(-1) != core_->options.context) {
    fail<ShapeError>("{}::given: the context has shape {}, but its last axis must have size {}.",
                     name(), context.shape(), core_->options.context);
  }
  const auto towards = [&](bool forwards) {
    return [=, core = core_, units = units_](const Tensor& x) {
      return run_on_batch(*core, units, forwards, x, context);
    };
  };
  return Inline(towards(true), towards(false), info_of(*core_, true));
}

}  // namespace credence::detail
