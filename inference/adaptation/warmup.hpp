// The schedule on which the step size, the mass matrix and the coordinates are adapted. That of the
// first two is the one of nuts-rs.
#pragma once

#include <credence/inference/adaptation/centring_adaptation.hpp>
#include <credence/inference/adaptation/dual_averaging.hpp>
#include <credence/inference/adaptation/mass_matrix_adaptation.hpp>
#include <credence/tensor/error.hpp>

namespace credence::detail {

/// The longest trajectory of the initial phase, a tree of depth 6: until the mass matrix is roughly
/// right, more short ones teach more than a few long ones.
inline constexpr int initial_phase_moves = 63;

struct WarmupPlan {
  int iterations;
  double target_accept;
  Metric metric;
  double gradient_cost;  ///< roughly, in nanoseconds
  SamplerInfo sampler;
  bool reparameterize = true;
};

/// Trajectories were accepted however long their steps.
class ImproperPosterior : public ValueError {
 public:
  using ValueError::ValueError;
};

/// Throws if adaptation has ended at a step size that shows that it could not reach its target.
void require_adapted_step(double step_size, double target_accept, const SamplerInfo& sampler);

class Warmup {
 public:
  /// Sets the first metric, from the gradient at `start`.
  Warmup(Hamiltonian& system, RandomStream& random, const SamplerState& start, WarmupPlan plan);

  double step_size() const;
  int done() const { return done_; }
  /// Learns from one iteration, which ended at `state`. It follows any change of coordinates.
  void update(SamplerState& state, const Transition& transition);
  /// As `ChainInfo::centring`.
  TensorMap centring() const { return centring_ ? centring_->degrees() : TensorMap(); }
  void pass(const StateArchive& archive);

 private:
  double search_step_size(const SamplerState& state, double guess);
  /// How far above the target to aim.
  double caution(const Transition& transition);
  /// Whether there is no time left to fill another window.
  bool update_metric(const SamplerState& state, bool moved);

  Hamiltonian& system_;
  RandomStream& random_;
  WarmupPlan plan_;
  int done_ = 0;
  double window_;
  bool is_late_ = false;
  // Of the iterations after the early part whose step was no longer than the average:
  double usual_ = 0;
  double refined_ = 0;
  MassMatrixAdaptation metric_;
  DualAveraging dual_averaging_;
  std::optional<CentringAdaptation> centring_;
};

}  // namespace credence::detail
