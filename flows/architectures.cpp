#include <credence/bijectors/chain.hpp>
#include <credence/bijectors/invert.hpp>
#include <credence/bijectors/vector/rearranging.hpp>
#include <credence/flows/act_norm.hpp>
#include <credence/flows/architectures.hpp>
#include <credence/flows/autoregressive.hpp>
#include <credence/flows/bases.hpp>
#include <credence/flows/coupling.hpp>
#include <credence/flows/mixing.hpp>
#include <credence/nn/arguments.hpp>

namespace credence::flows {
namespace {

Flow on_base(const char* function, const AnyDistribution& base, const AnyBijector& bijector,
             const FlowOptions& options) {
  if (base.event_shape() != Shape{options.features}) {
    detail::fail<ShapeError>("{}: the base has events of shape {}, but features is {}.", function,
                             base.event_shape(), options.features);
  }
  if (base.dtype() != options.dtype) {
    detail::fail<TypeError>("{}: the base is {}, but dtype is {}.", function, base.dtype(),
                            options.dtype);
  }
  return {base, bijector};
}

// A chain lists its parts from the data's side.
template <class MakeLayer>
Flow stack_layers(const char* function, const Key& key, const FlowOptions& options,
                  bool is_circular, const MakeLayer& make) {
  const std::int64_t features = detail::positive_size(function, "features", options.features);
  detail::positive_size(function, "layers", options.layers);
  if (is_circular && (options.act_norm || options.mixing == Mixing::lu_linear)) {
    detail::fail<ValueError>("{}: act_norm and lu_linear mixing do not map angles to angles.",
                             function);
  }
  std::vector<AnyBijector> parts;
  for (int i = 0; i < options.layers; ++i) {
    const auto [for_mixing, for_layer] = key.fold_in(i).split();
    if (i > 0 && options.mixing == Mixing::lu_linear) {
      parts.emplace_back(LULinear(for_mixing, features, options.dtype));
    } else if (i > 0) {
      parts.emplace_back(options.mixing == Mixing::random
                             ? Permutation::random(for_mixing, features)
                             : Permutation::reverse(features));
    }
    if (options.act_norm) parts.emplace_back(ActNorm(features, options.dtype));
    parts.emplace_back(make(for_layer, LayerOptions{features, options.context, options.hidden,
                                                    options.activation, options.dtype}));
  }
  const Chain layers(std::move(parts));
  if (options.base) return on_base(function, *options.base, layers, options);
  if (is_circular) return {circular_base(features, options.dtype), layers};
  return {Shape{features}, layers, options.dtype};
}

// It keeps the shape of `image`, so the noise has that shape too.
Chain glow_level(const Key& key, const GlowOptions& options, const Shape& image, int level) {
  const Shape folded{image[0] / 2, image[1] / 2, 4 * image[2]};
  const Chain fold({Reshape(folded, {folded[0], folded[1], 2, 2, image[2]}),
                    Transpose({0, 2, 1, 3, 4}),
                    Reshape({folded[0], 2, folded[1], 2, image[2]}, image)});
  std::vector<AnyBijector> parts{Invert(fold)};
  for (int i = 0; i < options.layers; ++i) {
    const auto [for_mixing, for_layer] = key.fold_in(i).split();
    parts.emplace_back(ActNorm(folded[2], options.dtype));
    parts.emplace_back(LULinear(for_mixing, folded[2], options.dtype));
    parts.emplace_back(ConvCoupling(
        for_layer, affine(),
        {folded[2], options.context, options.hidden, options.activation, options.dtype}));
  }
  if (level < options.levels) {
    const Shape half = folded.with(2, folded[2] / 2);
    parts.emplace_back(Partial(glow_level(key.fold_in(-1), options, half, level + 1), half[2]));
  }
  parts.emplace_back(fold);
  return Chain(std::move(parts));
}

}  // namespace

Flow coupling_flow(const Key& key, const ScalarMap& map, const FlowOptions& options) {
  return stack_layers(
      "coupling_flow", key, options, map.is_circular,
      [&](const Key& own, const LayerOptions& each) { return Coupling(own, map, each); });
}

Flow autoregressive_flow(const Key& key, const ScalarMap& map, const FlowOptions& options) {
  return stack_layers(
      "autoregressive_flow", key, options, map.is_circular,
      [&](const Key& own, const LayerOptions& each) { return Autoregressive(own, map, each); });
}

Flow realnvp(const Key& key, const FlowOptions& options) {
  return coupling_flow(key, affine(), options);
}

Flow maf(const Key& key, const FlowOptions& options) {
  return autoregressive_flow(key, affine(), options);
}

// The map is turned round too, so that a draw is noise times a scale plus a shift.
Flow iaf(const Key& key, const FlowOptions& options) {
  return stack_layers("iaf", key, options, false, [&](const Key& own, const LayerOptions& each) {
    return Invert(Autoregressive(own, inverted(affine()), each));
  });
}

Flow nsf(const Key& key, const FlowOptions& options, const SplineOptions& bins) {
  return autoregressive_flow(key, spline(bins), options);
}

Flow coupling_nsf(const Key& key, const FlowOptions& options, const SplineOptions& bins) {
  return coupling_flow(key, spline(bins), options);
}

Flow naf(const Key& key, const FlowOptions& options, const NeuralOptions& units) {
  return autoregressive_flow(key, neural(units), options);
}

Flow bpf(const Key& key, const FlowOptions& options, const BernsteinOptions& degree) {
  return autoregressive_flow(key, bernstein(degree), options);
}

Flow ncsf(const Key& key, const FlowOptions& options, const CircularSplineOptions& bins) {
  return autoregressive_flow(key, circular_spline(bins), options);
}

Flow cnf(const Network& field, const ContinuousOptions& options) {
  const Continuous layer(field, options);
  return {Shape{options.features}, layer, options.dtype};
}

Flow cnf(const Key& key, const ContinuousOptions& options) {
  const Continuous layer(key, options);
  return {Shape{options.features}, layer, options.dtype};
}

Flow glow(const Key& key, const GlowOptions& options) {
  const Shape& image = options.image;
  detail::positive_size("glow", "levels", options.levels);
  detail::positive_size("glow", "layers", options.layers);
  const std::int64_t block = std::int64_t{1} << std::min(options.levels, 40);
  if (image.ndim() != 3 || std::ranges::min(image) < 1 || image[0] % block != 0 ||
      image[1] % block != 0) {
    detail::fail<ShapeError>(
        "glow: image is {}, but must be [height, width, channels], and {} levels need multiples of "
        "{} for the first two.",
        image, options.levels, block);
  }
  return {image, glow_level(key, options, image, 1), options.dtype};
}

}  // namespace credence::flows
