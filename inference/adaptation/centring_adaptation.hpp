// Choosing in warmup how far to centre each element of the hierarchical sites, and whether to
// sample the model as written instead. The aim is that of Gorinova, Moore and Hoffman (2020), but
// the degrees come from the draws' gradients, with no variational fit.
#pragma once

#include <credence/inference/adaptation/low_rank_update.hpp>
#include <credence/inference/adaptation/state_archive.hpp>
#include <credence/inference/samplers/hamiltonian.hpp>

namespace credence::detail {

class CentringAdaptation {
 public:
  /// `system` must have hierarchical sites, and outlive this. `gradient_cost` is in nanoseconds.
  CentringAdaptation(Hamiltonian& system, int iterations, double gradient_cost);

  /// Learns from the state after `done` iterations, of which the last took `steps` gradients. If
  /// the coordinates then change, this gives some recent draws in the new ones, of which the last
  /// is that state.
  std::optional<ScaledDraws> update(int done, const SamplerState& state, int steps);

  /// The mean degree of centring of each hierarchical element at the last change, by site.
  TensorMap degrees() const;
  void pass(const StateArchive& archive);

 private:
  std::optional<ScaledDraws> refit();
  /// Converts the sample, and returns the pseudo-observations that it suggests.
  ChainCoordinates::PseudoObservations convert(const ScaledDraws& sample, ScaledDraws& converted,
                                               bool describes);
  bool is_worth_trying(int done) const;
  bool is_quicker(const ScaledDraws& as_written, const ScaledDraws& converted) const;

  Hamiltonian& system_;
  ChainCoordinates& coordinates_;
  int iterations_;
  double gradient_cost_;
  std::vector<double> sample_;  // the model's point and gradient at each of a few draws
  Vector degrees_;
  double steps_ = 0;
};

}  // namespace credence::detail
