#include <algorithm>
#include <credence/bijectors/catalogue.hpp>
#include <credence/flows/act_norm.hpp>
#include <credence/flows/autoregressive.hpp>
#include <credence/flows/continuous.hpp>
#include <credence/flows/coupling.hpp>
#include <credence/flows/detail/kinds.hpp>
#include <credence/flows/detail/layer_core.hpp>
#include <credence/flows/detail/network_kinds.hpp>
#include <credence/flows/embedding.hpp>
#include <credence/flows/mixing.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <mutex>

namespace credence {
namespace detail {
namespace {

using flows::LayerSpec;
using Spec = const LayerSpec&;
using LayerKinds = std::map<std::string, LayerKind>;
using MapBuilder = std::function<flows::ScalarMap(const TensorMap&)>;

constexpr std::string_view inverse_prefix = "inverse of ";

struct Registry {
  std::mutex mutex;
  LayerKinds layers;
  std::map<std::string, MapBuilder> maps;
};

Registry& registry() {
  static Registry all;
  return all;
}

struct LibraryMap {
  MapBuilder build;
  const char* size = nullptr;  // the setting that its number of parameters is at least
};

const std::map<std::string, LibraryMap, std::less<>>& library_maps() {
  using S = const TensorMap&;
  static const std::map<std::string, LibraryMap, std::less<>> all{
      {"affine", {[](S) { return flows::affine(); }}},
      {"Bernstein polynomial",
       {[](S s) { return flows::bernstein({s["degree"].item<int>(), s["bound"].item<double>()}); },
        "map/degree"}},
      {"circular spline",
       {[](S s) { return flows::circular_spline({s["bins"].item<int>()}); }, "map/bins"}},
      {"deep sigmoidal",
       {[](S s) { return flows::neural({s["units"].item<int>()}); }, "map/units"}},
      {"spline",
       {[](S s) { return flows::spline({s["bins"].item<int>(), s["bound"].item<double>()}); },
        "map/bins"}}};
  return all;
}

MapBuilder map_builder(const std::string& name) {
  if (library_maps().contains(name)) return library_maps().at(name).build;
  if (name.starts_with(inverse_prefix) && name.size() < 1000) {
    const MapBuilder inner = map_builder(name.substr(inverse_prefix.size()));
    return inner ? [inner](const TensorMap& s) { return flows::inverted(inner(s)); } : inner;
  }
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().maps.find(name);
  return found == registry().maps.end() ? nullptr : found->second;
}

flows::ScalarMap map_in(Spec spec) {
  TensorMap settings;
  for (const auto& [name, value] : spec.settings) {
    if (name.starts_with("map/")) settings.set(name.substr(4), value);
  }
  return map_builder(spec.words.at("map"))(settings);
}

template <class T, class Describe, class Build>
LayerKind kind_of(Describe describe, Build build) {
  return {[describe](const AnyBijector& layer) -> std::optional<LayerSpec> {
            const T* own = layer.as<T>();
            return own == nullptr ? std::nullopt : std::optional<LayerSpec>(describe(*own));
          },
          build};
}

template <class T>
LayerKind with_scalar_map() {
  return kind_of<T>([](const T& layer) { return layer.spec(); },
                    [](Spec spec) { return T(Key(), map_in(spec), options_in(spec)); });
}

// For a layer that is settled by its size, and by the dtype of its last variable.
LayerSpec size_and_dtype(const Bijector& layer) {
  return {{{"features", layer.info().event_shape.value()[0]}},
          {{"dtype", std::string(to_string(layer.variables().back().dtype()))}}};
}

std::int64_t features_in(Spec spec) { return spec.settings["features"].item<std::int64_t>(); }

DType dtype_in(Spec spec) {
  return spec.words.at("dtype") == "float32" ? DType::float32 : DType::float64;
}

Tensor sizes_in(const Shape& shape) { return tensor(std::vector(shape.begin(), shape.end())); }

Shape shape_in(const Tensor& sizes) { return Shape(sizes.to_vector<std::int64_t>()); }

LayerKinds flow_kinds() {
  using namespace flows;
  const auto continuous = [](Spec spec) {
    const LayerOptions o = options_in(spec);
    const ContinuousOptions options{o.features,
                                    o.context,
                                    o.hidden,
                                    o.activation,
                                    spec.settings["rtol"].item<double>(),
                                    spec.settings["atol"].item<double>(),
                                    o.dtype};
    return spec.words.contains("network") ? Continuous(network_in(spec), options)
                                          : Continuous(Key(), options);
  };
  const auto embedded = [](Spec spec) {
    return Embedded(
        spec.parts.at(0), network_in(spec),
        {shape_in(spec.settings["context_shape"]), spec.settings["standardize"].item<bool>()},
        dtype_in(spec));
  };
  return {
      {"ActNorm", kind_of<ActNorm>(size_and_dtype,
                                   [](Spec s) { return ActNorm(features_in(s), dtype_in(s)); })},
      {"Autoregressive", with_scalar_map<Autoregressive>()},
      {"Continuous", kind_of<Continuous>([](const Continuous& b) { return b.spec(); }, continuous)},
      {"Embedded", kind_of<Embedded>([](const Embedded& b) { return b.spec(); }, embedded)},
      {"ConvCoupling", with_scalar_map<ConvCoupling>()},
      {"Coupling", with_scalar_map<Coupling>()},
      {"LULinear",
       kind_of<LULinear>(size_and_dtype,
                         [](Spec s) { return LULinear(Key(), features_in(s), dtype_in(s)); })},
      {"Partial", kind_of<flows::Partial>(
                      [](const flows::Partial& b) {
                        return LayerSpec{{{"count", b.count()}}, {}, {b.inner()}};
                      },
                      [](Spec s) {
                        return flows::Partial(s.parts.at(0),
                                              s.settings["count"].item<std::int64_t>());
                      })},
      {"Permutation", kind_of<Permutation>(size_and_dtype, [](Spec s) {
         return Permutation::reverse(features_in(s));
       })}};
}

// Those of the catalogue that their parameters do not describe.
LayerKinds structural_kinds() {
  const auto chain = [](const Chain& b) {
    return LayerSpec{{{"validate_args", b.info().validate_args}}, {}, b.parts()};
  };
  const auto blocks = [](const Blockwise& b) {
    return LayerSpec{{{"block_sizes", tensor(b.block_sizes())}}, {}, b.parts()};
  };
  const auto permute = [](const Permute& b) {
    return LayerSpec{{{"permutation", b.permutation()}}};
  };
  const auto transpose = [](const Transpose& b) {
    return LayerSpec{{{"permutation", b.permutation()}}};
  };
  const auto reshape = [](const Reshape& b) {
    return LayerSpec{{{"in", sizes_in(b.info().event_shape.value())},
                      {"out", sizes_in(b.info().inverse_event_shape.value())}}};
  };
  return {
      {"Blockwise", kind_of<Blockwise>(blocks,
                                       [](Spec s) {
                                         return Blockwise(
                                             s.parts,
                                             s.settings["block_sizes"].to_vector<std::int64_t>());
                                       })},
      {"Chain", kind_of<Chain>(chain,
                               [](Spec s) {
                                 return Chain(s.parts, {s.settings["validate_args"].item<bool>()});
                               })},
      {"Invert", kind_of<Invert>([](const Invert& b) { return LayerSpec{.parts = {b.inner()}}; },
                                 [](Spec s) { return Invert(s.parts.at(0)); })},
      {"Permute",
       kind_of<Permute>(permute, [](Spec s) { return Permute(s.settings["permutation"]); })},
      {"Reshape", kind_of<Reshape>(reshape,
                                   [](Spec s) {
                                     return Reshape(shape_in(s.settings["out"]),
                                                    shape_in(s.settings["in"]));
                                   })},
      {"Transpose", kind_of<Transpose>(transpose, [](Spec s) {
         return Transpose(s.settings["permutation"].to_vector<int>());
       })}};
}

AnyBijector from_catalogue(const std::string& name, Spec spec) {
  Arguments arguments;
  for (const auto& [parameter, value] : spec.settings) arguments.set(parameter, value);
  if (spec.words.contains("validate_args")) arguments.set("validate_args", true);
  return make_bijector(name, arguments);
}

// A bijector of the catalogue whose parameters are all fixed.
std::optional<LayerSpec> describe_fixed(const std::string& name, const AnyBijector& layer) try {
  if (layer.name() != name || !layer.variables().empty()) return std::nullopt;
  LayerSpec spec;
  for (const std::string& parameter : layer.parameter_names()) {
    spec.settings.set(parameter, layer.parameter(parameter));
  }
  if (layer.info().validate_args) spec.words["validate_args"] = "true";
  const AnyBijector again = from_catalogue(name, spec);
  const Bijector& theirs = again.held();
  const Bijector& ours = layer.held();
  return typeid(theirs) == typeid(ours) ? std::optional(spec) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // it takes more than its parameters
}

const LayerKinds& library_kinds() {
  static const LayerKinds all = [] {
    LayerKinds kinds = flow_kinds();
    kinds.merge(structural_kinds());
    for (const std::string& name : bijector_names()) {
      if (name == "FillScaleTriL") continue;  // its parts have defaults, which would pass for any
      kinds.emplace(
          name, LayerKind{[name](const AnyBijector& layer) { return describe_fixed(name, layer); },
                          [name](Spec spec) { return from_catalogue(name, spec); }});
    }
    return kinds;
  }();
  return all;
}

LayerKinds all_kinds() {
  LayerKinds kinds = library_kinds();
  const std::scoped_lock lock(registry().mutex);
  kinds.insert(registry().layers.begin(), registry().layers.end());
  return kinds;
}

}  // namespace

void register_layer_kind(const std::string& name, LayerKind kind) {
  if (name.empty() || library_kinds().contains(name) || !kind.build) {
    fail<ValueError>(
        "register_layer: '{}' needs a name that the library does not use, and a function that "
        "builds it.",
        name);
  }
  const std::scoped_lock lock(registry().mutex);
  registry().layers[name] = std::move(kind);
}

std::optional<DescribedLayer> describe_layer(const AnyBijector& layer) {
  for (const auto& [name, kind] : all_kinds()) {
    if (std::optional<LayerSpec> spec = kind.describe(layer)) {
      return DescribedLayer{name, std::move(*spec)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> missing_for(const DescribedLayer& layer) {
  if (!all_kinds().contains(layer.kind)) {
    return fmt::format("the layer '{}' is not registered with flows::register_layer", layer.kind);
  }
  if (!library_kinds().contains(layer.kind)) return std::nullopt;
  if (layer.spec.words.contains("network")) return missing_network(layer.spec);
  const auto map = layer.spec.words.find("map");
  if (map == layer.spec.words.end() || map_builder(map->second)) return std::nullopt;
  return fmt::format("the scalar map '{}' is not registered with flows::register_scalar_map",
                     map->second);
}

double least_weights(const DescribedLayer& layer) {
  const TensorMap& settings = layer.spec.settings;
  if (!library_kinds().contains(layer.kind)) return 0;
  if (layer.kind == "Embedded") {
    const std::vector<double> sizes = settings["context_shape"].to_vector<double>();
    return std::abs(sizes.at(sizes.size() - 1)) + least_network_weights(layer.spec);
  }
  if (!settings.contains("features")) return 0;
  const double features = std::abs(settings["features"].item<double>());
  if (layer.spec.words.contains("network")) {
    return features + std::abs(settings["context"].item<double>()) +
           least_network_weights(layer.spec);
  }
  if (layer.kind == "LULinear") return features * features;
  if (!settings.contains("hidden")) return features;
  const auto map = layer.spec.words.find("map");
  std::string_view name = map == layer.spec.words.end() ? std::string_view() : map->second;
  while (name.starts_with(inverse_prefix)) name.remove_prefix(inverse_prefix.size());
  // A coupling layer's network is the smallest: it maps one half of the features from the other.
  const double half = std::floor(features / 2);
  std::vector<double> widths = settings["hidden"].to_vector<double>();
  const auto known = library_maps().find(name);
  const bool has_size = known != library_maps().end() && known->second.size != nullptr;
  widths.push_back((features - half) *
                   (has_size ? settings[known->second.size].item<double>() : 1));
  double inputs = half + std::abs(settings["context"].item<double>());
  double total = 0;
  for (const double width : widths) {
    total += (inputs + 1) * std::abs(width);
    inputs = std::abs(width);
  }
  return total;
}

std::optional<Shape> context_shape_in(const LayerSpec& spec) {
  if (spec.words.contains("network") && spec.settings.contains("context_shape")) {
    return shape_in(spec.settings["context_shape"]);
  }
  const std::optional<Tensor> size = spec.settings.optional("context");
  if (!size || size->size() != 1 || size->item<double>() < 1) return std::nullopt;
  return Shape{size->item<std::int64_t>()};
}

AnyBijector build_layer(const DescribedLayer& layer) {
  return all_kinds().at(layer.kind).build(layer.spec);
}

}  // namespace detail

void flows::register_scalar_map(const std::string& name,
                                std::function<ScalarMap(const TensorMap& settings)> build) {
  if (name.empty() || detail::library_maps().contains(name) ||
      name.starts_with(detail::inverse_prefix) || !build) {
    detail::fail<ValueError>(
        "register_scalar_map: '{}' needs a name that the library does not use, and a function that "
        "builds it.",
        name);
  }
  const std::scoped_lock lock(detail::registry().mutex);
  detail::registry().maps[name] = std::move(build);
}

void flows::register_scalar_map(const ScalarMap& map) {
  register_scalar_map(map.name, [map](const TensorMap&) { return map; });
}

}  // namespace credence
