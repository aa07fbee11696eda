#include <cmath>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/nn/detail/arguments.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {

LayerCore::LayerCore(std::string layer, flows::LayerOptions given, const flows::ScalarMap* map)
    : name(std::move(layer)), options(std::move(given)) {
  positive_size(name, "features", options.features);
  for (const std::int64_t width : options.hidden) positive_size(name, "a hidden width", width);
  weight_dtype(name, options.dtype);
  if (options.context < 0)
    fail<ValueError>("{}: context is {}, but must not be negative.", name, options.context);
  spec.settings = {{"features", options.features},
                   {"context", options.context},
                   {"hidden", tensor(options.hidden)}};
  spec.words = {{"activation", std::string(to_string(options.activation))},
                {"dtype", std::string(to_string(options.dtype))}};
  if (map == nullptr) return;
  if (map->parameter_count < 1 || !map->forward || !map->inverse) {
    fail<ValueError>(
        "{}: the scalar map '{}' needs a forward, an inverse, and at least one parameter.", name,
        map->name);
  }
  spec.words["map"] = map->name;
  for (const auto& [setting, value] : map->settings) spec.settings.set("map/" + setting, value);
}

nn::MLP LayerCore::make_network(const Key& key, std::int64_t inputs, std::int64_t outputs,
                                Tensors masks) {
  // With biases of 0, every unit's kink would pass through the centre of the data.
  const auto small_weights = [](const Key& own, const Shape& shape, DType dtype) {
    return nn::uniform(1 / std::sqrt(shape[0]))(own, shape, dtype);
  };
  nn::MLP network(key, inputs, outputs,
                  {.hidden = options.hidden,
                   .activation = options.activation,
                   .initializer = small_weights,
                   .bias_initializer = nn::uniform(1 / std::sqrt(inputs)),
                   .last_initializer = nn::constant(0),
                   .masks = std::move(masks),
                   .dtype = options.dtype,
                   .name = name});
  variables = network.variables();
  return network;
}

flows::LayerOptions options_in(const flows::LayerSpec& spec) {
  return {spec.settings["features"].item<std::int64_t>(),
          spec.settings["context"].item<std::int64_t>(),
          spec.settings["hidden"].to_vector<std::int64_t>(),
          nn::activation_named(spec.words.at("activation")),
          spec.words.at("dtype") == "float32" ? DType::float32 : DType::float64};
}

Tensor run_on_columns(const nn::MLP& network, nn::Activation activation, const Tensor& inputs) {
  Tensor x = inputs;
  for (const nn::Dense& layer : network.layers()) {
    x = matmul(transpose(layer.kernel()), x) + expand_dims(layer.bias(), 1);
    if (&layer != &network.layers().back()) x = activate(activation, x);
  }
  return x;
}

Mapped apply_map(const flows::ScalarMap& map, bool forwards, const Tensor& x, const Tensor& raw) {
  const auto [value, log_det] = (forwards ? map.forward : map.inverse)(x, unstack(raw));
  if (value.shape() != x.shape() || !broadcasts_to(log_det.shape(), x.shape())) {
    fail<ShapeError>(
        "The scalar map '{}' takes shape {} to {}, with a log-determinant of shape {}, but must "
        "act on each element.",
        map.name, x.shape(), value.shape(), log_det.shape());
  }
  return {astype(value, x.dtype()), broadcast_to(astype(log_det, x.dtype()), x.shape())};
}

}  // namespace credence::detail
