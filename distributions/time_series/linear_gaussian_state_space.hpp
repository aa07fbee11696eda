#pragma once

#include <credence/distributions/time_series/stepwise.hpp>

namespace credence {

namespace detail {
struct LinearSystem;
}  // namespace detail

/// With each e a new vector of standard normals:
///   state[0] = initial_mean + initial_scale e
///   state[t + 1] = transition_matrix state[t] + transition_offset + transition_scale e
///   observation[t] = observation_matrix state[t] + observation_offset + observation_scale e
/// A scale may have any number of columns, so noise may reach only some elements. A parameter that
/// is given `by_step` uses its row t in these.
struct StateSpaceParameters {
  Stepwise<Parameter> transition_matrix;       ///< [..., n, n]
  Stepwise<Parameter> transition_scale;        ///< [..., n, any]
  Stepwise<Parameter> observation_matrix;      ///< [..., m, n]
  Stepwise<Parameter> observation_scale;       ///< [..., m, any]
  Parameter initial_mean;                      ///< [..., n]
  Parameter initial_scale;                     ///< [..., n, any]
  Stepwise<Parameter> transition_offset = 0;   ///< [..., n], or a number
  Stepwise<Parameter> observation_offset = 0;  ///< [..., m], or a number
  /// [n, n]: the transition matrix counts as 0 wherever this is false, which saves time if it is
  /// large. The zeros of a matrix that is a constant are found without it.
  std::optional<Tensor> transition_pattern{};
};

/// The normal distribution of the state at each step.
struct StateEstimates {
  Tensor means;        ///< [..., steps, n]
  Tensor covariances;  ///< [..., steps, n, n]
  auto fields() { return std::tie(means, covariances); }
};

/// `num_steps` observations, as an event [steps, m], of a hidden state that moves linearly. An
/// observation that the earlier ones fix exactly has no density, and is a `DomainError`.
class LinearGaussianStateSpace final : public Distribution {
 public:
  LinearGaussianStateSpace(const StateSpaceParameters& given, std::int64_t num_steps);

  /// This series with a gap wherever `mask` [..., steps, m] is false. Values there are ignored, and
  /// may be NaN. Draws and moments have no gaps.
  LinearGaussianStateSpace observed_where(const Tensor& mask) const;
  /// A batch of series that end after `lengths` steps. Later values are ignored.
  LinearGaussianStateSpace with_lengths(const Tensor& lengths) const;

  /// Each state given the observations up to its own step (Kalman's filter). Here and below, an
  /// observation that is not finite, unless it is in a gap, is a `DomainError`.
  StateEstimates filter(const Tensor& observations) const;
  /// Each state given all the observations.
  StateEstimates smooth(const Tensor& observations) const;
  /// Paths of the state given all the observations, as `sample_shape` + [..., steps, n].
  Tensor sample_states(const Key& key, const Tensor& observations,
                       const Shape& sample_shape = {}) const;
  /// The distribution of the `num_steps` observations that follow the end of each series.
  LinearGaussianStateSpace forecast(const Tensor& observations, std::int64_t num_steps) const;

  Support support() const override;

 private:
  LinearGaussianStateSpace(const StateSpaceParameters& given, std::int64_t num_steps,
                           detail::Gaps gaps, std::optional<Tensor> start_rest);

  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_mode() const override;
  Tensor do_entropy() const override;

  /// As if there were no gaps.
  detail::LinearSystem whole_system() const;
  detail::LinearSystem seen_system() const;
  /// The observation offset, as [..., steps or 1, m or 1].
  Tensor offsets() const;
  /// `x` less that offset, with 0 in the gaps.
  Tensor centred(const Tensor& x) const;
  /// The same, for observations that must be finite.
  Tensor known(const Tensor& observations) const;
  Tensor observed_count() const;
  DType result_dtype(const Tensor& observations) const;

  StateSpaceParameters given_;
  detail::Gaps gaps_;
  std::optional<Tensor> start_rest_;
};

}  // namespace credence
