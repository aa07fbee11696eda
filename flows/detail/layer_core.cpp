#include <algorithm>
#include <cmath>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/nn/arguments.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/products.hpp>

namespace credence::detail {

LayerCore::LayerCore(std::string layer, flows::LayerOptions given, const flows::ScalarMap* map)
    : name(std::move(layer)), options(std::move(given)) {
  positive_size(name, "features", options.features);
  for (const std::int64_t width : options.hidden) positive_size(name, "a hidden width", width);
  weight_dtype(name, options.dtype);
  if (options.context < 0) {
    fail<ValueError>("{}: context is {}, but must not be negative.", name, options.context);
  }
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
  is_circular = map->is_circular;
  spec.words["map"] = map->name;
  for (const auto& [setting, value] : map->settings) spec.settings.set("map/" + setting, value);
}

bool LayerCore::is_untrained() const {
  return std::all_of(variables.end() - 2, variables.end(),
                     [](const Variable& each) { return all(each.read() == 0).item<bool>(); });
}

Tensor LayerCore::encoded(const Tensor& x, int axis) const {
  return is_circular ? concatenate({cos(x), sin(x)}, axis) : x;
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

Tensor run_on_columns(const nn::MLP& network, nn::Activation activation, const Tensor& inputs,
                      const std::vector<std::vector<std::int64_t>>& cuts) {
  constexpr std::int64_t smallest_block = 16;  // that repays a product of its own
  Tensor x = inputs;
  for (std::size_t i = 0; i < network.layers().size(); ++i) {
    const Tensor kernel = network.layers()[i].kernel();
    const Tensor bias = expand_dims(network.layers()[i].bias(), 1);
    const auto units = [&](std::int64_t start, std::int64_t stop, std::int64_t seen) {
      const Tensor weights = slice(slice(kernel, start, stop, {.axis = 1}), 0, seen);
      // Read in place, the weights get their gradient in their own layout.
      const Tensor sums =
          matrix_product(astype(weights, x.dtype()), slice(x, 0, seen), {.left = true}) +
          slice(bias, start, stop);
      return i + 1 < network.layers().size() ? activate(activation, sums) : sums;
    };
    Tensors blocks;
    std::int64_t done = 0;
    for (const std::vector<std::int64_t>& cut : cuts) {
      if (i == 0 || i >= cut.size() ||
          std::min({cut[i] - done, cut[i - 1], kernel.shape(0) - cut[i - 1]}) < smallest_block) {
        continue;
      }
      blocks.push_back(units(done, cut[i], cut[i - 1]));
      done = cut[i];
    }
    blocks.push_back(units(done, kernel.shape(1), kernel.shape(0)));
    x = concatenate(blocks);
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
