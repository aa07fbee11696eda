// The recursions of a hidden Markov model. `emissions` are p(observation | state), as
// [steps, ..., K] with the whole batch, and 1 in gaps.
#pragma once

#include <credence/distributions/composed/mass.hpp>
#include <credence/distributions/time_series/stepped.hpp>
#include <credence/tensor/random.hpp>

namespace credence::detail {

struct HiddenChain {
  Mass first;  ///< [..., K]
  Mass moves;  ///< [..., K, K], or by step [..., steps, K, K], where row t leads out of step t
  bool varies = false;
  /// Past its length, a chain stays in its last state.
  std::optional<Tensor> lengths;

  /// p(state, observations so far) at each step.
  Mass forward(const Mass& emissions) const;
  /// p(later observations | state) at each step, up to a factor.
  Mass backward(const Mass& emissions) const;
  /// Viterbi's path [..., steps], and its log probability together with the observations.
  std::pair<Tensor, Tensor> likeliest(const Mass& emissions) const;
  /// Paths `chains` + [steps] given the observations, from the logarithm of `forward`.
  Tensor draw_backwards(const Key& key, const Tensor& log_forward, const Shape& chains) const;
};

/// A class for each of `uniform`, with chances in proportion to `weights` [..., K].
Tensor class_at_level(const Tensor& weights, const Tensor& uniform);

}  // namespace credence::detail
