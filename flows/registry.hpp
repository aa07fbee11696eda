// Making layers, scalar maps and networks of your own known to `Flow::save` and `Flow::load`.
// Register them before either, from any thread. A name that is registered again takes the later
// meaning.
#pragma once

#include <concepts>
#include <credence/bijectors/bijector.hpp>
#include <credence/flows/network.hpp>
#include <credence/flows/scalar_map.hpp>
#include <credence/tensor/trees/tensor_map.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace credence::flows {

/// What it takes to build a layer again, apart from the values of its variables.
struct LayerSpec {
  TensorMap settings{};
  std::map<std::string, std::string> words{};
  std::vector<AnyBijector> parts{};  ///< the bijectors that it is built from
};

}  // namespace credence::flows

namespace credence::detail {

struct LayerKind {
  /// Gives none for a bijector of another kind.
  std::function<std::optional<flows::LayerSpec>(const AnyBijector&)> describe;
  std::function<AnyBijector(const flows::LayerSpec&)> build;
};

void register_layer_kind(const std::string& name, LayerKind kind);

struct NetworkKind {
  std::function<std::optional<flows::LayerSpec>(const flows::Network&)> describe;
  std::function<flows::Network(const flows::LayerSpec&)> build;
};

void register_network_kind(const std::string& name, NetworkKind kind);

}  // namespace credence::detail

namespace credence::flows {

/// `build(describe(layer))` must list variables of the same shapes as `layer`, in the same order.
template <std::derived_from<Bijector> T>
void register_layer(const std::string& name, std::function<LayerSpec(const T&)> describe,
                    std::function<AnyBijector(const LayerSpec&)> build) {
  const auto describe_any =
      [describe = std::move(describe)](const AnyBijector& layer) -> std::optional<LayerSpec> {
    const T* own = layer.as<T>();
    return own == nullptr ? std::nullopt : std::optional(describe(*own));
  };
  detail::register_layer_kind(name, {describe_any, std::move(build)});
}

/// For a layer whose constructor takes nothing.
template <std::derived_from<Bijector> T>
void register_layer(const std::string& name) {
  register_layer<T>(
      name, [](const T&) { return LayerSpec{}; }, [](const LayerSpec&) { return T(); });
}

/// For an embedding or a vector field of the class `T`, as for a layer. Its spec has no parts.
template <class T>
void register_network(const std::string& name, std::function<LayerSpec(const T&)> describe,
                      std::function<Network(const LayerSpec&)> build) {
  const auto describe_any =
      [describe = std::move(describe)](const Network& network) -> std::optional<LayerSpec> {
    const T* own = network.as<T>();
    return own == nullptr ? std::nullopt : std::optional(describe(*own));
  };
  detail::register_network_kind(name, {describe_any, std::move(build)});
}

/// For networks of the class that `make()` returns, which all have its sizes.
template <std::invocable Make>
void register_network(const std::string& name, Make make) {
  using T = std::invoke_result_t<Make>;
  register_network<T>(
      name, [](const T&) { return LayerSpec{}; }, [make](const LayerSpec&) { return make(); });
}

/// `build` is given the map's `settings`.
void register_scalar_map(const std::string& name,
                         std::function<ScalarMap(const TensorMap& settings)> build);
/// For a map without settings.
void register_scalar_map(const ScalarMap& map);

}  // namespace credence::flows
