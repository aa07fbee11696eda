#include <algorithm>
#include <cmath>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/flows/detail/network_kinds.hpp>
#include <credence/nn/set_encoder.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <mutex>

namespace credence::detail {
namespace {

using flows::LayerSpec;
using flows::Network;
using NetworkKinds = std::map<std::string, NetworkKind>;

constexpr std::string_view network_prefix = "network/";

// "sizes" are the widths of the input and of each layer.
std::optional<LayerSpec> describe_layers(const std::vector<nn::Dense>& layers) {
  if (std::ranges::any_of(layers, &nn::Dense::has_mask)) return std::nullopt;
  const Variable& first = layers[0].variables()[0];
  std::vector<std::int64_t> sizes{first.shape()[0]};
  for (const nn::Dense& layer : layers) sizes.push_back(layer.variables()[0].shape()[1]);
  return LayerSpec{{{"sizes", tensor(sizes)}, {"use_bias", layers[0].variables().size() > 1}},
                   {{"activation", std::string(to_string(layers[0].activation()))},
                    {"dtype", std::string(to_string(first.dtype()))}}};
}

struct DescribedLayers {
  explicit DescribedLayers(const LayerSpec& spec)
      : sizes(spec.settings["sizes"].to_vector<std::int64_t>()),
        activation(nn::activation_named(spec.words.at("activation"))),
        dtype(spec.words.at("dtype") == "float32" ? DType::float32 : DType::float64) {
    if (sizes.size() < 2) {
      fail<ValueError>("A network needs the sizes of its input and its output.");
    }
    hidden = part(sizes, 1, sizes.size() - 2);
  }

  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> hidden;
  nn::Activation activation;
  DType dtype;
};

const NetworkKinds& library_networks() {
  using Described = std::optional<LayerSpec>;
  static const NetworkKinds all{
      {"Dense",
       {[](const Network& network) -> Described {
          const auto* own = network.as<nn::Dense>();
          return own == nullptr ? std::nullopt : describe_layers({*own});
        },
        [](const LayerSpec& spec) {
          const DescribedLayers d(spec);
          return nn::Dense(Key(), d.sizes[0], d.sizes[1],
                           {.activation = d.activation,
                            .use_bias = spec.settings["use_bias"].item<bool>(),
                            .dtype = d.dtype});
        }}},
      {"MLP",
       {[](const Network& network) -> Described {
          const auto* own = network.as<nn::MLP>();
          return own == nullptr ? std::nullopt : describe_layers(own->layers());
        },
        [](const LayerSpec& spec) {
          const DescribedLayers d(spec);
          return nn::MLP(Key(), d.sizes[0], d.sizes.back(),
                         {.hidden = d.hidden, .activation = d.activation, .dtype = d.dtype});
        }}},
      {"SetEncoder",
       {[](const Network& network) -> Described {
          const auto* own = network.as<nn::SetEncoder>();
          if (own == nullptr) return std::nullopt;
          LayerSpec spec = describe_layers(own->member_network().layers()).value();
          spec.settings.set("outputs", own->variables().back().shape()[0]);
          return spec;
        },
        [](const LayerSpec& spec) {
          const DescribedLayers d(spec);
          return nn::SetEncoder(Key(), d.sizes[0], spec.settings["outputs"].item<std::int64_t>(),
                                {d.hidden, d.sizes.back(), d.activation, d.dtype});
        }}}};
  return all;
}

struct NetworkRegistry {
  std::mutex mutex;
  NetworkKinds kinds;
};

NetworkRegistry& network_registry() {
  static NetworkRegistry registry;
  return registry;
}

NetworkKinds all_networks() {
  NetworkKinds kinds = library_networks();
  const std::scoped_lock lock(network_registry().mutex);
  kinds.insert(network_registry().kinds.begin(), network_registry().kinds.end());
  return kinds;
}

LayerSpec network_part(const LayerSpec& layer) {
  LayerSpec own;
  for (const auto& [name, value] : layer.settings) {
    if (name.starts_with(network_prefix)) {
      own.settings.set(name.substr(network_prefix.size()), value);
    }
  }
  for (const auto& [name, word] : layer.words) {
    if (name.starts_with(network_prefix)) own.words[name.substr(network_prefix.size())] = word;
  }
  return own;
}

}  // namespace

void register_network_kind(const std::string& name, NetworkKind kind) {
  if (name.empty() || name == unregistered_network || library_networks().contains(name) ||
      !kind.build) {
    fail<ValueError>(
        "register_network: '{}' needs a name that the library does not use, and a function that "
        "builds it.",
        name);
  }
  const std::scoped_lock lock(network_registry().mutex);
  network_registry().kinds[name] = std::move(kind);
}

LayerSpec with_network(LayerSpec layer, const Network& network) {
  layer.words["network"] = unregistered_network;
  for (const auto& [kind, functions] : all_networks()) {
    const std::optional<LayerSpec> own = functions.describe(network);
    if (!own) continue;
    layer.words["network"] = kind;
    for (const auto& [name, value] : own->settings) {
      layer.settings.set(std::string(network_prefix) + name, value);
    }
    for (const auto& [name, word] : own->words) {
      layer.words[std::string(network_prefix) + name] = word;
    }
    break;
  }
  return layer;
}

std::optional<std::string> missing_network(const LayerSpec& layer) {
  const std::string& kind = layer.words.at("network");
  if (kind == unregistered_network) {
    return "a network in it was not registered with flows::register_network";
  }
  if (all_networks().contains(kind)) return std::nullopt;
  return fmt::format("the network '{}' is not registered with flows::register_network", kind);
}

double least_network_weights(const LayerSpec& layer) {
  if (!library_networks().contains(layer.words.at("network"))) return 0;
  const TensorMap settings = network_part(layer).settings;
  const std::vector<double> sizes = settings["sizes"].to_vector<double>();
  double total = 0;
  for (std::size_t i = 1; i < sizes.size(); ++i) total += std::abs(sizes[i - 1] * sizes[i]);
  if (!settings.contains("outputs") || sizes.size() < 2) return total;
  // A set encoder's second network runs from the last size through the same hidden ones.
  const double last_hidden = sizes.size() > 2 ? sizes[sizes.size() - 2] : sizes.back();
  return total + std::abs(last_hidden * settings["outputs"].item<double>()) +
         (sizes.size() > 2 ? std::abs(sizes.back() * sizes[1]) : 0);
}

Network network_in(const LayerSpec& layer) {
  return all_networks().at(layer.words.at("network")).build(network_part(layer));
}

std::optional<Shape> input_shape_of(const Network& network) {
  const bool is_set = network.as<nn::SetEncoder>() != nullptr;
  if (!is_set && network.as<nn::MLP>() == nullptr && network.as<nn::Dense>() == nullptr) {
    return std::nullopt;
  }
  const std::int64_t inputs = network.listed_variables()[0].shape()[0];
  return is_set ? Shape{1, inputs} : Shape{inputs};
}

NetworkWeights::NetworkWeights(const Network& network, const std::vector<Variable>& read)
    : variables_(network.listed_variables()) {
  for (const Variable& variable : read) {
    if (std::ranges::count(variables_, variable.identity(), &Variable::identity) == 0) {
      variables_.push_back(variable);
    }
  }
  const SuspendRecording suspended;
  for (const Variable& variable : variables_) {
    if (!variable.state().in_graph) first_values_.push_back(variable);
  }
}

bool NetworkWeights::are_unchanged() const {
  return std::ranges::equal(variables_, first_values_,
                            [](const Variable& now, const Tensor& first) {
                              return all(now.read() == first).item<bool>();
                            });
}

}  // namespace credence::detail
