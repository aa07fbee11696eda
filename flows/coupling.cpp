#include <credence/flows/coupling.hpp>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/nn/convolution.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::flows {
namespace {

class HalvingCore : public detail::LayerCore {
 protected:
  HalvingCore(const char* layer, ScalarMap given_map, const LayerOptions& given)
      : LayerCore(layer, given, &given_map), map(std::move(given_map)) {
    if (inputs() > 0) return;
    detail::fail<ValueError>(
        "{}: with one feature and no context there is nothing to condition on. Use Autoregressive.",
        name);
  }

  std::int64_t kept() const { return options.features / 2; }
  std::int64_t moved() const { return options.features - kept(); }
  std::int64_t inputs() const { return encoded_size(kept()) + options.context; }

  ScalarMap map;
};

class CouplingCore final : public HalvingCore {
 public:
  CouplingCore(const Key& key, const ScalarMap& given_map, const LayerOptions& given)
      : HalvingCore("Coupling", given_map, given),
        network_(make_network(key, inputs(), map.parameter_count * moved())) {}

  Mapped run(bool forwards, const Tensor& x, const std::optional<Tensor>& context) const override {
    const Tensor first = slice(x, 0, kept(), {.axis = 1});
    const Tensor seen = encoded(first, 1);
    const Tensor raw = detail::run_on_columns(
        network_, options.activation, transpose(context ? concatenate({seen, *context}, 1) : seen));
    const auto [value, log_det] =
        detail::apply_map(map, forwards, slice(transpose(x), kept(), options.features),
                          reshape(raw, {map.parameter_count, moved(), raw.shape(1)}));
    return {concatenate({first, transpose(value)}, 1), sum(log_det, 0)};
  }

 private:
  nn::MLP network_;
};

class ConvCouplingCore final : public HalvingCore {
 public:
  ConvCouplingCore(const Key& key, const ScalarMap& given_map, const LayerOptions& given)
      : HalvingCore("ConvCoupling", given_map, given) {
    event_ndims = 3;
    const std::vector<std::int64_t>& hidden = options.hidden;
    for (std::size_t i = 0; i <= hidden.size(); ++i) {
      const bool is_last = i == hidden.size();
      const nn::Conv2D& layer = layers_.emplace_back(
          key.fold_in(i), i == 0 ? inputs() : hidden[i - 1],
          is_last ? map.parameter_count * moved() : hidden[i],
          nn::Conv2DOptions{.kernel_size = i == 0 || is_last ? 3 : 1,
                            .activation = is_last ? nn::Activation::identity : options.activation,
                            .initializer = is_last ? nn::constant(0) : nn::lecun_uniform(),
                            .dtype = options.dtype,
                            .name = fmt::format("{}/conv{}", name, i)});
      variables.insert(variables.end(), layer.variables().begin(), layer.variables().end());
    }
  }

  Mapped run(bool forwards, const Tensor& x, const std::optional<Tensor>& context) const override {
    const Tensor first = slice(x, 0, kept(), {.axis = 3});
    Tensor raw = encoded(first, 3);
    if (context) {
      const Tensor everywhere = broadcast_to(expand_dims(expand_dims(*context, 1), 1),
                                             x.shape().with(3, options.context));
      raw = concatenate({raw, everywhere}, 3);
    }
    for (const nn::Conv2D& layer : layers_) raw = layer(raw);
    const auto [value, log_det] = detail::apply_map(
        map, forwards, slice(x, kept(), options.features, {.axis = 3}),
        moveaxis(reshape(raw, x.shape().first(3) + Shape{map.parameter_count, moved()}), 3, 0));
    return {concatenate({first, value}, 3), sum(log_det, Axes::last(3))};
  }

 private:
  std::vector<nn::Conv2D> layers_;
};

}  // namespace

Coupling::Coupling(const Key& key, const ScalarMap& map, const LayerOptions& options)
    : NetworkLayer(std::make_shared<CouplingCore>(key, map, options)) {}

ConvCoupling::ConvCoupling(const Key& key, const ScalarMap& map, const LayerOptions& options)
    : NetworkLayer(std::make_shared<ConvCouplingCore>(key, map, options)) {}

}  // namespace credence::flows
