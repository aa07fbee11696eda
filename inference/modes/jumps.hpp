#pragma once

#include <credence/inference/adaptation/adapted_parameters.hpp>
#include <credence/inference/modes/partition.hpp>

namespace credence::detail {

/// Moves a chain within and between modes, leaving the posterior invariant however rough the
/// modes' normals are. The chain's state is extended by a mode, with the probability of its share
/// of the position, as in Pompe, Holmes and Łatuszyński (2020).
class ModeJumps {
 public:
  /// `adapted` has an entry for each mode. The arguments must outlive this.
  ModeJumps(const ModePartition& partition, const std::vector<AdaptedParameters>& adapted,
            Hamiltonian& system, RandomStream& random);

  /// Tries a jump to the same place in another mode, and then takes a step of `sampler` with the
  /// step size and mass matrix of the mode that it is in.
  Transition step(Sampler& sampler, SamplerState& current);

 private:
  int choose(const Vector& probabilities);
  /// A step in the coordinates of `adapted`, from and to those of the model.
  Transition step_with(const AdaptedParameters& adapted, Sampler& sampler, SamplerState& current);
  Vector log_shares(const SamplerState& state) const;

  const ModePartition& partition_;
  const std::vector<AdaptedParameters>& adapted_;
  Hamiltonian& system_;
  RandomStream& random_;
  SamplerState other_;
  SamplerState mapped_;
  int adapted_for_ = -1;
};

}  // namespace credence::detail
