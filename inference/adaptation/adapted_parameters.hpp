#pragma once

#include <credence/inference/adaptation/warmup.hpp>

namespace credence::detail {

/// What warmup has found.
struct AdaptedParameters {
  MassMatrix metric{1};
  double step_size = 0;
  ChainCoordinates::PseudoObservations observations{};  ///< of the coordinates that those are for
  TensorMap centring{};
};

inline AdaptedParameters adapted_by(const Warmup& warmup, const Hamiltonian& system) {
  return {system.metric(), warmup.step_size(), system.coordinates().observations,
          warmup.centring()};
}

}  // namespace credence::detail
