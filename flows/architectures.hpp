// Ready-made flows, by default on standard normal noise. Each starts as its noise, or near it, and
// the key decides its first weights and its permutations.
#pragma once

#include <credence/flows/continuous.hpp>
#include <credence/flows/flow.hpp>
#include <credence/flows/scalar_map.hpp>
#include <cstdint>
#include <vector>

namespace credence::flows {

/// What stands between two layers.
enum class Mixing : std::uint8_t { reverse, random, lu_linear };

struct FlowOptions {
  std::int64_t features = 0;
  std::int64_t context = 0;  ///< the size of the vector that `given` takes, if any
  int layers = 5;
  std::vector<std::int64_t> hidden = {64, 64};  ///< the widths of each network's hidden layers
  nn::Activation activation = nn::Activation::relu;
  Mixing mixing = Mixing::reverse;
  /// Put an `ActNorm`, a learned shift and scale, on the data's side of each layer.
  bool act_norm = false;
  DType dtype = DType::float64;
  /// The noise, such as `student_t_base`. By default a standard normal, or for angles
  /// `circular_base`.
  std::optional<AnyDistribution> base{};
};

/// Layers of `Coupling`, or of `Autoregressive`, with any scalar map.
Flow coupling_flow(const Key& key, const ScalarMap& map, const FlowOptions& options);
Flow autoregressive_flow(const Key& key, const ScalarMap& map, const FlowOptions& options);

/// Affine coupling layers.
Flow realnvp(const Key& key, const FlowOptions& options);
/// Affine autoregressive layers, whose `log_prob` is the faster direction.
Flow maf(const Key& key, const FlowOptions& options);
/// Their inverses, whose `sample_and_log_prob` is the faster direction.
Flow iaf(const Key& key, const FlowOptions& options);
/// Autoregressive splines.
Flow nsf(const Key& key, const FlowOptions& options, const SplineOptions& bins = {});
/// Coupling splines.
Flow coupling_nsf(const Key& key, const FlowOptions& options, const SplineOptions& bins = {});
/// Autoregressive monotone networks.
Flow naf(const Key& key, const FlowOptions& options, const NeuralOptions& units = {});
/// Autoregressive Bernstein polynomials.
Flow bpf(const Key& key, const FlowOptions& options, const BernsteinOptions& degree = {});
/// Autoregressive circular splines, for angles. Its density has the period 2 pi in each feature,
/// and its draws lie from -pi to pi.
Flow ncsf(const Key& key, const FlowOptions& options, const CircularSplineOptions& bins = {});
/// One `Continuous` layer.
Flow cnf(const Key& key, const ContinuousOptions& options);
Flow cnf(const Network& field, const ContinuousOptions& options);

struct GlowOptions {
  Shape image{};  ///< [height, width, channels]; 2^levels must divide the first two
  std::int64_t context = 0;
  int levels = 2;
  int layers = 4;  ///< in each level
  std::vector<std::int64_t> hidden = {32, 32};
  nn::Activation activation = nn::Activation::relu;
  DType dtype = DType::float64;
};

/// Kingma and Dhariwal (2018). Each level folds blocks of 2 by 2 pixels into channels, runs layers
/// of `ActNorm`, `LULinear` and affine `ConvCoupling`, and hands half the channels to the next.
Flow glow(const Key& key, const GlowOptions& options);

}  // namespace credence::flows
