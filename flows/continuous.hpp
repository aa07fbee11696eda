#pragma once

#include <credence/flows/flow.hpp>
#include <credence/flows/layer.hpp>
#include <credence/flows/network.hpp>

namespace credence::flows {

struct ContinuousOptions {
  std::int64_t features = 0;
  std::int64_t context = 0;
  std::vector<std::int64_t> hidden = {64, 64};
  nn::Activation activation = nn::Activation::tanh;  ///< a smooth one takes fewer steps
  double rtol = 1e-5;                                ///< as for `odeint`
  double atol = 1e-5;
  DType dtype = DType::float64;
};

/// Follows dz/dt = network(z, t, context) from t = 0 to 1 (Chen et al. 2018). The log-determinant
/// integrates the exact divergence, which costs a pass of the network for each feature. A batch
/// shares its steps, so results depend on it within the tolerances. Gradients are those of
/// the steps taken, and in reverse mode only. Under an activation with a kink, such as relu, the
/// divergence jumps, and its gradient leaves out the moving of those jumps.
class Continuous final : public detail::NetworkLayer {
 public:
  Continuous(const Key& key, const ContinuousOptions& options);
  /// With a vector field of your own, in place of `hidden` and `activation`. It is called as
  /// `field(t, z)` or `field(t, z, context)`, or else on z, t and the context side by side. Those
  /// are [n, 1], [n, features] and [n, context], and it must treat each row by itself.
  Continuous(const Network& field, const ContinuousOptions& options);
};

/// An unbiased estimate of `flow.log_prob(x)`, for training in many dimensions. Each `Continuous`
/// layer takes Hutchinson's estimate of its divergence, which costs one pass of its network
/// (Grathwohl et al. 2019).
Tensor estimate_log_prob(const Flow& flow, const Tensor& x, const Key& key);

}  // namespace credence::flows
