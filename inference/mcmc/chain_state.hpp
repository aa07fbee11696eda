// What a chain needs to go on, as the tensors of `ChainInfo::state`.
#pragma once

#include <credence/inference/adaptation/adapted_parameters.hpp>
#include <credence/inference/modes/partition.hpp>
#include <credence/tensor/trees/tensor_map.hpp>

namespace credence::detail {

struct ChainState {
  Vector position;  ///< in the coordinates of its one mode, and the model's if it has several
  double log_density = 0;
  std::uint64_t random_position = 0;
  std::vector<AdaptedParameters> adapted;
  ModePartition partition;

  TensorMap to_tensors() const;
  /// The first mode's entry has no step size, which is `ChainInfo`'s. A state of another dimension
  /// is a `ValueError`.
  static ChainState from_tensors(const TensorMap& state, std::int64_t dimension,
                                 std::int64_t hierarchical_size);
};

}  // namespace credence::detail
