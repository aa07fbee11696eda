// The layers that can be built again from a description: the library's, and those registered.
#pragma once

#include <credence/flows/registry.hpp>

namespace credence::detail {

struct DescribedLayer {
  std::string kind;
  flows::LayerSpec spec;
};

std::optional<DescribedLayer> describe_layer(const AnyBijector& layer);

/// Why this program could not build the layer, or none if it can.
std::optional<std::string> missing_for(const DescribedLayer& layer);

/// A lower bound on the numbers in the layer's own variables; 0 for a registered layer.
double least_weights(const DescribedLayer& layer);

/// Of one context of the layer, if its description tells that.
std::optional<Shape> context_shape_in(const flows::LayerSpec& spec);

/// With arbitrary values in its variables.
AnyBijector build_layer(const DescribedLayer& layer);

}  // namespace credence::detail
