// The networks that can be built again from a layer's description: the library's, and those
// registered.
#pragma once

#include <credence/flows/registry.hpp>

namespace credence::detail {

/// The word "network" of a layer whose network has no description.
inline constexpr const char* unregistered_network = "(not registered)";

/// Adds the description of `network` to that of its layer.
flows::LayerSpec with_network(flows::LayerSpec layer, const flows::Network& network);

/// Why this program could not build the layer's network, or none if it can.
std::optional<std::string> missing_network(const flows::LayerSpec& layer);

/// A lower bound on the numbers in its variables; 0 for a registered one.
double least_network_weights(const flows::LayerSpec& layer);

/// With arbitrary values in its variables.
flows::Network network_in(const flows::LayerSpec& layer);

/// Of the input of a network of the library's, with 1 for the size of a set.
std::optional<Shape> input_shape_of(const flows::Network& network);

/// The variables of a network, with the values that they had when it was given to a layer.
class NetworkWeights {
 public:
  NetworkWeights() = default;
  /// `read` are those that a trace of it has read.
  NetworkWeights(const flows::Network& network, const std::vector<Variable>& read);

  const std::vector<Variable>& variables() const { return variables_; }
  bool are_unchanged() const;

 private:
  std::vector<Variable> variables_;
  std::vector<Tensor> first_values_;
};

}  // namespace credence::detail
