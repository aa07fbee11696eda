#pragma once

#include <credence/inference/adaptation/adapted_parameters.hpp>
#include <credence/inference/adaptation/warmup.hpp>
#include <credence/inference/model/target.hpp>
#include <credence/inference/modes/local_normal.hpp>
#include <stop_token>

namespace credence::detail {

/// The sampler that the modes are sought for, and what warmup is to aim at.
struct SamplerSetup {
  AnySampler sampler = nuts_sampler();
  double target_accept = sampler.info().target_accept;
  Metric metric = Metric::automatic;
  bool reparameterize = true;
};

/// A short chain that explores one mode, in three stages: the initial phase of warmup, the rest of
/// it, and draws. They are too short for a sampler that follows no trajectories, so NUTS stands in.
class PilotChain {
 public:
  static constexpr int stages = 3;

  PilotChain(const Target& target, const SamplerSetup& setup, const Vector& start, const Key& key);

  void run_stage(int stage, const std::stop_token& stop);

  /// The draws of the latest stage, less those with which it settled in.
  const PilotDraws& draws() const { return draws_; }
  /// The model's point, as are the draws.
  Vector position() {
    system_.locate(state_);
    return system_.point();
  }
  /// For the setup's own sampler, after the last stage.
  AdaptedParameters adapted();
  RandomStream& random() { return random_; }

 private:
  SamplerSetup setup_;
  SamplerSetup pilot_;  // that which it runs
  double gradient_cost_;
  RandomStream random_;
  Hamiltonian system_;
  SamplerState state_;
  std::optional<Warmup> warmup_;
  PilotDraws draws_;
};

/// Whether the log density dips by a nat or more on the straight way.
bool has_valley_between(const Vector& a, const Vector& b, const LogDensity& density);

/// Whether two sets of draws come from regions that a chain would seldom pass between. With
/// `by_height`, draws at quite different heights count as such, as in a spike on a slab.
bool are_apart(const PilotDraws& a, const PilotDraws& b, const LogDensity& density, bool by_height);

}  // namespace credence::detail
